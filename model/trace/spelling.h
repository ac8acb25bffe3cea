/* The words and marks that the reader and the writer of trace files agree on. */
#ifndef MODEL_TRACE_SPELLING_H
#define MODEL_TRACE_SPELLING_H

static const char *const trace_op_letters[] = {"R", "W", "F", "D"};
static const char *const trace_outcomes[] = {"ok", "error", "failover", "lost", "unfinished"};

/* Text that starts with one of these gets the mark before it, as in a spreadsheet. */
#define TRACE_FORMULA_STARTS "=+-@' "
#define TRACE_TEXT_MARK '\''

#endif

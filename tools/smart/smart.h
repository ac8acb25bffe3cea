/* The subcommands of `blkcast smart`. */
#ifndef TOOLS_SMART_SMART_H
#define TOOLS_SMART_SMART_H

#include "agent/core/directories.h"
#include "agent/smart/history_db.h"
#include "tools/command.h"
#include "tools/smart/learning.h"

int smart_check(int argc, char **argv);
int smart_import(int argc, char **argv);
int smart_export(int argc, char **argv);
int smart_mark(int argc, char **argv);
int smart_train(int argc, char **argv);
int smart_predict(int argc, char **argv);
int smart_eval(int argc, char **argv);

/* clang-format off */
#define STATE_DIR_OPTION_ROW(state_dir) \
	{"state-dir", "DIR", "where the history is kept (default " DEFAULT_STATE_DIR ")", OPTION_TEXT, &(state_dir)}
/* clang-format on */

/* Without `create`, it can be read and its drives marked, and its version stays as it is. */
struct history_db *smart_open_history(const char *state_dir, bool create, struct error *err);

/* A comma and a CSV cell. A drive's own text must not become a spreadsheet's formula. */
void smart_print_text(const char *text);

#endif

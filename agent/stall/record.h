/* One stall or event as it is kept: a line of JSON, and what is needed to rank it. */
#ifndef AGENT_STALL_RECORD_H
#define AGENT_STALL_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/json.h"

enum record_kind { RECORD_STALL, RECORD_EVENT, RECORD_KINDS };

#define RECORD_TRACE_SUFFIX ".csv.gz"

struct record {
	int64_t order; /* rises with each new record of its kind, whatever the clock does */
	char *text;    /* with no line end */

	/* Of a stall. */
	double start_s, lost_s;
	char *trace; /* the name that its trace has, if one is kept */
	bool open, has_trace;

	uint32_t version, saved_version;
};

/* In rising order. Zero it to start. */
struct record_list {
	struct record *records;
	size_t count, room;
};

/* Makes the record, apart from its order, from its line. False if that is no JSON object. */
bool record_parse(struct record *record, enum record_kind kind, const char *text);
void record_free(struct record *record);

/* Such as 20270101T030007.250Z-nvme1n1.csv.gz; to be freed. */
char *record_trace_name(json_object *stall);

/* The time that it lost, halved for each week of its age, as a logarithm. */
double record_worth(const struct record *stall, double now_s);

/* Takes over the record, even when it returns false for lack of memory. */
bool record_list_add(struct record_list *list, struct record record);

/* The place of the first record of that order or later. */
size_t record_list_seek(const struct record_list *list, int64_t order);

/* NULL if there is none. */
struct record *record_list_find(const struct record_list *list, int64_t order);

void record_list_free(struct record_list *list);

#endif

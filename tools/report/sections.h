/* The two kinds of report. */
#ifndef TOOLS_REPORT_SECTIONS_H
#define TOOLS_REPORT_SECTIONS_H

#include "model/failure/health/risk.h"
#include "tools/command.h"
#include "tools/report/attention.h"
#include "tools/report/timeline.h"

#define REPORT_TRAIN_SHARE 0.6

/* Its stalls and its timeline. `kept` is set if the agent kept the file at `path` for a stall. */
int report_trace(FILE *page, struct timeline timeline, const char *path, bool *kept,
		 struct error *err);

struct latency_report {
	struct timeline timeline;
	size_t first; /* the rows before it are learned from, and the rest scored */
	struct threshold_method method;
	const struct latency_model *model;
	const char *no_net; /* why the model is only the rule, or NULL */
	bool given;	    /* it is the user's, and its threshold did not come from this trace */
};

int report_latency(FILE *page, const struct latency_report *report, struct error *err);

struct state_report {
	const char *state_dir;
	int64_t since_ns; /* how far back its stalls and events go */
	const struct risk_models *models;
};

int report_state(FILE *page, const struct state_report *report, struct error *err);

/* Of the SMART history. */
int report_drives(FILE *page, struct attention *attention, const char *state_dir,
		  const struct risk_models *models, struct error *err);

/* One drive's plots. `explainer` is a model with SiaDFP for when the drive's own has none; it may
 * be NULL. */
int report_drive(FILE *page, const struct reading *readings, size_t count,
		 struct failure_model *model, struct failure_model *explainer);

#endif

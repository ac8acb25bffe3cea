/* What a way of forecasting failure has to provide. Each has a file of its own here. */
#ifndef MODEL_FAILURE_METHODS_METHOD_H
#define MODEL_FAILURE_METHODS_METHOD_H

#include "model/failure/input/cohort.h"
#include "model/nn/safetensors.h"

enum early_backbone { EARLY_LSTM, EARLY_GRU, EARLY_RNN, EARLY_TRANSFORMER, EARLY_BACKBONES };
enum early_loss { EARLY_ADAPTIVE, EARLY_FOCAL, EARLY_PLAIN, EARLY_LOSSES };

enum siadfp_part {
	SIADFP_ATTRIBUTE_SELECTION,
	SIADFP_WINDOW_SELECTION,
	SIADFP_CHANGE_POINTS,
	SIADFP_DAY_ATTENTION,
	SIADFP_ATTRIBUTE_ATTENTION,
	SIADFP_CNN,
	SIADFP_LSTM,
	SIADFP_SIAMESE,
	SIADFP_CONTRASTIVE_LOSS,
	SIADFP_UPSAMPLING,
	SIADFP_REGION_SAMPLING,
	SIADFP_PARTS
};

extern const char *const early_backbone_names[EARLY_BACKBONES],
	*const early_loss_names[EARLY_LOSSES], *const siadfp_part_names[SIADFP_PARTS];

struct method_options {
	uint64_t seed;

	enum early_backbone backbone;
	enum early_loss loss;
	uint64_t first_ahead, last_ahead; /* the intervals that Early Bird learns, in days */

	unsigned siadfp_without; /* a bit for each part that is switched off */

	/* Windows that SiaDFP must not train on, to repeat its paper's split by window.
	 */
	bool (*is_hidden)(const struct series *drive, size_t row);
};

#define METHOD_DEFAULTS                                      \
	{                                                    \
		.seed = 1, .first_ahead = 1, .last_ahead = 5 \
	}

/* A learner is one trained instance of a method. Only one thread at a time may use it. */
struct method {
	const char *name;
	size_t size;		/* of a learner, which starts zeroed */
	bool by_media_counters; /* it reads those alone, and no other key column */

	/* ASLDP's learner may have been trained before, and goes on from there. */
	int (*train)(void *learner, const struct cohort *cohort,
		     const struct method_options *options, struct error *err);

	/* For the rows from `first` on. Higher is worse, on a scale like that of log odds. */
	void (*score)(void *learner, const struct series *drive, size_t first, float *scores);

	/* Store it in a model file, and load it. */
	void (*put)(const void *learner, struct safetensors *file);
	int (*get)(void *learner, const struct safetensors *file, size_t width, struct error *err);

	/* Either may be NULL. `forget` drops what only further training needs. */
	void (*forget)(void *learner);
	void (*release)(void *learner);
};

extern const struct method method_rule, method_growth, method_boosted, method_siadfp, method_asldp,
	method_earlybird, method_forest;

/* How many failures an ASLDP learner remembers. */
size_t asldp_failures(const void *learner);

#define METHOD_COUNT 7
extern const struct method *const methods[METHOD_COUNT];

enum { PAPER_SIADFP, PAPER_ASLDP, PAPER_EARLYBIRD, METHOD_PAPERS };
extern const struct method *const method_papers[METHOD_PAPERS];

/* NULL if there is none. */
const struct method *method_named(const char *name);

/* NULL, with a message, on failure. */
void *method_learn(const struct method *method, const struct cohort *cohort,
		   const struct method_options *options, struct error *err);
void method_free(const struct method *method, void *learner);

/* A list of column numbers in a model file. `count` is at most SERIES_MAX_COLUMNS. */
void method_put_columns(struct safetensors *file, const size_t *columns, size_t count);
int method_get_columns(const struct safetensors *file, size_t width, size_t max, size_t *columns,
		       size_t *count, struct error *err);

/* Lists the columns that count media errors, and returns how many there are, which may be 0. */
size_t method_media_columns(const struct columns *all, enum drive_kind kind, size_t *columns);
int method_get_media_columns(const struct safetensors *file, size_t width, size_t *columns,
			     size_t *count, struct error *err);

#endif

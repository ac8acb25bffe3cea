/* What SiaDFP learns from: which attributes, how many days, and which windows. */
#ifndef MODEL_FAILURE_METHODS_SIADFP_DATA_H
#define MODEL_FAILURE_METHODS_SIADFP_DATA_H

#include "model/failure/methods/window_net.h"

#define SIADFP_LEAD_DAYS 5 /* a failure is learned from each window that ends this close to it */

static inline bool siadfp_has(const struct method_options *options, enum siadfp_part part)
{
	return !(options->siadfp_without >> part & 1);
}

/*
 * Sets the net's days and tracks: those whose two halves differ most before a failure, beside how
 * they differ on healthy drives.
 */
void siadfp_select(struct window_net *net, const struct cohort *cohort,
		   const struct method_options *options);

struct siadfp_windows {
	size_t count;
	struct siadfp_window {
		const struct series *drive;
		size_t row;
	} * items; /* to be freed */
};

/* Takes the windows before each failure, and a sample of healthy ones. -1 if out of memory.
 */
int siadfp_sample(struct siadfp_windows *windows, const struct window_net *net,
		  const struct cohort *cohort, const struct method_options *options);

#endif

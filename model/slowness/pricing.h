/* Follows a disk's I/Os in issue order, and says how many times too long each one took. */
#ifndef MODEL_SLOWNESS_PRICING_H
#define MODEL_SLOWNESS_PRICING_H

#include "model/slowness/baseline.h"
#include "model/slowness/spell.h"

/* Zero it to start. */
struct pricing {
	int64_t last_end_ns;
	int64_t waking_until_ns;	       /* the end of the I/O that followed the last rest */
	double waking_ns;		       /* how long that one could rightly take */
	int64_t prompt_until_ns[IO_WRITE + 1]; /* set when one that met no queue was quick */
	double dirty_bytes;		       /* written since the last flush */
	int64_t flushed_ns;		       /* when that ended */
	double transfer_ns; /* a running mean of the price of reads and writes that met no flush */
};

struct priced_io {
	struct spell_io spell_io;
	size_t cell;	 /* of the baseline, that it may teach */
	bool teaches;	 /* it succeeded, and no long rest came before it */
	bool after_rest; /* it, or one still in flight, followed a rest */
	bool if_waking;	 /* and it was slow, but no slower than a drive that has to wake up */
	bool if_capped;	 /* it was slow, but only as a burst that waits for tokens is */
};

/* Returns false for an I/O that says nothing of the disk's health. `peers` may be NULL. */
bool pricing_take(struct pricing *pricing, struct price_list *own, struct price_list *peers,
		  const struct io *io, struct priced_io *priced);

/* How long an I/O issued then could rightly wait for the drive to wake. 0 if it had no rest. */
double pricing_waking_ns(const struct pricing *pricing, int64_t issue_ns);

#endif

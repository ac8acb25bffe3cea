#include "model/latency/train/descent.h"

#include <math.h>

#define WARM_UP_SHARE 0.05
#define REPORT_EVERY 50

int descent_run(const struct descent *descent, const struct train_options *options,
		struct error *err)
{
	double loss = 0;

	for (size_t step = 1; step <= descent->steps; step++) {
		double done = (double)step / (double)descent->steps;
		double rate = descent->peak_rate *
			      fmin(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE));

		loss += descent->step(descent->context, (float)rate);
		if (step % REPORT_EVERY)
			continue;
		if (options->on_progress &&
		    !options->on_progress(options->context,
					  descent->first_done + descent->share * done,
					  loss / REPORT_EVERY))
			return fail(err, "training was stopped");
		loss = 0;
	}
	return 0;
}

/* A disk's record among its peers, as commit 6e48e3d stored it. */
#include <stdio.h>

#include "model/peers/record_file.h"
#include "tests/support/support.h"

Test(release, the_peer_record_opens_whole)
{
	struct peer_record record;
	struct error err;
	char found[128];

	assert_ok(peer_record_load(&record, "tests/release/6e48e3d/peers.safetensors", &err));
	cr_assert(record.slow);
	/* Nine digits give a float back exactly. */
	snprintf(found, sizeof(found), "%.9g %.9g %.9g %.9g %.9g %.9g", record.evidence,
		 record.steps, record.log_ratio, record.scatter, record.load_variance,
		 record.covariance);
	cr_assert_str_eq(found, "1 12 0.445142239 0.00981072988 0.00152395607 -0.000240817521");
}

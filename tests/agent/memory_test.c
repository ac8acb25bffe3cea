#include <string.h>
#include <sys/mman.h>

#include "agent/trace/pace.h"
#include "agent/trace/renewable.h"
#include "tests/support/support.h"

static bool is_resident(void *page)
{
	unsigned char resident;

	cr_assert_eq(mincore(page, 1, &resident), 0);
	return resident & 1;
}

Test(renewable, gives_back_the_used_half_and_never_the_one_in_use)
{
	struct renewable renewable;

	cr_assert(renewable_init(&renewable, 100000));
	for (int round = 0; round < 3; round++) {
		char *used = memset(renewable.memory, 1, 100000);

		cr_assert(renewable_renew(&renewable));
		cr_assert_not(renewable_renew(&renewable));
		char *fresh = memset(renewable.memory, 2, 100000);
		cr_assert(is_resident(used));
		renewable_sweep(&renewable);
		renewable_sweep(&renewable);
		cr_assert_not(is_resident(used));
		cr_assert(used[99999] == 0 && fresh[0] == 2 && fresh[99999] == 2);
	}
	renewable_free(&renewable);
}

Test(pace, rises_at_once_and_falls_after_a_while_though_a_trickle_goes_on)
{
	struct pace pace = {0};
	int64_t now_ns = 100 * NS_PER_S;

	pace_add(&pace, PACE_BUSY_EVENTS - 1, now_ns);
	cr_assert(!pace_is_busy(&pace, now_ns) && !pace_is_idle(&pace, now_ns));
	pace_add(&pace, 1, now_ns);
	for (int second = 0; second < 600; second++, now_ns += NS_PER_S) {
		bool held = second * NS_PER_S < PACE_HOLD_NS;

		pace_add(&pace, 100, now_ns);
		cr_assert(pace_is_busy(&pace, now_ns) == held &&
			  pace_is_idle(&pace, now_ns) != held);
	}
}

#include "model/stall/replay.h"

#include <stdlib.h>

#include "model/account/replay.h"
#include "model/slowness/lasting.h"
#include "model/stall/finder.h"

struct replay {
	struct stall_list *list;
	struct stall_finder *finder;
	struct lasting lasting; /* it decides what the account may learn */
};

bool stall_list_add(struct stall_list *list, const struct stall *stall)
{
	if ((list->count & (list->count - 1)) == 0) {
		struct stall *stalls =
			reallocarray(list->stalls, 2 * list->count + 1, sizeof(*stalls));
		if (!stalls)
			return false;
		list->stalls = stalls;
	}
	list->stalls[list->count++] = *stall;
	return true;
}

static const struct prices *take(void *context, const struct slice *slice)
{
	struct replay *replay = context;
	struct stall stall;

	lasting_take(&replay->lasting, slice);
	if (stall_finder_take(replay->finder, slice, &stall) &&
	    !stall_list_add(replay->list, &stall))
		return NULL;
	return &replay->lasting.account.prices;
}

int stalls_of_trace(struct stall_list *list, struct trace trace, struct owner_source owners,
		    int64_t limit_ns, struct error *err)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	struct stall stall;

	*list = (struct stall_list){0};
	if (!replay)
		return fail_no_memory(err);
	replay->list = list;
	replay->finder = stall_finder_new(owners, limit_ns);
	lasting_init(&replay->lasting);
	bool done = replay->finder &&
		    replay_slices(trace, &replay->lasting.account.prices, take, replay) &&
		    (!stall_finder_finish(replay->finder, &stall) || stall_list_add(list, &stall));
	stall_finder_free(replay->finder);
	free(replay);
	if (done)
		return 0;
	free(list->stalls);
	*list = (struct stall_list){0};
	return fail_no_memory(err);
}

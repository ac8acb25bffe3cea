/* Plays a trace into a window, event by event in the order of time, as the live tracer did. */
#ifndef MODEL_LATENCY_REPLAY_H
#define MODEL_LATENCY_REPLAY_H

#include "base/error.h"
#include "model/latency/window.h"

struct replay;

/* The trace must outlive it. NULL if out of memory. */
struct replay *replay_new(struct trace trace);
void replay_free(struct replay *replay);

/*
 * The window after all that happened strictly before `now_ns`, which must not go backwards from
 * call to call. NULL if out of memory.
 */
const struct window *replay_until(struct replay *replay, int64_t now_ns);

/* Gets the window as it stood at `now_ns`, the delay before row `index` was issued. */
typedef void replay_visit_fn(void *context, size_t index, const struct window *window,
			     int64_t now_ns);

/* Visits each read and write from row `first` on. The rows before it still fill the window. */
int replay_each(struct trace trace, size_t first, int64_t delay_ns, replay_visit_fn *visit,
		void *context, struct error *err);

#endif

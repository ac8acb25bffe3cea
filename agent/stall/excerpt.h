/* The I/O of the seconds around a stall, on its way to being a trace. */
#ifndef AGENT_STALL_EXCERPT_H
#define AGENT_STALL_EXCERPT_H

#include "base/error.h"
#include "model/trace/io.h"
#include "model/trace/owner.h"

#define RECENT_SECONDS 12
#define RECENT_MOST_IOS 28672
#define EXCERPT_MOST_IOS 131072

/* One disk's last seconds. Zero it to start. An idle second takes no memory. */
struct recent_ios {
	struct recent_second {
		struct io *ios;
		size_t count;
		uint32_t lost_after; /* events */
	} seconds[RECENT_SECONDS];   /* oldest first */
};

/* Beyond RECENT_MOST_IOS, the older seconds are cut down to samples. */
void recent_ios_add(struct recent_ios *recent, const struct io *ios, size_t count);
void recent_ios_free(struct recent_ios *recent);

struct excerpt;

/*
 * Starts with what is recent. `name` is that of its file, and is taken over. Owners are looked up
 * as rows are added, since their numbers may be used again. NULL if out of memory.
 */
struct excerpt *excerpt_new(char *name, const struct recent_ios *recent, struct owner_source owners,
			    int64_t wall_offset_ns);
void excerpt_free(struct excerpt *excerpt);

/* Returns false once it is full, so that a long stall keeps its start. */
bool excerpt_add(struct excerpt *excerpt, const struct io *ios, size_t count);

const char *excerpt_name(const struct excerpt *excerpt);
size_t excerpt_count(const struct excerpt *excerpt);

/* It waits on the disk beneath that path. */
int excerpt_write(const struct excerpt *excerpt, const char *path, struct error *err);

#endif

/*
 * What programs built against libblkcast 0.1.0 have compiled into them. This file compiles only
 * while blkcast.h agrees with it.
 */
#include <blkcast.h>

struct released_disk {
	uint64_t device;
};

struct released_verdict {
	enum blkcast_state state;
	int lasting;
	double share;
	int64_t age_ns;
	int64_t threshold_ns;
};

#define SAME_SIZE(name)                                                                   \
	_Static_assert(sizeof(struct blkcast_##name) == sizeof(struct released_##name) && \
			       _Alignof(struct blkcast_##name) ==                         \
				       _Alignof(struct released_##name),                  \
		       "struct blkcast_" #name " has changed its size or alignment")

#define SAME_FIELD(name, field)                                                            \
	_Static_assert(offsetof(struct blkcast_##name, field) ==                           \
				       offsetof(struct released_##name, field) &&          \
			       _Generic((struct blkcast_##name){0}.field,                  \
					__typeof__((struct released_##name){0}.field) : 1, \
					default : 0),                                      \
		       "blkcast_" #name "." #field " has moved or changed its type")

SAME_SIZE(disk);
SAME_FIELD(disk, device);

SAME_SIZE(verdict);
SAME_FIELD(verdict, state);
SAME_FIELD(verdict, lasting);
SAME_FIELD(verdict, share);
SAME_FIELD(verdict, age_ns);
SAME_FIELD(verdict, threshold_ns);

_Static_assert(sizeof(enum blkcast_state) == sizeof(int),
	       "enum blkcast_state has changed its size");
_Static_assert(BLKCAST_UNKNOWN == 0 && BLKCAST_FAST == 1 && BLKCAST_SLOW == 2,
	       "enum blkcast_state has changed its values");

/* A declaration that differs from the header's is an error. */
int blkcast_open(const char *run_dir, struct blkcast **client);
void blkcast_close(struct blkcast *client);
int blkcast_find_path(const char *path, struct blkcast_disk *disk);
int blkcast_find_fd(int fd, struct blkcast_disk *disk);
enum blkcast_state blkcast_read(const struct blkcast *client, struct blkcast_disk disk,
				struct blkcast_verdict *verdict);
size_t blkcast_pick(const struct blkcast *client, const struct blkcast_disk *replicas, size_t count,
		    size_t preferred);
int blkcast_admit(const struct blkcast *client, struct blkcast_disk disk);
int64_t blkcast_hedge_delay_ns(const struct blkcast *client, struct blkcast_disk disk);
size_t blkcast_pick_hedge(const struct blkcast *client, const struct blkcast_disk *replicas,
			  size_t count, size_t first);

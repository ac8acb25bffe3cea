/* Works out whose I/O a bio is, and numbers each owner at first sight. */
#ifndef BPF_OWNERS_BPF_H
#define BPF_OWNERS_BPF_H

#include "bpf/kernel.bpf.h"
#include "bpf/owners.h"

#define OWNERS_SEARCH 32 /* places that an owner may be in; the least lately used gives way */
#define SHORTCUTS 16384
#define MAX_CGROUP_DEPTH 16
#define CGROUP_NAME_WORDS 16
#define TICK_BITS 26

/* Frozen once loaded, so that the agent can only read it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct owner_table);
} owners SEC(".maps");

/*
 * An owner is known by its cgroup's path, so that a unit keeps its number when it runs again. To
 * save reading the path for each I/O, these lead from the cgroup itself to the owner's place.
 */
__u64 shortcuts[SHORTCUTS];

struct identity {
	union {
		char name[OWNERS_NAME_BYTES];
		__u64 name_words[OWNERS_NAME_BYTES / 8];
	};
	const struct cgroup *cgroup; /* NULL if it is not known */
	__u64 cgroup_serial;
	__u64 kind;
};

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

static __always_inline __u64 hash_of_name(const struct identity *who)
{
	return mix(mix(secret + who->kind, who->name_words[0]), who->name_words[1]);
}

static __always_inline const struct cgroup *parent_of(const struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

static __always_inline __u64 hash_of_text(struct identity *who)
{
	const struct cgroup *cgroup = who->cgroup;
	__u64 name[CGROUP_NAME_WORDS] = {0};

	/* Older kernels leave the end of an earlier name after the zero. */
	bpf_probe_read_kernel_str(name, sizeof(who->name), who->name);
	who->name_words[0] = name[0];
	who->name_words[1] = name[1];
	__u64 hash = hash_of_name(who);
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		__builtin_memset(name, 0, sizeof(name));
		bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(cgroup, kn, name));
		for (int word = 0; word < CGROUP_NAME_WORDS; word++)
			hash = mix(hash, name[word]);
		cgroup = parent_of(cgroup);
	}
	return hash;
}

static __always_inline __u64 *shortcut_at(__u64 index)
{
	return &shortcuts[settled(index) % SHORTCUTS];
}

static __always_inline struct owner_place *place_at(struct owner_table *table, __u64 index)
{
	return &table->places[settled(index) % OWNERS_PLACES];
}

static __always_inline __u32 number_at(__u32 place, __u64 identity)
{
	return (identity & OWNERS_USES) << OWNERS_PLACE_BITS | place;
}

static __always_inline void write_text(struct owner_text *text, const struct identity *who,
				       __u32 number)
{
	const struct cgroup *cgroup = who->cgroup;
	/* Kept in the map, where the verifier does not follow each value that it may take. */
	volatile __u16 *path_bytes = &text->path_bytes;

	__sync_lock_test_and_set(&text->number, 0);
	text->kind = who->kind;
	__builtin_memcpy(text->name, who->name, sizeof(text->name));
	*path_bytes = 0;
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		const char *name = BPF_CORE_READ(cgroup, kn, name);
		__u64 at = settled(*path_bytes);

		if (at >= OWNERS_PATH_BYTES)
			break;
		at = settled(at);
		long length =
			bpf_probe_read_kernel_str(text->path + at, OWNERS_PATH_BYTES - at, name);
		if (length <= 0)
			break;
		*path_bytes = at + length;
		cgroup = parent_of(cgroup);
	}
	__sync_lock_test_and_set(&text->number, number);
}

/*
 * The place that has this hash, or else the one to give it. It is a function of its own, and has
 * no branch but for the match, so that the verifier goes through it only once.
 */
__noinline __u32 find_place(__u64 hash)
{
	__u32 zero = 0;
	struct owner_table *table = bpf_map_lookup_elem(&owners, &zero);
	__u64 oldest = ~0ULL >> 1;

	for (__u64 i = 0; table && i < OWNERS_SEARCH; i++) {
		const struct owner_place *place = place_at(table, (hash >> 32) + i);
		__s64 older = (place->used_at * OWNERS_SEARCH + i) - oldest;

		if ((place->identity ^ hash) <= OWNERS_USES) {
			oldest = i;
			break;
		}
		oldest += older & settled(older >> 63);
	}
	return (hash >> 32) + oldest % OWNERS_SEARCH;
}

/* Returns 0 if another CPU took the same place for another owner at the same moment. */
static __always_inline __u32 enter_owner(struct owner_table *table, struct identity *who,
					 __u64 tick)
{
	__u64 hash = hash_of_text(who);
	__u32 at = find_place(hash) % OWNERS_PLACES;
	struct owner_place *place = place_at(table, at);
	__u64 was = *(volatile __u64 *)&place->identity;

	place->used_at = tick;
	if ((was ^ hash) <= OWNERS_USES)
		return number_at(at, was);
	__u64 identity = (hash & ~(__u64)OWNERS_USES) | ((was & OWNERS_USES) % OWNERS_USES + 1);
	__u64 found = __sync_val_compare_and_swap(&place->identity, was, identity);
	if (found != was)
		return (found ^ hash) <= OWNERS_USES ? number_at(at, found) : 0;
	write_text(&table->texts[settled(at) % OWNERS_PLACES], who, number_at(at, identity));
	return number_at(at, identity);
}

/* A shortcut is a place, below a check that fails once the place has gone to another owner. */
static __always_inline __u32 number_of_owner(struct identity *who, __u64 now_ns)
{
	__u32 zero = 0;
	struct owner_table *table = bpf_map_lookup_elem(&owners, &zero);
	__u64 key = mix(hash_of_name(who), who->cgroup_serial), tick = now_ns >> TICK_BITS;

	if (!table)
		return 0;
	for (__u64 way = 0; way < 2; way++) {
		__u64 shortcut = *shortcut_at(key ^ way);
		struct owner_place *place = place_at(table, shortcut);
		__u64 identity = *(volatile __u64 *)&place->identity;

		if ((shortcut ^ key ^ identity) >= OWNERS_PLACES)
			continue;
		if (place->used_at != tick)
			place->used_at = tick;
		return number_at(shortcut % OWNERS_PLACES, identity);
	}
	__u32 number = enter_owner(table, who, tick), at = number % OWNERS_PLACES;
	/* Either way, by the clock, so that two owners who want the same one soon have one each. */
	if (number)
		*shortcut_at(key ^ (now_ns >> 12 & 1)) =
			((key ^ place_at(table, at)->identity) & ~(__u64)(OWNERS_PLACES - 1)) | at;
	return number;
}

/* A kworker is named for its workqueue, which says what it is doing: "xfs-cil/sda". */
static __always_inline void name_worker(struct identity *who, const struct task_struct *task)
{
	const struct kthread *kthread = bpf_core_field_exists(task->worker_private)
						? BPF_CORE_READ(task, worker_private)
						: (void *)BPF_CORE_READ(task, set_child_tid);
	const struct worker *worker = BPF_CORE_READ(kthread, data);
	const struct workqueue_struct *queue = BPF_CORE_READ(worker, current_pwq, wq);
	const union {
		char text[OWNERS_NAME_BYTES];
		__u64 words[OWNERS_NAME_BYTES / 8];
	} writeback = {"writeback"};

	if (bpf_core_read_str(who->name, sizeof(who->name), &queue->name) < 0)
		__builtin_memcpy(who->name, "kworker", sizeof("kworker"));
	if (who->name_words[0] == writeback.words[0] && who->name_words[1] == writeback.words[1])
		who->kind = OWNERS_WRITEBACK;
}

static __always_inline void set_cgroup(struct identity *who, const struct cgroup *cgroup)
{
	who->cgroup = cgroup;
	who->cgroup_serial = cgroup->self.serial_nr + 1;
}

/*
 * A process owns what it submits, under the name of its first thread. A kernel thread submits for
 * others, and only the bio's cgroup says for whom. That one also serves where cgroup v2 is not in
 * use, and every task is in its root. `task` is NULL if the submitter is not known.
 */
static __always_inline __u32 owner_of(const struct task_struct *task, const struct bio *bio,
				      __u64 now_ns)
{
	struct identity who = {.kind = OWNERS_KERNEL};
	bool placed = false;

	if (!task) {
		__builtin_memcpy(who.name, "unknown", sizeof("unknown"));
	} else if (task->flags & PF_WQ_WORKER) {
		name_worker(&who, task);
	} else {
		const __u64 *name = (const __u64 *)task->group_leader->comm;

		who.name_words[0] = name[0];
		who.name_words[1] = name[1];
		who.kind = task->flags & PF_KTHREAD ? OWNERS_KERNEL : OWNERS_PROCESS;
	}
	if (task && who.kind == OWNERS_PROCESS && bpf_core_field_exists(task->cgroups)) {
		const struct cgroup *own = task->cgroups->dfl_cgrp;

		set_cgroup(&who, own);
		placed = own->level > 0;
	}
	if (!placed && bpf_core_field_exists(bio->bi_blkg)) {
		const struct cgroup *charged = bio->bi_blkg->blkcg->css.cgroup;

		if (charged->level > 0)
			set_cgroup(&who, charged);
	}
	return task || who.cgroup_serial ? number_of_owner(&who, now_ns) : 0;
}

#endif

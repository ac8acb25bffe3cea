#include "agent/helper/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/helper/host.h"
#include "bpf/ring.h"

/* The analyser takes libbpf's headers for the system's, and so misses that this one frees. */
#ifdef __clang_analyzer__
void destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton destroy_skeleton
#endif
#include "probes.skel.h"

struct probes {
	struct probes_bpf *skeleton;
	uint32_t ring_bytes, large_ring_bytes;
	bool ring_used[MAX_RINGS], large_ring_used[MAX_LARGE_RINGS];
};

static int print_warnings(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

static int make_ring(uint32_t bytes)
{
	struct bpf_map_create_opts options = {.sz = sizeof(options), .map_flags = BPF_F_MMAPABLE};

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "blkcast_ring", sizeof(uint32_t),
			      sizeof(struct ring_slot), bytes / sizeof(struct ring_slot), &options);
}

static int make_doorbell(void)
{
	return bpf_map_create(BPF_MAP_TYPE_RINGBUF, "blkcast_bell", 0, 0, (uint32_t)getpagesize(),
			      NULL);
}

static int load(struct probes *probes, struct error *err)
{
	libbpf_set_print(print_warnings);
	/* Or libbpf would look for types in the modules too, and that needs CAP_SYS_ADMIN. */
	struct bpf_object_open_opts options = {.sz = sizeof(options), .btf_custom_path = BTF_PATH};
	struct probes_bpf *skeleton = probes->skeleton = probes_bpf__open_opts(&options);
	if (!skeleton || getrandom(&skeleton->rodata->secret, sizeof(uint64_t), 0) < 0)
		return fail(err, "cannot open the BPF probes: %m");

	skeleton->rodata->secret &= ~RING_LAP_BIT(1);
	skeleton->rodata->ring_slots = probes->ring_bytes / sizeof(struct ring_slot);
	skeleton->rodata->large_ring_slots = probes->large_ring_bytes / sizeof(struct ring_slot);
	bpf_program__set_autoattach(skeleton->progs.list_openers, false);

	/* The kernel checks each later ring and doorbell against these. */
	int pattern = make_ring(probes->ring_bytes), bell = make_doorbell(),
	    large = make_ring(probes->large_ring_bytes ? probes->large_ring_bytes
						       : sizeof(struct ring_slot));
	bool loaded = pattern >= 0 && bell >= 0 && large >= 0 &&
		      bpf_map__set_inner_map_fd(skeleton->maps.large_rings, large) == 0 &&
		      bpf_map__set_inner_map_fd(skeleton->maps.doorbells, bell) == 0 &&
		      bpf_map__set_inner_map_fd(skeleton->maps.rings, pattern) == 0 &&
		      probes_bpf__load(skeleton) == 0 &&
		      bpf_map_freeze(bpf_map__fd(skeleton->maps.counters)) == 0 &&
		      bpf_map_freeze(bpf_map__fd(skeleton->maps.owners)) == 0 &&
		      probes_bpf__attach(skeleton) == 0;
	if (pattern >= 0)
		close(pattern);
	if (large >= 0)
		close(large);
	if (bell >= 0)
		close(bell);
	if (!loaded)
		return fail(
			err, "the kernel refused the BPF probes (%m); %s",
			errno == EPERM || errno == EACCES
				? "run as root in the host's user namespace, with bpf() allowed by seccomp and lockdown"
				: "it needs CONFIG_BPF_EVENTS=y and CONFIG_BPF_JIT=y");
	return 0;
}

struct probes *probes_attach(uint32_t ring_bytes, uint32_t large_ring_bytes, struct error *err)
{
	struct probes *probes = calloc(1, sizeof(*probes));

	if (!probes) {
		(void)fail_no_memory(err);
		return NULL;
	}
	probes->ring_bytes = ring_bytes;
	probes->large_ring_bytes = large_ring_bytes;
	if (host_check_privileges(err) < 0 || host_check_kernel(err) < 0 || load(probes, err) < 0) {
		probes_detach(probes);
		return NULL;
	}
	return probes;
}

void probes_detach(struct probes *probes)
{
	if (!probes)
		return;
	probes_bpf__destroy(probes->skeleton);
	free(probes);
}

int probes_ring_states_fd(const struct probes *probes, struct error *err)
{
	int fd = dup(bpf_map__fd(probes->skeleton->maps.ring_states));

	return fd < 0 ? fail(err, "cannot share the rings' state: %m") : fd;
}

int probes_counters_fd(const struct probes *probes, struct error *err)
{
	int fd = dup(bpf_map__fd(probes->skeleton->maps.counters));

	return fd < 0 ? fail(err, "cannot share the counters: %m") : fd;
}

int probes_owners_fd(const struct probes *probes, struct error *err)
{
	int fd = dup(bpf_map__fd(probes->skeleton->maps.owners));

	return fd < 0 ? fail(err, "cannot share the table of owners: %m") : fd;
}

int probes_spares_fd(const struct probes *probes, struct error *err)
{
	int fd = dup(bpf_map__fd(probes->skeleton->maps.spares));

	return fd < 0 ? fail(err, "cannot share the spare rings: %m") : fd;
}

void probes_set_counting(struct probes *probes, bool counting)
{
	__atomic_store_n(&probes->skeleton->bss->counting, counting, __ATOMIC_SEQ_CST);
}

/* Returns its descriptor. */
static int add_ring(const struct bpf_map *rings, uint32_t place, uint32_t bytes, struct error *err)
{
	int fd = make_ring(bytes);

	if (fd >= 0 && bpf_map_update_elem(bpf_map__fd(rings), &place, &fd, BPF_ANY) == 0)
		return fd;
	error_format(err, "cannot make a ring buffer: %m");
	if (fd >= 0)
		close(fd);
	return -1;
}

int probes_open_ring(struct probes *probes, uint32_t *ring, struct error *err)
{
	const bool *unused = memchr(probes->ring_used, false, sizeof(probes->ring_used));

	if (!unused)
		return fail(err, "over the limit of %d disks", MAX_RINGS);
	*ring = (uint32_t)(unused - probes->ring_used);
	int fd = add_ring(probes->skeleton->maps.rings, *ring, probes->ring_bytes, err);
	probes->ring_used[*ring] = fd >= 0;
	return fd;
}

/* Number 0 stands for a disk's own ring. */
int probes_open_large_ring(struct probes *probes, uint32_t *number, struct error *err)
{
	const bool *unused = memchr(probes->large_ring_used + 1, false, MAX_LARGE_RINGS - 1);

	if (!unused || !probes->large_ring_bytes)
		return fail(err, "there can be no more large rings");
	*number = (uint32_t)(unused - probes->large_ring_used);
	int fd = add_ring(probes->skeleton->maps.large_rings, *number, probes->large_ring_bytes,
			  err);
	probes->large_ring_used[*number] = fd >= 0;
	return fd;
}

int probes_close_large_ring(struct probes *probes, uint32_t number, struct error *err)
{
	if (number >= MAX_LARGE_RINGS || !probes->large_ring_used[number])
		return fail(err, "there is no large ring %u", number);
	if (bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.large_rings), &number) < 0)
		return fail(err, "cannot remove a ring buffer: %m");
	probes->large_ring_used[number] = false;
	return 0;
}

static int check_ring(const struct probes *probes, uint32_t ring, struct error *err)
{
	return ring < MAX_RINGS && probes->ring_used[ring] ? 0
							   : fail(err, "there is no ring %u", ring);
}

int probes_open_doorbell(struct probes *probes, uint32_t ring, struct error *err)
{
	if (check_ring(probes, ring, err) < 0)
		return -1;
	int fd = make_doorbell();
	if (fd >= 0 && bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.doorbells), &ring,
					   &fd, BPF_ANY) == 0)
		return fd;
	error_format(err, "cannot make a ring's doorbell: %m");
	if (fd >= 0)
		close(fd);
	return -1;
}

/* The slot near `diskseq` that holds `wanted`, which is that diskseq or 0 for a free one. */
static __u64 *find_slot(__u64 *slots, uint64_t diskseq, uint64_t wanted)
{
	for (uint64_t i = 0; i < SLOT_SEARCH; i++)
		if (slot_diskseq(slots[(diskseq + i) % SLOT_COUNT]) == wanted)
			return &slots[(diskseq + i) % SLOT_COUNT];
	return NULL;
}

static bool has_path(const struct disk_paths *paths, uint64_t diskseq)
{
	for (size_t i = 0; i < MAX_PATHS; i++)
		if (paths->diskseqs[i] == diskseq)
			return true;
	return false;
}

int probes_route(struct probes *probes, uint32_t ring, const struct disk_paths *paths,
		 struct error *err)
{
	__u64 *slots = probes->skeleton->bss->slots;

	if (check_ring(probes, ring, err) < 0)
		return -1;
	for (__u64 *slot = slots; slot < slots + SLOT_COUNT; slot++)
		if (slot_ring(*slot) == ring && !has_path(paths, slot_diskseq(*slot)))
			__atomic_store_n(slot, 0, __ATOMIC_RELEASE);
	for (size_t i = 0; i < MAX_PATHS && paths->diskseqs[i]; i++) {
		uint64_t diskseq = paths->diskseqs[i];
		__u64 *slot = find_slot(slots, diskseq, diskseq);

		if (!slot)
			slot = find_slot(slots, diskseq, 0);
		if (!slot)
			return fail(err, "the table of traced disks is full");
		__atomic_store_n(slot, slot_of(diskseq, ring), __ATOMIC_RELEASE);
	}
	return 0;
}

int probes_close_ring(struct probes *probes, uint32_t ring, uint32_t *large, struct error *err)
{
	int states = bpf_map__fd(probes->skeleton->maps.ring_states);
	struct ring_state last;

	if (probes_route(probes, ring, &(struct disk_paths){{0}}, err) < 0)
		return -1;
	/* This waits for probes that are still running, so the ring's state then stands still. */
	if (bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.rings), &ring) < 0 ||
	    bpf_map_lookup_elem(states, &ring, &last) < 0 ||
	    bpf_map_update_elem(states, &ring, &(struct ring_state){0}, BPF_ANY) < 0)
		return fail(err, "cannot remove a ring buffer: %m");
	*large = ring_number(last.head);
	probes->ring_used[ring] = false;
	return 0;
}

int probes_list_openers(const struct probes *probes, struct error *err)
{
	struct bpf_link *link =
		bpf_program__attach_iter(probes->skeleton->progs.list_openers, NULL);
	int list = link ? bpf_iter_create(bpf_link__fd(link)) : -1;

	if (list < 0)
		error_format(err, "cannot list the open block devices: %m");
	bpf_link__destroy(link);
	return list < 0 ? -1 : list;
}

int probes_audit(struct probes *probes, uint32_t ring, const uint64_t *requests, size_t count,
		 struct error *err)
{
	if (check_ring(probes, ring, err) < 0)
		return -1;
	if (count > HELPER_MAX_AUDITS)
		return fail(err, "over the limit of %d audits at once", HELPER_MAX_AUDITS);
	for (size_t i = 0; i < count; i++) {
		uint64_t arguments[] = {ring, requests[i]};
		struct bpf_test_run_opts run = {
			.sz = sizeof(run), .ctx_in = arguments, .ctx_size_in = sizeof(arguments)};

		if (bpf_prog_test_run_opts(bpf_program__fd(probes->skeleton->progs.audit), &run) <
		    0)
			return fail(err, "cannot audit a request: %m");
	}
	return 0;
}

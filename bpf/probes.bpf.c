/*
 * Follows block requests into one ring for each disk. The probes keep no table of requests in
 * flight, which is the main cost of other tracers: user space pairs the events. They use no per-CPU
 * scratch space either, because programs can nest before Linux 6.1.
 */
#include "bpf/counters.h"
#include "bpf/owners.bpf.h"
#include "bpf/ring.h"
#include "bpf/sequence.h"
#include "bpf/submissions.bpf.h"

#define READ_OP 0
#define WRITE_OP 1
#define FLUSH_OP 2
#define OTHER_OP 3
#define SECTOR_BYTES 512

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u64 ring_slots = 0;
const volatile __u64 large_ring_slots = 0; /* 0 if there are no large rings */

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__type(value, struct ring_state);
} ring_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__type(value, __u32);
} rings SEC(".maps"), doorbells SEC(".maps");

/* Apart from the others, since the kernel inlines a lookup only if all inner maps are alike. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_LARGE_RINGS);
	__type(key, __u32);
	__type(value, __u32);
} large_rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ring_spares);
} spares SEC(".maps");

/* Frozen once loaded, so that those who are given it can only read it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__type(value, struct disk_counters);
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__type(value, struct sequence);
} sequences SEC(".maps");

bool counting; /* only while a reader is attached */

__u64 slots[SLOT_COUNT];

/* MAX_RINGS if the disk is not traced. */
static __always_inline __u32 ring_of(__u64 diskseq)
{
	for (__u32 i = 0; diskseq && i < SLOT_SEARCH; i++) {
		__u64 slot = *(volatile __u64 *)&slots[(diskseq + i) % SLOT_COUNT];

		if (slot_diskseq(slot) == diskseq)
			return slot_ring(slot);
	}
	return MAX_RINGS;
}

/* The reader sleeps only when events stop, so a busy disk pays for no wake-ups. */
static __always_inline void wake_reader(__u32 index, struct ring_state *state)
{
	__u64 nothing = 0;

	if (!*(volatile __u64 *)&state->asleep)
		return;
	state->asleep = 0;
	void *doorbell = bpf_map_lookup_elem(&doorbells, &index);
	if (doorbell)
		bpf_ringbuf_output(doorbell, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
}

/*
 * The caller has a place in the disk's own ring and has not filled it yet, so the reader is behind
 * it and cannot be moving the head too. Whoever fails here leaves it to the next event.
 */
static __always_inline bool borrow_ring(struct ring_state *state)
{
	volatile struct ring_spares *queue = bpf_map_lookup_elem(&spares, &(__u32){0});

	if (!queue)
		return false;
	__u64 taken = queue->taken;
	if (taken >= queue->made || __sync_lock_test_and_set(&state->borrowing, 1))
		return false;
	__u64 number = ring_number(queue->numbers[taken % MAX_LARGE_RINGS]);
	if (__sync_val_compare_and_swap(&queue->taken, taken, taken + 1) != taken) {
		state->borrowing = 0;
		return false;
	}
	state->moved = __sync_lock_test_and_set(&state->head, number) | number;
	return true;
}

static __always_inline void put_event(void *ring, __u64 slots, __u64 position,
				      const union ring_event *event)
{
	__u32 at = position & (slots - 1);
	volatile struct ring_slot *slot = ring ? bpf_map_lookup_elem(ring, &at) : NULL;

	for (int word = 0; slot && word < RING_WORDS; word++)
		slot->words[word] = event->words[word] | ring_lap_mark(position, slots, word);
}

static __always_inline __u64 unread_before(__u64 cursor, const volatile __u64 *tail)
{
	return ring_position(cursor - *tail);
}

static __always_inline void add_event(__u32 index, struct ring_state *state,
				      union ring_event *event)
{
	__u64 cursor = add_in_order(&state->head, RING_STEP);
	__u32 number = ring_number(cursor);

	if (state->unannounced) {
		state->unannounced = 0;
		event->event.after_loss = 1;
	}
	if (large_ring_slots && number) {
		if (unread_before(cursor, &state->tails[1]) >= ring_limit(large_ring_slots))
			state->full = 1;
		put_event(bpf_map_lookup_elem(&large_rings, &number), large_ring_slots,
			  ring_position(cursor), event);
		return;
	}
	__u64 unread = unread_before(cursor, &state->tails[0]);
	bool borrowed = large_ring_slots &&
			(unread >= ring_borrow_limit(ring_slots) || state->wants_large) &&
			borrow_ring(state);
	if (!borrowed && unread >= ring_limit(ring_slots))
		state->full = 1;
	put_event(bpf_map_lookup_elem(&rings, &index), ring_slots, ring_position(cursor), event);
}

static __always_inline void emit(__u32 index, union ring_event *event)
{
	struct ring_state *state = bpf_map_lookup_elem(&ring_states, &index);

	if (!state)
		return;
	if (state->full) {
		if (event->event.kind == EVENT_ISSUE)
			state->lost_issue = event->event.request;
		add_in_order(&state->lost_events, 1);
		state->unannounced = 1;
	} else {
		add_event(index, state, event);
	}
	wake_reader(index, state);
}

/*
 * A time is stored before the total that makes it count. Two CPUs can pick the same place for
 * theirs, which leaves one time a lap old; the totals stay exact.
 */
static __always_inline void count(__u32 index, const struct event *event, __u32 length)
{
	struct disk_counters *disk = bpf_map_lookup_elem(&counters, &index);
	__u32 op = event->op & 1;

	/* An empty flush, and the second end of a flushed write, were never issued. */
	if (!disk || event->op != op || length == 0)
		return;
	if (event->kind == EVENT_ISSUE) {
		*counters_next_issue(disk) = event->time_ns;
		add_in_order(&disk->issued[op], counters_amount(1, length));
	} else if (event->kind == EVENT_PARTIAL) {
		add_in_order(&disk->ended[op], counters_amount(0, event->bytes));
	} else {
		*counters_next_completion(disk) = event->time_ns;
		add_in_order(&disk->ended[op], counters_amount(1, length));
	}
}

/* A zone append is a write whose place the drive chooses. */
static __always_inline __u32 kind_of_op(__u32 op)
{
	__u64 append = bpf_core_enum_value_exists(enum req_op, REQ_OP_ZONE_APPEND)
			       ? bpf_core_enum_value(enum req_op, REQ_OP_ZONE_APPEND)
			       : bpf_core_enum_value(enum req_opf___old, REQ_OP_ZONE_APPEND___old);

	return op < OTHER_OP ? op : op == append ? WRITE_OP : OTHER_OP;
}

static __always_inline enum event_order order_of(__u32 index, const struct request *rq, __u32 op)
{
	struct sequence *sequence = bpf_map_lookup_elem(&sequences, &index);

	/* A zone append names only its zone, and goes where the last write to that ended. */
	if (op > WRITE_OP)
		return kind_of_op(op) == WRITE_OP ? EVENT_SEQUENTIAL : EVENT_ORDER_UNKNOWN;
	if (!sequence)
		return EVENT_ORDER_UNKNOWN;
	return sequence_add(sequence, op, rq->__sector, rq->__data_len / SECTOR_BYTES)
		       ? EVENT_SEQUENTIAL
		       : EVENT_RANDOM;
}

static __always_inline union submitter submitter_of(const struct task_struct *task,
						    const struct bio *bio, __u64 now_ns)
{
	union submitter by = {.word = 0};

	by.owner = owner_of(task, bio, now_ns);
	if (task) {
		by.tid = task->pid;
		/* Kworkers come and go, and any of them may do the same work. */
		by.pid = task->flags & PF_WQ_WORKER ? 0 : task->tgid;
	}
	return by;
}

/*
 * The device's own flush has no bio, and serves all who asked since the one before. It is charged
 * to the last of them. With none, it is what a device that lacks FUA does after such a write.
 */
static __always_inline void note_flush(__u32 index, __u32 flags, struct submission submission)
{
	bool asks = flags & REQ_FLAG(__REQ_PREFLUSH);

	if (!asks && !(flags & REQ_FLAG(__REQ_FUA)))
		return;
	struct ring_state *state = bpf_map_lookup_elem(&ring_states, &index);
	if (state && (asks || !state->flush_asked_ns)) {
		state->flusher = submission.by.word;
		state->flush_asked_ns = asks ? submission.time_ns : 0;
	}
}

static __always_inline struct submission take_flush(__u32 index)
{
	struct ring_state *state = bpf_map_lookup_elem(&ring_states, &index);
	struct submission submission = {0};

	if (state) {
		submission = (struct submission){state->flush_asked_ns, {.word = state->flusher}};
		state->flush_asked_ns = 0;
	}
	return submission;
}

/*
 * There is no note of a request that dm-multipath cloned, or that is issued again. With no
 * scheduler, a process issues its own requests.
 */
static __always_inline struct submission guess_submission(const struct request *rq, __u64 now_ns)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	bool own = !(task->flags & PF_KTHREAD) && !rq->q->elevator;

	return (struct submission){0, submitter_of(own ? task : NULL, rq->bio, now_ns)};
}

static __always_inline void add_submission(struct event *event, __u32 index,
					   const struct request *rq)
{
	struct submission submission;

	if (event->op == FLUSH_OP)
		submission = take_flush(index);
	else if (!take_submission(rq->bio, &submission))
		submission = guess_submission(rq, event->time_ns);
	event->tid = submission.by.tid;
	event->pid = submission.by.pid;
	event->owner = submission.by.owner;
	if (submission.time_ns && submission.time_ns < event->time_ns)
		event->wait = event_pack_wait(event->time_ns - submission.time_ns);
}

static __always_inline int report(const struct request *rq, enum event_kind kind, __u32 bytes,
				  bool failed)
{
	__u32 op = rq->cmd_flags & REQ_OP_MASK;

	/* Passthrough commands, SMART polls among them, are not I/O. */
	if (op == REQ_OP_DRV_IN || op == REQ_OP_DRV_OUT)
		return 0;
	/* A queue with no disk reads as diskseq 0. */
	__u32 ring = ring_of(rq->q->disk->diskseq);
	if (ring >= MAX_RINGS)
		return 0;
	union ring_event out = {.words = {bpf_ktime_get_ns(), number_of(rq) ^ secret}};
	out.event.bytes = bytes;
	out.event.op = kind_of_op(op);
	out.event.kind = kind;
	out.event.failed = failed;
	if (kind == EVENT_ISSUE) {
		out.event.order = order_of(ring, rq, op);
		add_submission(&out.event, ring, rq);
	}
	if (counting)
		count(ring, &out.event, rq->__data_len);
	emit(ring, &out);
	return 0;
}

/*
 * This runs in the submitter, before any wait for a tag, a scheduler or a frozen queue. It runs
 * again for each clone that dm or md makes. Only io.max comes earlier: a bio that it has held back
 * arrives from a kworker.
 */
SEC("tp_btf/block_bio_queue")
int BPF_PROG(on_submit, struct bio *bio)
{
	__u32 ring = ring_of(bio->bi_bdev->bd_disk->diskseq);

	if (ring >= MAX_RINGS)
		return 0;
	struct submission submission = {.time_ns = bpf_ktime_get_ns()};
	submission.by = submitter_of(bpf_get_current_task_btf(), bio, submission.time_ns);
	note_submission(bio, submission);
	note_flush(ring, bio->bi_opf, submission);
	return 0;
}

SEC("tp_btf/block_split")
int BPF_PROG(on_split, struct bio *piece)
{
	if (ring_of(piece->bi_bdev->bd_disk->diskseq) < MAX_RINGS)
		inherit_submission(piece);
	return 0;
}

SEC("tp_btf/block_rq_issue")
int BPF_PROG(on_issue, struct request *rq)
{
	return report(rq, EVENT_ISSUE, rq->__data_len, false);
}

SEC("tp_btf/block_rq_requeue")
int BPF_PROG(on_requeue, struct request *rq)
{
	return report(rq, EVENT_REQUEUE, 0, false);
}

/*
 * `status` is an errno on 5.15 and a blk_status_t later. The length has not been reduced yet.
 *
 * A success of no bytes that still has its bio, and no length left, ends a flush sequence. If the
 * last completion at this address was missed, it must not look like one. A failover differs in
 * having given its bios away. A failed SCSI command differs in its length: it first completes as a
 * success of the bytes that were moved, which may be none, and its error or retry comes after.
 */
SEC("tp_btf/block_rq_complete")
int BPF_PROG(on_complete, struct request *rq, int status, unsigned int bytes)
{
	enum event_kind kind = bytes < rq->__data_len ? EVENT_PARTIAL : EVENT_COMPLETE;

	if (!bytes && !rq->__data_len && !status && (rq->cmd_flags & REQ_OP_MASK) == WRITE_OP &&
	    rq->bio)
		kind = EVENT_FREE;
	return report(rq, kind, bytes, status != 0);
}

/*
 * Never attached: the helper runs it for a request that has been pending for long, to tell a stall
 * from a missed completion. The answer goes through the ring, in order with the request's events.
 */
SEC("raw_tp")
int BPF_PROG(audit, __u32 ring, __u64 request)
{
	const struct request *rq = pointer_of(request ^ secret);
	union ring_event out = {.words = {bpf_ktime_get_ns(), request & ~RING_LAP_BIT(1)}};
	int references = 0;

	out.event.kind = EVENT_FREE;
	bpf_core_read(&references, sizeof(references), &rq->ref);
	/* Disks on one controller share their requests. */
	if (references == 0 || ring_of(BPF_CORE_READ(rq, q, disk, diskseq)) != ring)
		emit(ring, &out);
	return 0;
}

/*
 * Run only when a disk has gone: gives the number of each block device that a process has open.
 * udev, smartctl and the helper open disks only to look, and say so with O_RDONLY | O_NONBLOCK.
 */
SEC("iter/task_file")
int list_openers(struct bpf_iter__task_file *context)
{
	const struct file *file = context->file;

	if (!file || (file->f_inode->i_mode & S_IFMT) != S_IFBLK || file->f_flags & O_PATH ||
	    (file->f_flags & (O_ACCMODE | O_NONBLOCK)) == O_NONBLOCK)
		return 0;
	__u32 device = file->f_inode->i_rdev;
	bpf_seq_write(context->meta->seq, &device, sizeof(device));
	return 0;
}

/*
 * Who submitted each bio, and when, kept until its request is issued. That may be much later and
 * in another thread. The table is fixed and takes no lock: a clash loses one note.
 */
#ifndef BPF_SUBMISSIONS_BPF_H
#define BPF_SUBMISSIONS_BPF_H

#include "bpf/event.h"
#include "bpf/kernel.bpf.h"

#define NOTE_PAIR_BITS 14
#define SECTOR_BITS 9

union submitter {
	struct {
		__u64 tid : EVENT_PID_BITS;
		__u64 pid : EVENT_PID_BITS;
		__u64 owner : EVENT_OWNER_BITS;
	};
	__u64 word;
};

struct submission {
	__u64 time_ns; /* 0 if it is not known */
	union submitter by;
};

/*
 * A bio that is merged into a request leaves its note behind, and two CPUs may write one at once.
 * So a note counts only if its check covers the rest, and the sector at which the bio ends.
 */
struct note {
	__u64 bio, check;
	struct submission submission;
};

struct note_pair {
	struct note notes[2];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which starts each pair on a cache line */
	__uint(max_entries, 1 << NOTE_PAIR_BITS);
	__type(key, __u32);
	__type(value, struct note_pair);
} notes SEC(".maps");

/* It stays the same as pieces are split off the front. */
static __always_inline __u64 end_of(const struct bio *bio)
{
	return bio->bi_iter.bi_sector + (bio->bi_iter.bi_size >> SECTOR_BITS);
}

static __always_inline __u64 check_of(__u64 bio, __u64 end, struct submission submission)
{
	return bio ^ end ^ submission.time_ns ^ submission.by.word;
}

static __always_inline struct note_pair *pair_for(__u64 bio)
{
	__u32 index = bio * GOLDEN_RATIO >> (64 - NOTE_PAIR_BITS);

	return bpf_map_lookup_elem(&notes, &index);
}

/* It takes the place of that address's last note, or else of the older. A used one is the oldest.
 */
static __always_inline void note_submission(const struct bio *bio, struct submission submission)
{
	__u64 number = number_of(bio);
	struct note_pair *pair = pair_for(number);

	if (!pair)
		return;
	struct note *note = pair->notes;
	if (note[0].bio != number &&
	    (note[1].bio == number || note[1].submission.time_ns < note[0].submission.time_ns))
		note++;
	*note = (struct note){number, check_of(number, end_of(bio), submission), submission};
}

/* NULL if there is none. Otherwise `submission` has a copy. */
static __always_inline struct note *find_note(__u64 bio, __u64 end, struct submission *submission)
{
	struct note_pair *pair = pair_for(bio);

	if (!pair)
		return NULL;
	struct note *note = pair->notes;
	if (note->bio != bio)
		note++;
	submission->time_ns = *(volatile __u64 *)&note->submission.time_ns;
	submission->by.word = *(volatile __u64 *)&note->submission.by.word;
	return note->check == check_of(bio, end, *submission) ? note : NULL;
}

static __always_inline bool take_submission(const struct bio *bio, struct submission *submission)
{
	struct note *note = find_note(number_of(bio), end_of(bio), submission);

	if (note)
		note->submission.time_ns = 0;
	return note;
}

/* A piece that is split off has no submission of its own. It is chained to the rest of its bio. */
static __always_inline void inherit_submission(const struct bio *piece)
{
	const struct bio *rest = BPF_CORE_READ(piece, bi_private);
	__u64 end = BPF_CORE_READ(rest, bi_iter.bi_sector) +
		    (BPF_CORE_READ(rest, bi_iter.bi_size) >> SECTOR_BITS);
	struct submission submission;

	if (find_note((__u64)rest - (__u64)pointer_of(0), end, &submission))
		note_submission(piece, submission);
}

#endif

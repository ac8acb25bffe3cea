/* What each kind does to a healthy case, whose two phases are alike. */
#ifndef BENCH_SLOWNESS_CHANGES_H
#define BENCH_SLOWNESS_CHANGES_H

#include "bench/slowness/case.h"

/* The places of the jobs. */
enum { JOB_READS, JOB_WRITES, JOB_OTHER };

/* Starts again on that disk, with reads and sometimes writes. */
void case_on_disk(struct sim_case *drawn, struct draw *draw, struct sim_disk disk);

/* For a kind that has changed the healthy phase. */
void case_carry_on(struct sim_case *drawn);
void case_only_job(struct sim_case *drawn, struct sim_job job);

typedef void change_fn(struct sim_case *drawn, struct draw *draw);

/* sick.c */
change_fn evenly_slow, slow_in_bouts, freezing, freezing_2_s_in_5, slow_tail, slow_flushes,
	hung_flush, slow_with_discards, slow_at_few_iops, failing, sparse_failures,
	flash_said_to_rotate, slow_hard_disk, slow_in_a_closed_loop, slow_as_if_capped,
	slow_parallel_nvme, slow_paced_nvme, slow_and_agent_starved, slow_decay,
	slow_as_the_load_rises, slow_during_a_new_job, slow_but_under_a_millisecond, slow_reads,
	bad_die, lost_write_cache, slow_nvme_flushes;

/* healthy.c */
change_fn unchanged, iops_cap, bytes_cap, bursts_meet_a_cap, credit_runs_out,
	credit_runs_out_unseen, write_cache_runs_out, consumer_cache_fills, flash_turns_random,
	hard_disk_turns_random, writes_turn_random, deeper_queue, mixed_load_saturates, batches,
	backup, more_fsync, fsync_every_write, fstrim, waking, sleeps_between_reads, hiccups,
	regular_pauses, collection_under_saturation, collection_under_paced_writes, wandering,
	agent_starved;

#endif

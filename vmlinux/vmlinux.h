/*
 * The few kernel types that the probes read. Only the names matter: CO-RE looks each field up in
 * the running kernel's BTF. Unless it says otherwise, each exists from Linux 5.15 on.
 */
#ifndef VMLINUX_H
#define VMLINUX_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct gendisk {
	__u64 diskseq;
};

/* Not request.rq_disk, which went in 5.17. */
struct request_queue {
	struct gendisk *disk;
	struct elevator_queue *elevator;
};

struct block_device {
	struct gendisk *bd_disk;
};

struct kernfs_node {
	const char *name;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	__u64 serial_nr;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct blkcg {
	struct cgroup_subsys_state css;
};

struct blkcg_gq {
	struct blkcg *blkcg;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size;
};

struct bio {
	struct block_device *bi_bdev;
	unsigned int bi_opf;
	struct bvec_iter bi_iter;
	void *bi_private;
	struct blkcg_gq *bi_blkg; /* only with CONFIG_BLK_CGROUP */
};

enum req_flag_bits { __REQ_FUA, __REQ_PREFLUSH };

struct request {
	struct request_queue *q;
	unsigned int cmd_flags;
	unsigned int __data_len;
	__u64 __sector;
	struct bio *bio;
	/* A refcount_t before 5.17 and an atomic_t since: one int either way, 0 when it is free. */
	struct {
		int value;
	} ref;
};

/* The number of this one has moved. It is a value of enum req_opf before Linux 6.0. */
enum req_op { REQ_OP_ZONE_APPEND };
enum req_opf___old { REQ_OP_ZONE_APPEND___old };

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	struct task_struct *group_leader;
	char comm[16];
	struct css_set *cgroups; /* only with CONFIG_CGROUPS */
	/* A kernel thread's struct kthread is in the first from Linux 5.17, and before in the
	 * second. */
	void *worker_private;
	int *set_child_tid;
};

struct kthread {
	void *data;
};

struct workqueue_struct {
	char name[24];
};

struct pool_workqueue {
	struct workqueue_struct *wq;
};

struct worker {
	struct pool_workqueue *current_pwq;
};

struct inode {
	unsigned short i_mode;
	__u32 i_rdev;
};

struct file {
	struct inode *f_inode;
	unsigned int f_flags;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct file *file;
};

#pragma clang attribute pop

#define REQ_FLAG(bit) (1U << bpf_core_enum_value(enum req_flag_bits, bit))

/* Flag bits move between versions. These values do not. */
#define REQ_OP_MASK 0xff
#define REQ_OP_DRV_IN 34
#define REQ_OP_DRV_OUT 35
#define PF_WQ_WORKER 0x00000020
#define PF_KTHREAD 0x00200000
#define S_IFMT 0170000
#define S_IFBLK 0060000
#define O_ACCMODE 03
#define O_NONBLOCK 04000
#define O_PATH 010000000

#endif

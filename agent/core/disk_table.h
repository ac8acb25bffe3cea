/* The disks that the agent is watching, shared by all its threads but the tracer. */
#ifndef AGENT_CORE_DISK_TABLE_H
#define AGENT_CORE_DISK_TABLE_H

#include <stdatomic.h>

#include "agent/disk/inventory.h"
#include "agent/learn/history.h"
#include "agent/learn/schedule.h"
#include "agent/processes/processes.h"
#include "agent/slowness/slowness.h"
#include "agent/trace/tracer.h"

/*
 * The outbox is emptied once a second. So a disk of up to this many IOPS is kept whole, and a
 * busier one as an unbroken stretch of each second: its history spans seconds however fast it goes.
 */
#define FLEET_OUTBOX_IOS 8192
#define FLEET_BACKLOG_IOS 8192

struct watched {
	struct disk disk; /* constant but for `paths`, which is the survey's */
	struct monitor *monitor;
	struct history history;
	struct slowness slowness;
	atomic_uint references;

	/* The collector's. */
	struct users users;
	uint64_t lost_reported, next_loss_report;

	/* The survey's. */
	uint64_t completed_when_measured;

	/* The learner's. Others may read the atomic ones. */
	atomic_bool resumed; /* any stored or pinned model has been offered */
	atomic_uint rounds, promotions;
	struct latency_model *model;
	struct schedule schedule;
	int64_t baseline_due_ns;
	uint64_t completed_when_stored;
	bool stored_as_slow;
};

struct fleet {
	const struct helper *helper;
	struct tracer *tracer;
	struct board_file *board;
	struct events *events;
	pthread_mutex_t lock;
	struct watched *disks[MAX_RINGS];
	size_t count;
};

void fleet_init(struct fleet *fleet, const struct helper *helper, struct tracer *tracer,
		struct board_file *board, struct events *events);

/* Only one thread adds and removes. */
struct watched *fleet_add(struct fleet *fleet, const struct disk *disk, struct error *err);
void fleet_remove(struct fleet *fleet, struct watched *watched);

/*
 * The disks as of one moment. Each stays valid, though perhaps removed, until the view is closed.
 */
struct fleet_view {
	struct watched *disks[MAX_RINGS];
	size_t count;
};

void fleet_open_view(struct fleet *fleet, struct fleet_view *view);
void fleet_close_view(struct fleet_view *view);

#endif

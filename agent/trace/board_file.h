/* The agent's side of the board, whose layout is in client/board.h. */
#ifndef AGENT_TRACE_BOARD_FILE_H
#define AGENT_TRACE_BOARD_FILE_H

#include <sys/types.h>

#include "agent/disk/usage.h"
#include "base/error.h"
#include "client/board.h"

/* Zero it to start. */
struct board_file {
	struct board *board;
	int fd;
};

/* While still root: the file is root's, so only this descriptor and mapping can write to it. */
int board_file_open(struct board_file *file, int run_dir, gid_t readers, struct error *err);

/* Readers see `unknown` from then on. */
void board_file_close(struct board_file *file);

bool board_file_has_readers(const struct board_file *file);

/* Before a slot is used, as a write to a hole in a full filesystem would be fatal. */
int board_file_reserve(struct board_file *file, uint32_t slot, struct error *err);

/* For the tracer. It is a copy of a few cache lines. */
void board_file_publish(struct board_file *file, uint32_t slot, const struct board_report *report);

/* Says which slot each traced disk has, and links every device and filesystem above them. */
struct board_entry {
	const char *name;
	uint32_t slot;
	const struct disk_usage *vanished; /* with the slot BOARD_VANISHED; otherwise NULL */
};

int board_file_link(struct board_file *file, const struct board_entry *disks, size_t count,
		    struct error *err);

#endif

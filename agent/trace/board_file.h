/* The agent's side of the board, whose layout is in client/board.h. */
#ifndef AGENT_TRACE_BOARD_FILE_H
#define AGENT_TRACE_BOARD_FILE_H

#include <sys/types.h>

#include "base/error.h"
#include "client/board.h"

/* Zero it to start. */
struct board_file {
	struct board *board;
	int fd;
	atomic_bool has_readers;
};

/* While still root: the file is root's, so only this descriptor and mapping can write to it. */
int board_file_open(struct board_file *file, int run_dir, gid_t readers, struct error *err);

/* Readers see `unknown` from then on. */
void board_file_close(struct board_file *file);

/* Updates `has_readers`, and returns whether the first has just come. */
bool board_file_look_for_readers(struct board_file *file);

/* For the tracer. It is a few stores. */
void board_file_publish(struct board_file *file, uint32_t slot, struct board_verdict verdict,
			int64_t threshold_ns, int64_t now_ns);

/* Says which slot each traced disk has, and links every device and filesystem above them. */
struct board_entry {
	const char *name;
	uint32_t slot;
};

int board_file_link(struct board_file *file, const struct board_entry *disks, size_t count,
		    struct error *err);

#endif

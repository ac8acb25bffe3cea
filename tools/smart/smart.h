/* The subcommands of `blkcast smart`. */
#ifndef TOOLS_SMART_SMART_H
#define TOOLS_SMART_SMART_H

#include "agent/folders.h"
#include "agent/smart/drive_archive.h"
#include "tools/command.h"

int smart_check(int argc, char **argv);
int smart_import(int argc, char **argv);
int smart_export(int argc, char **argv);
int smart_mark(int argc, char **argv);

/* clang-format off */
#define STATE_DIR_OPTION_ROW(state_dir) \
	{"state-dir", "DIR", "where the history is kept (default " DEFAULT_STATE_DIR ")", OPTION_TEXT, &(state_dir)}
/* clang-format on */

struct drive_archive *smart_open_history(const char *state_dir, bool create, struct error *err);

#endif

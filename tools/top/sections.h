/* The parts of `top`'s screen. Each is given its first line and how many it may fill. */
#ifndef TOOLS_TOP_SECTIONS_H
#define TOOLS_TOP_SECTIONS_H

#include "tools/top/text.h"
#include "tools/top/view.h"

/* A heading, and the disks from `first` to before `end`. */
void put_disks(int line, const struct view *view, size_t first, size_t end, size_t chosen);

/* Precision and recall in percent, of a disk or of its rule: "86/92". */
struct cell cell_of_score(json_object *object);

/* Of the chosen disk. */
#define FACT_LINES 4
void put_facts(int line, int lines, const struct view_disk *disk);
int note_lines(const struct view *view, const struct view_disk *disk);
void put_notes(int line, int lines, const struct view *view, const struct view_disk *disk);
int op_lines(const struct view_disk *disk);
void put_ops(int line, int lines, const struct view_disk *disk);
int user_lines(const struct view_disk *disk);
void put_users(int line, int lines, const struct view_disk *disk);

/* Of all the disks. */
int stall_lines(const struct view *view);
void put_stalls(int line, int lines, const struct view *view);

#endif

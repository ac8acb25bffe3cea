/* What is paused or steered, and why, in the words that `status`, `top` and `check` share. */
#ifndef TOOLS_NOTES_H
#define TOOLS_NOTES_H

#include "base/json.h"

struct note {
	char text[384];
};

/* "paused for another 1h 59m: scrub", of an entry of `pauses` or a disk's `pause`. */
struct note note_of_pause(json_object *pause);

/* Whose pause it is: a disk's name, or "the host". */
const char *note_pause_subject(json_object *pause);

/*
 * Of a disk: the note with that number, from 0, on its OSDs, what steers it and what does not, and
 * whether its speed was accepted. Its text is empty after the last.
 */
struct note note_of_disk(json_object *disk, size_t number);

/* "its reads take 1.9ms, and usually take 105us ...". For a disk that has a slowness. */
struct note note_of_slowness(json_object *disk);

#endif

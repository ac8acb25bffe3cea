#include "agent/stall/trace_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/stall/logbook_db.h"

#define BLOCK_BYTES 4096
#define PACKED_ROW_BYTES 32 /* about twice what gzip makes of a row */

struct file {
	const char *name;
	uint64_t bytes;
	double worth;
};

struct listing {
	struct dirent **entries;
	size_t entry_count;
	struct file *traces; /* with room for one more */
	size_t count;
	uint64_t other_bytes;
};

static void list_folder(const struct trace_files *files, struct listing *listing)
{
	*listing = (struct listing){0};
	int count = scandir(state_dir_path(files->dir, "").text, &listing->entries, NULL, NULL);
	listing->entry_count = count < 0 ? 0 : (size_t)count;
	listing->traces = calloc(listing->entry_count + 1, sizeof(*listing->traces));
	for (size_t i = 0; listing->traces && i < listing->entry_count; i++) {
		const char *name = listing->entries[i]->d_name;
		struct stat node;

		if (lstat(state_dir_path(files->dir, name).text, &node) < 0 ||
		    !S_ISREG(node.st_mode))
			continue;
		uint64_t bytes = ((uint64_t)node.st_size / BLOCK_BYTES + 1) * BLOCK_BYTES;
		if (fnmatch("[0-9]*T*Z-*" RECORD_TRACE_SUFFIX, name, 0) == 0)
			listing->traces[listing->count++] = (struct file){
				name, bytes, logbook_trace_worth(files->logbook, name)};
		else if (fnmatch(LOGBOOK_DB_NAME "?*", name, 0) == 0)
			listing->other_bytes += bytes;
	}
}

static void free_listing(struct listing *listing)
{
	for (size_t i = 0; i < listing->entry_count; i++)
		free(listing->entries[i]);
	free(listing->entries);
	free(listing->traces);
}

static int worthiest_first(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	if (a->worth != b->worth)
		return a->worth > b->worth ? -1 : 1;
	return strcmp(b->name, a->name);
}

/*
 * A quarter of the space is left to the database and its journal. Returns whether `newcomer`,
 * which may be NULL, has earned a place.
 */
static bool make_room(const struct trace_files *files, const struct file *newcomer)
{
	uint64_t room = files->space_bytes / 4 * 3;
	struct listing listing;
	size_t kept = 0;
	bool admitted = false;

	list_folder(files, &listing);
	room -= listing.other_bytes < room ? listing.other_bytes : room;
	if (listing.traces && newcomer)
		listing.traces[listing.count++] = *newcomer;
	if (listing.count)
		qsort(listing.traces, listing.count, sizeof(*listing.traces), worthiest_first);
	for (size_t i = 0; i < listing.count; i++) {
		const struct file *file = &listing.traces[i];
		bool stays = kept < TRACE_FILES_MOST && file->bytes <= room;

		kept += stays;
		room -= stays ? file->bytes : 0;
		if (newcomer && file->name == newcomer->name) {
			admitted = stays;
			continue;
		}
		logbook_mark_trace(files->logbook, file->name, stays);
		if (!stays)
			unlink(state_dir_path(files->dir, file->name).text);
	}
	free_listing(&listing);
	return admitted;
}

void trace_files_prune(const struct trace_files *files)
{
	make_room(files, NULL);
}

int trace_files_add(const struct trace_files *files, const struct excerpt *excerpt,
		    struct error *err)
{
	const char *name = excerpt_name(excerpt);
	struct file newcomer = {name, excerpt_count(excerpt) * PACKED_ROW_BYTES + BLOCK_BYTES,
				logbook_trace_worth(files->logbook, name)};
	struct state_path path = state_dir_path(files->dir, name);

	if (isinf(newcomer.worth) || !make_room(files, &newcomer))
		return 0;
	if (excerpt_write(excerpt, path.text, err) < 0)
		return state_dir_fail(files->dir, err);
	chmod(path.text, STALLS_FILE_MODE);
	trace_files_prune(files);
	return 0;
}

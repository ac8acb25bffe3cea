#include "agent/helper/md_flag.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/disk/md.h"

#define RECEIPTS_DRAFT MD_RECEIPTS_SUBDIR ".new"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define MOST_RECORD_BYTES (32 << 10)

/* A link, as that is made in one step. Its name is "UUID,SLOT", and it leads to the disk's hash. */
struct receipt {
	int folder;
	char name[64], disk[24];
};

static void import_record(int state_dir, const char *record, int folder)
{
	char text[MOST_RECORD_BYTES] = "";
	int fd = openat(state_dir, record, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return;
	bool is_read = read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	for (char *rest = text, *row; is_read && (row = strsep(&rest, "\r\n"));) {
		char *disk = strrchr(row, ',');

		if (!disk || row[strspn(row, "0123456789abcdef-,")])
			continue;
		*disk++ = '\0';
		if (symlinkat(disk, folder, row) < 0 && errno != EEXIST)
			return;
	}
}

int md_receipts_prepare(int state_dir, const char *record)
{
	if (faccessat(state_dir, MD_RECEIPTS_SUBDIR, F_OK, 0) == 0)
		return 0;
	if (mkdirat(state_dir, RECEIPTS_DRAFT, 0700) < 0 && errno != EEXIST)
		return -1;
	int folder = openat(state_dir, RECEIPTS_DRAFT, FOLDER_FLAGS);
	if (folder < 0)
		return -1;
	if (record)
		import_record(state_dir, record, folder);
	bool is_made = fsync(folder) == 0 &&
		       renameat(state_dir, RECEIPTS_DRAFT, state_dir, MD_RECEIPTS_SUBDIR) == 0 &&
		       fsync(state_dir) == 0;
	int cause = errno;
	close(folder);
	errno = cause;
	return is_made ? 0 : -1;
}

static int open_receipts(const char *state_dir, struct error *err)
{
	char path[PATH_MAX];
	struct stat status;

	if (!state_dir)
		return fail(err, "the helper has no state directory");
	snprintf(path, sizeof(path), "%s/" MD_RECEIPTS_SUBDIR, state_dir);
	int folder = open(path, FOLDER_FLAGS);
	if (folder < 0)
		return fail(err, "%s: %m; the agent makes it when it starts", path);
	if (fstat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 022))
		return folder;
	close(folder);
	return fail(err, "%s must belong to root, and nobody else may write to it", path);
}

static bool has_receipt(const struct receipt *receipt)
{
	char disk[sizeof(receipt->disk)] = "";

	return readlinkat(receipt->folder, receipt->name, disk, sizeof(disk) - 1) > 0 &&
	       strcmp(disk, receipt->disk) == 0;
}

static void drop_receipt(const struct receipt *receipt)
{
	if (unlinkat(receipt->folder, receipt->name, 0) == 0)
		fsync(receipt->folder);
}

static const struct md_member *read_member(const struct helper_request *request,
					   struct md_array *array, struct error *err)
{
	if (!md_read(request->name, array)) {
		error_format(err, "%.40s is not a running RAID1 array", request->name);
		return NULL;
	}
	for (size_t i = 0; i < array->count; i++)
		if (strcmp(array->members[i].name, request->member) == 0)
			return &array->members[i];
	error_format(err, "%.40s is not a member of %s", request->member, array->name);
	return NULL;
}

static int check_may_set(const struct helper_request *request, struct error *err)
{
	struct md_array array;
	const struct md_member *member = read_member(request, &array, err);
	const char *refusal = member ? md_refusal(&array, member) : NULL;

	return refusal ? fail(err, "%s", refusal) : member ? 0 : -1;
}

static int write_state(int state, const char *word, struct error *err)
{
	return write(state, word, strlen(word)) < 0 ? fail(err, "md refused it: %m") : 0;
}

static int set_flag(const struct helper_request *request, int state, const struct receipt *receipt,
		    struct error *err)
{
	int result;

	if (check_may_set(request, err) < 0)
		return -1;
	drop_receipt(receipt);
	if (symlinkat(receipt->disk, receipt->folder, receipt->name) < 0 ||
	    fsync(receipt->folder) < 0)
		result = fail(err, "cannot write to " MD_RECEIPTS_SUBDIR ": %m");
	else /* That may have taken long. */
		result = check_may_set(request, err) < 0 ? -1
							 : write_state(state, "writemostly", err);
	if (result < 0)
		drop_receipt(receipt);
	return result;
}

static int clear_flag(int state, const struct receipt *receipt, struct error *err)
{
	if (!has_receipt(receipt))
		return fail(err, "blkcast did not set that flag, so it is yours to clear");
	if (write_state(state, "-writemostly", err) < 0)
		return -1;
	drop_receipt(receipt);
	return 0;
}

static int do_locked(const char *state_dir, const struct helper_request *request, int state,
		     struct receipt receipt, struct error *err)
{
	int result = 0;

	receipt.folder = open_receipts(state_dir, err);
	if (receipt.folder < 0)
		return -1;
	if (request->job == JOB_MD_SET)
		result = set_flag(request, state, &receipt, err);
	else if (request->job == JOB_MD_CLEAR)
		result = clear_flag(state, &receipt, err);
	else
		drop_receipt(&receipt);
	close(receipt.folder);
	return result;
}

int md_flag(const char *state_dir, const struct helper_request *request, struct error *err)
{
	struct md_array array;
	const struct md_member *member = read_member(request, &array, err);
	struct receipt receipt;
	char path[128];

	if (!member)
		return -1;
	snprintf(path, sizeof(path), "/sys/block/%s/md/dev-%s/state", array.name, member->name);
	int state = open(path, O_WRONLY | O_CLOEXEC);
	if (state < 0)
		return fail(err, "%s: %m", path);
	/* md_read shows the member as `changing` meanwhile. */
	fcntl(state, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
	snprintf(receipt.name, sizeof(receipt.name), "%s,%" PRIu64, array.uuid, member->slot);
	snprintf(receipt.disk, sizeof(receipt.disk), "%" PRIu64, md_disk_hash(member));
	int result = do_locked(state_dir, request, state, receipt, err);
	close(state);
	return result;
}

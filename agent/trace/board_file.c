#include "agent/trace/board_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/disk/stack.h"
#include "base/log.h"

#define MAX_LINKS (BOARD_LINKS * 3 / 4)

static int open_own_file(int run_dir)
{
	struct stat old;

	/* Whoever else made it could still write to it. */
	if (fstatat(run_dir, BOARD_NAME, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (!S_ISREG(old.st_mode) || old.st_uid != geteuid() || old.st_nlink != 1))
		unlinkat(run_dir, BOARD_NAME, 0);
	return openat(run_dir, BOARD_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static int grow(int fd)
{
	struct stat file;

	if (fstat(fd, &file) < 0)
		return -1;
	return file.st_size < (off_t)sizeof(struct board) ? ftruncate(fd, sizeof(struct board)) : 0;
}

/* Leaves the generation odd. It may be so already, if the last agent was killed at this point. */
static void begin_relinking(struct board *board)
{
	board->generation |= 1;
}

int board_file_open(struct board_file *file, int run_dir, gid_t readers, struct error *err)
{
	int fd = open_own_file(run_dir);
	void *board = MAP_FAILED;
	struct statfs home;

	if (fd >= 0 && fchown(fd, (uid_t)-1, readers) == 0 && fchmod(fd, 0640) == 0 &&
	    grow(fd) == 0 && !(errno = posix_fallocate(fd, 0, offsetof(struct board, slots))))
		board = mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (board == MAP_FAILED) {
		error_format(err, "cannot make the " BOARD_NAME " in the run directory: %m");
		if (fd >= 0)
			close(fd);
		return -1;
	}
	if (fstatfs(fd, &home) == 0 && home.f_type != TMPFS_MAGIC && home.f_type != RAMFS_MAGIC)
		log_line(
			"the run directory is not in memory, so a stall of its disk can hold up verdicts");
	file->board = board;
	file->fd = fd;
	begin_relinking(file->board);
	file->board->counters_id = 0;
	file->board->format = BOARD_FORMAT;
	return 0;
}

void board_file_close(struct board_file *file)
{
	if (!file->board)
		return;
	file->board->heartbeat_ns = 0;
	munmap(file->board, sizeof(struct board));
	close(file->fd);
}

bool board_file_has_readers(const struct board_file *file)
{
	struct flock lock = {.l_type = F_WRLCK};

	return fcntl(file->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int board_file_reserve(struct board_file *file, uint32_t slot, struct error *err)
{
	errno = posix_fallocate(file->fd, (char *)&file->board->slots[slot] - (char *)file->board,
				sizeof(struct board_slot));
	return errno ? fail(err, "no room for it on the " BOARD_NAME " in the run directory: %m")
		     : 0;
}

void board_file_publish(struct board_file *file, uint32_t slot, const struct board_report *report)
{
	struct board *board = file->board;
	int64_t beat_ns = atomic_load_explicit(&board->heartbeat_ns, memory_order_relaxed);

	board_put_report(&board->slots[slot], report);
	/* Seldom, since every lookup reads this cache line. */
	if (llabs(report->time_ns - beat_ns) > BOARD_HEARTBEAT_NS / 4)
		atomic_store_explicit(&board->heartbeat_ns, report->time_ns, memory_order_release);
}

struct linker {
	const struct board_entry *disks;
	size_t disk_count;
	uint32_t device;       /* the one in hand */
	bool traced, untraced; /* whether such disks were found beneath it */
	size_t count;
	uint64_t links[BOARD_LINKS];
};

static void add_link(struct linker *linker, uint32_t slot)
{
	uint64_t link = (uint64_t)linker->device << 32 | slot;
	uint32_t at = board_first_link(linker->device);

	while (linker->links[at] && linker->links[at] != link)
		at = (at + 1) % BOARD_LINKS;
	if (!linker->links[at] && linker->count++ < MAX_LINKS)
		linker->links[at] = link;
}

static void link_leaf(void *context, const char *name)
{
	struct linker *linker = context;

	for (size_t i = 0; i < linker->disk_count; i++) {
		if (usage_is_part_of(name, linker->disks[i].name)) {
			add_link(linker, linker->disks[i].slot);
			linker->traced = true;
			return;
		}
	}
	linker->untraced = true;
}

static void link_leaves(void *context, const char *name)
{
	stack_each_leaf_of(name, STACK_GONE_TOO | STACK_SERVING, link_leaf, context);
}

/* Storage that is only partly traced must not pass for fast. */
static void finish_device(struct linker *linker)
{
	if (linker->traced && linker->untraced)
		add_link(linker, BOARD_UNTRACED);
	linker->traced = linker->untraced = false;
}

/* Any other filesystem has the number of its block device. */
static void link_btrfs(void *context, const struct mount *mount)
{
	struct linker *linker = context;

	if (major(mount->device) != 0)
		return;
	linker->device = board_device(mount->device);
	stack_each_device_of(mount, link_leaves, linker);
	finish_device(linker);
}

/* Its files keep their numbers, and their readers must go elsewhere. */
static void link_vanished(struct linker *linker, const struct disk_usage *usage)
{
	for (size_t i = 0; usage && i < usage->number_count; i++) {
		linker->device = board_device(usage->numbers[i]);
		if (!stack_name_of(usage->numbers[i]).length)
			add_link(linker, BOARD_VANISHED);
	}
}

static int gather_links(struct linker *linker, struct error *err)
{
	glob_t all = sysfs_glob("/sys/dev/block/*");

	for (size_t i = 0; i < all.gl_pathc; i++) {
		dev_t device = stack_parse_device(basename(all.gl_pathv[i]));

		linker->device = board_device(device);
		link_leaves(linker, stack_name_of(device).text);
		finish_device(linker);
	}
	globfree(&all);
	for (size_t i = 0; i < linker->disk_count; i++)
		link_vanished(linker, linker->disks[i].vanished);
	if (stack_each_mount(link_btrfs, linker, err) < 0)
		return -1;
	return linker->count > MAX_LINKS
		       ? fail(err, "over the limit of %d links from devices to disks", MAX_LINKS)
		       : 0;
}

int board_file_link(struct board_file *file, const struct board_entry *disks, size_t count,
		    struct error *err)
{
	struct linker *linker = calloc(1, sizeof(*linker));
	struct board *board = file->board;

	if (!linker) {
		begin_relinking(board);
		return fail_no_memory(err);
	}
	linker->disks = disks;
	linker->disk_count = count;
	int result = gather_links(linker, err);
	for (size_t i = 0; i < BOARD_LINKS; i++) {
		if (board->links[i] != linker->links[i]) {
			begin_relinking(board);
			board->links[i] = linker->links[i];
		}
	}
	if (board->generation % 2)
		board->generation++;
	free(linker);
	return result;
}

#include "bench/emussd/drive.h"

#define FUSE_USE_VERSION 34

#include <errno.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bench/emussd/control.h"

#define FILE_INODE 2
#define MAX_HELD 1024 /* the kernel is told to send no more at once */
#define CACHE_SECONDS 1e6

/* The data is stored at once, and only the answer waits, so one thread serves any queue depth. */
struct held {
	fuse_req_t request;
	int64_t due_ns;
	const char *read_from; /* NULL for a write */
	size_t bytes;	       /* 0 for a flush or a discard */
	int error;
};

struct drive {
	const struct drive_settings *settings;
	char *data;
	struct timing timing;
	struct held held[MAX_HELD];
	size_t held_count;
};

static volatile sig_atomic_t sick;

static void on_signal(int number)
{
	sick = number == SIGUSR1;
}

static void answer(const struct held *held)
{
	if (held->error || !held->bytes)
		fuse_reply_err(held->request, held->error);
	else if (held->read_from)
		fuse_reply_buf(held->request, held->read_from, held->bytes);
	else
		fuse_reply_write(held->request, held->bytes);
}

static void hold(struct drive *drive, struct held held, int64_t now_ns)
{
	if (held.due_ns > now_ns && drive->held_count < MAX_HELD)
		drive->held[drive->held_count++] = held;
	else
		answer(&held);
}

static void answer_in_time(struct drive *drive, off_t offset, struct held held)
{
	struct timed_io io = {(uint64_t)offset, held.bytes, !held.read_from, sick};
	int64_t now_ns = clock_now_ns();

	held.due_ns = timing_due_ns(&drive->timing, io, now_ns);
	held.error = timing_fails(&drive->timing, io.sick, now_ns) ? EIO : 0;
	hold(drive, held, now_ns);
}

/* Returns when the next is due, or INT64_MAX. */
static int64_t answer_due(struct drive *drive)
{
	int64_t now_ns = clock_now_ns(), next_ns = INT64_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < drive->held_count; i++) {
		const struct held *held = &drive->held[i];

		if (held->due_ns <= now_ns) {
			answer(held);
			continue;
		}
		next_ns = held->due_ns < next_ns ? held->due_ns : next_ns;
		drive->held[kept++] = *held;
	}
	drive->held_count = kept;
	return next_ns;
}

static struct stat attributes(fuse_req_t request, fuse_ino_t inode)
{
	const struct drive *drive = fuse_req_userdata(request);
	bool file = inode == FILE_INODE;

	return (struct stat){.st_ino = inode,
			     .st_nlink = 1,
			     .st_mode = file ? S_IFREG | 0600 : S_IFDIR | 0700,
			     .st_size = file ? (off_t)drive->settings->bytes : 0};
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
	connection->max_background = connection->congestion_threshold = MAX_HELD;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	fuse_reply_entry(request,
			 &(struct fuse_entry_param){.ino = FILE_INODE,
						    .attr = attributes(request, FILE_INODE),
						    .attr_timeout = CACHE_SECONDS,
						    .entry_timeout = CACHE_SECONDS});
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	struct stat reply = attributes(request, inode);

	fuse_reply_attr(request, &reply, CACHE_SECONDS);
}

/*
 * ENOSYS tells the kernel to open and release files without asking. The last close also ends the
 * connection, and would abort a release that was just being read, which libfuse reports as an
 * error.
 */
static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	fuse_reply_err(request, ENOSYS);
}

/* NULL, having refused the request, if the range is not inside the drive. */
static char *locate(fuse_req_t request, off_t offset, size_t bytes)
{
	const struct drive *drive = fuse_req_userdata(request);

	if (offset >= 0 && (uint64_t)offset + bytes <= drive->settings->bytes)
		return drive->data + offset;
	fuse_reply_err(request, EINVAL);
	return NULL;
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t bytes, off_t offset,
		    struct fuse_file_info *file)
{
	const char *from = locate(request, offset, bytes);

	if (from)
		answer_in_time(fuse_req_userdata(request), offset,
			       (struct held){request, 0, from, bytes});
}

static void on_write(fuse_req_t request, fuse_ino_t inode, const char *data, size_t bytes,
		     off_t offset, struct fuse_file_info *file)
{
	char *to = locate(request, offset, bytes);

	if (!to)
		return;
	memcpy(to, data, bytes);
	answer_in_time(fuse_req_userdata(request), offset, (struct held){request, 0, NULL, bytes});
}

/* ENOSYS tells the kernel not to ask again. */
static void on_fsync(fuse_req_t request, fuse_ino_t inode, int data_only,
		     struct fuse_file_info *file)
{
	struct drive *drive = fuse_req_userdata(request);
	const struct timing_settings *settings = &drive->settings->timing;
	bool can_wait = settings->flush_ns || settings->sick_flush_ns || drive->settings->control;
	int64_t now_ns = clock_now_ns(), due_ns = timing_flush_due_ns(&drive->timing, sick, now_ns);

	hold(drive, (struct held){request, due_ns, .error = can_wait ? 0 : ENOSYS}, now_ns);
}

/* A loop device turns a discard, or a request for zeroes, into this. Whole pages are given back. */
static void on_fallocate(fuse_req_t request, fuse_ino_t inode, int mode, off_t offset, off_t length,
			 struct fuse_file_info *file)
{
	struct drive *drive = fuse_req_userdata(request);
	off_t page = sysconf(_SC_PAGESIZE), head = (page - offset % page) % page;
	char *start = locate(request, offset, (size_t)length);

	if (!start)
		return;
	int64_t now_ns = clock_now_ns();
	int64_t due_ns = timing_discard_due_ns(&drive->timing, (uint64_t)length, now_ns);
	head = head < length ? head : length;
	off_t whole = (length - head) / page * page;
	memset(start, 0, (size_t)head);
	madvise(start + head, (size_t)whole, MADV_DONTNEED);
	memset(start + head + whole, 0, (size_t)(length - head - whole));
	hold(drive, (struct held){request, due_ns}, now_ns);
}

static void obey(struct drive *drive, FILE *control)
{
	struct fault fault;
	struct error err;
	char line[256];

	while (fgets(line, sizeof(line), control)) {
		if (control_parse(line, &fault, &err) < 0) {
			log_line("%s", err.text);
			continue;
		}
		int64_t delay_ns = timing_start_fault(&drive->timing, fault, clock_now_ns());
		for (size_t i = 0; i < drive->held_count; i++)
			drive->held[i].due_ns += delay_ns;
	}
	clearerr(control);
}

static void serve(struct drive *drive, struct fuse_session *session)
{
	FILE *control = drive->settings->control;
	struct pollfd polled[] = {{fuse_session_fd(session), POLLIN, 0},
				  {control ? fileno(control) : -1, POLLIN, 0}};
	struct fuse_buf buffer = {0};

	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGUSR1);
	sigaddset(&both, SIGUSR2);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
	sigprocmask(SIG_UNBLOCK, &both, NULL);
	prctl(PR_SET_TIMERSLACK, 1);
	while (!fuse_session_exited(session)) {
		int64_t next_ns = answer_due(drive);
		struct timespec timeout = clock_timespec(next_ns - clock_now_ns());

		if (next_ns != INT64_MAX || control) {
			if (ppoll(polled, 2, next_ns == INT64_MAX ? NULL : &timeout, NULL) <= 0)
				continue;
			if (polled[1].revents)
				obey(drive, control);
			if (!polled[0].revents)
				continue;
		}
		int size = fuse_session_receive_buf(session, &buffer);
		if (size > 0)
			fuse_session_process_buf(session, &buffer);
		else if (size != -EINTR)
			break;
	}
	free(buffer.mem);
}

int drive_serve(const struct drive_settings *settings, const char *folder, int ready)
{
	static const struct fuse_lowlevel_ops operations = {
		.init = on_init,
		.lookup = on_lookup,
		.getattr = on_getattr,
		.open = on_open,
		.read = on_read,
		.write = on_write,
		.fsync = on_fsync,
		.fallocate = on_fallocate,
	};
	struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){"blkcast-emussd"});
	struct drive drive = {.settings = settings};

	drive.data = mmap(NULL, settings->bytes, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (drive.data == MAP_FAILED) {
		log_line("cannot reserve the drive's memory: %m");
		return EXIT_FAILURE;
	}
	timing_init(&drive.timing, &settings->timing, clock_now_ns());
	struct fuse_session *session =
		fuse_session_new(&arguments, &operations, sizeof(operations), &drive);
	if (!session || fuse_session_mount(session, folder) != 0 || write(ready, "", 1) != 1)
		return EXIT_FAILURE;
	close(ready);
	serve(&drive, session);
	return EXIT_SUCCESS;
}

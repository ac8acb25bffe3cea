#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "tests/support/support.h"

TestSuite(output, .init = enter_scratch, .fini = leave_scratch);

static void assert_holds(const char *path, const char *expected)
{
	size_t size;
	char *text = read_file(path, &size);

	cr_assert_str_eq(text, expected);
	free(text);
}

static struct output *begin(const char *path, const char *text)
{
	struct error err;
	struct output *out = output_open(path, OUTPUT_BY_NAME, &err);

	cr_assert_not_null(out, "%s", err.text);
	assert_ok(output_write(out, text, strlen(text), &err));
	return out;
}

Test(output, the_name_shows_the_old_file_until_commit)
{
	struct error err;

	write_text("f", "old");
	output_discard(begin("f", "dropped"));
	struct output *out = begin("f", "new");
	assert_holds("f", "old");
	assert_ok(output_commit(out, &err));
	assert_holds("f", "new");
	cr_assert_eq(count_files(), 1);
}

Test(output, a_failed_write_leaves_the_old_file_alone)
{
	struct rlimit before;
	struct error err;

	write_text("f", "old");
	struct output *out = begin("f", "too long for the limit");
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
	int result = output_commit(out, &err);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_fails(result < 0, "f: cannot write: File too large");
	assert_holds("f", "old");
	cr_assert_eq(count_files(), 1);
}

Test(output, links_devices_and_private_modes_survive)
{
	struct stat status;
	struct error err;

	write_text("f", "old");
	cr_assert(chmod("f", 0600) == 0 && symlink("f", "link") == 0 && mkfifo("pipe", 0600) == 0);
	assert_ok(output_commit(begin("link", "new"), &err));
	assert_holds("f", "new");
	cr_assert(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
	cr_assert(stat("f", &status) == 0 && (status.st_mode & 0777) == 0600);

	int reader = open("pipe", O_RDWR);
	char piped[8] = "";
	assert_ok(output_commit(begin("pipe", "new"), &err));
	cr_assert(stat("pipe", &status) == 0 && S_ISFIFO(status.st_mode));
	cr_assert_eq(read(reader, piped, sizeof(piped)), 3);
	close(reader);
	assert_fails(output_check("absent/f", &err) < 0, "absent/f: cannot write: No such file");
}

Test(output, the_usual_tools_unpack_what_it_packs)
{
	struct error err;

	assert_ok(output_commit(begin("f.gz", "1"), &err));
	assert_ok(output_commit(begin("f.xz", "2"), &err));
	assert_ok(output_commit(begin("f.zst", "3"), &err));
	run((char *[]){"sh", "-ec", "{ gzip -dc f.gz; xz -dc f.xz; zstd -qdc f.zst; } >all", NULL});
	assert_holds("all", "123");
}

/* What the static program does differently, so that it needs no file of the host's C library. */
#include <curses.h>
#include <libgen.h>
#include <limits.h>
#include <nss.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__wrap___libc_dlopen_mode(const char *name, int mode);
SCREEN *__wrap_newterm(const char *type, FILE *out, FILE *in);
SCREEN *__real_newterm(const char *type, FILE *out, FILE *in);

/* These services are built into glibc. The others are modules, made for the host's own glibc. */
__attribute__((constructor)) static void choose_name_services(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("services", "files");
	__nss_configure_lookup("hosts", "files dns");
}

/* glibc also loads character sets and IDN this way, and does without those that it cannot. */
void *__wrap___libc_dlopen_mode(const char *name, int mode)
{
	return NULL;
}

/* If the host does not describe the terminal, the descriptions that came in the tarball may. */
SCREEN *__wrap_newterm(const char *type, FILE *out, FILE *in)
{
	char program[PATH_MAX], folder[PATH_MAX];
	SCREEN *screen = __real_newterm(type, out, in);

	if (screen || !realpath("/proc/self/exe", program))
		return screen;
	snprintf(folder, sizeof(folder), "%s/../share/blkcast/terminfo", dirname(program));
	setenv("TERMINFO", folder, 1);
	return __real_newterm(type, out, in);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include "agent/trace/renewable.h"

#include <sys/mman.h>
#include <unistd.h>

bool renewable_init(struct renewable *renewable, size_t bytes)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), half = (bytes + page - 1) / page * page;
	void *halves = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (halves == MAP_FAILED)
		halves = NULL;
	*renewable = (struct renewable){halves, halves, half, NULL};
	return halves;
}

void renewable_free(struct renewable *renewable)
{
	if (renewable->halves)
		munmap(renewable->halves, 2 * renewable->half_bytes);
}

bool renewable_renew(struct renewable *renewable)
{
	char *used = renewable->memory;

	if (renewable->used)
		return false;
	renewable->memory =
		used == renewable->halves ? used + renewable->half_bytes : renewable->halves;
	renewable->used = used;
	return true;
}

void renewable_sweep(struct renewable *renewable)
{
	void *used = renewable->used;

	if (!used)
		return;
	madvise(used, renewable->half_bytes, MADV_DONTNEED);
	renewable->used = NULL;
}

/*
 * Debian's libmicrohttpd starts and ends GnuTLS with the program, and otherwise calls it only to
 * serve HTTPS. These let its static library be linked without GnuTLS and all that it loads.
 */
#include <stddef.h>

void *(*gnutls_malloc)(size_t size); /* a variable, which the linker cannot leave undefined */

int gnutls_global_init(void);
void gnutls_global_deinit(void);

int gnutls_global_init(void)
{
	return 0;
}

void gnutls_global_deinit(void)
{
}

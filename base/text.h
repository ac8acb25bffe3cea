/* Makes outside text, such as a path or a command name, safe to show. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stddef.h>

/* Copies as many whole characters as fit, with '?' for each byte that is a control or not UTF-8. */
void text_copy_printable(char *to, size_t size, const char *from);

#endif

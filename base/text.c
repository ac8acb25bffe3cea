#include "base/text.h"

#include <stdint.h>
#include <string.h>

/* The length of the character that starts there; 0 if it is a control, or is not UTF-8. */
static size_t printable_bytes(const unsigned char *text)
{
	static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
	size_t bytes = *text >= 0xf8   ? 0
		       : *text >= 0xf0 ? 4
		       : *text >= 0xe0 ? 3
		       : *text >= 0xc0 ? 2
				       : 0;
	uint32_t code = *text & (0x7fU >> bytes);

	if (!bytes)
		return *text >= ' ' && *text <= '~';
	for (size_t i = 1; i < bytes; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3fU);
	}
	return code < least[bytes] || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0 : bytes;
}

void text_copy_printable(char *to, size_t size, const char *from)
{
	size_t at = 0;

	while (from[at]) {
		size_t bytes = printable_bytes((const unsigned char *)from + at);
		const char *character = bytes ? from + at : "?";

		bytes += !bytes;
		if (at + bytes >= size)
			break;
		memcpy(to + at, character, bytes);
		at += bytes;
	}
	to[at] = '\0';
}

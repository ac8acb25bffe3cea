#include "model/trace/encoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "model/trace/spelling.h"

#define CHUNK_BYTES 65536

/* With its comma. It is several times quicker than printf, on which `record` would spend most. */
static char *put_number(char *to, uint64_t number)
{
	char digits[20], *first = digits + sizeof(digits);

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	to = mempcpy(to, first, (size_t)(digits + sizeof(digits) - first));
	*to++ = ',';
	return to;
}

static char *put_word(char *to, const char *word)
{
	to = stpcpy(to, word);
	*to++ = ',';
	return to;
}

/* Quoted if any separator is in it, and marked as text if a spreadsheet might compute it. */
static char *put_text(char *to, const char *text)
{
	bool quoted = strpbrk(text, "\",;| ");

	if (quoted)
		*to++ = '"';
	if (*text && strchr(TRACE_FORMULA_STARTS, *text))
		*to++ = TRACE_TEXT_MARK;
	for (; *text; text++) {
		if (*text == '"')
			*to++ = '"';
		*to++ = *text;
	}
	if (quoted)
		*to++ = '"';
	*to++ = ',';
	return to;
}

static char *put_space(char *to, uint16_t space)
{
	if (space == IO_SPACE_UNKNOWN)
		return put_word(to, "");
	*to++ = (char)('0' + space / IO_SPACE_FULL);
	char *end = put_number(to, IO_SPACE_FULL + (uint64_t)space % IO_SPACE_FULL);
	*to = '.'; /* in place of the 1 that kept the leading zeros */
	return end;
}

static char *put_owner(struct trace_encoder *encoder, char *to, uint32_t number, int64_t now_ns)
{
	struct recent_owner *recent = &encoder->recent[number % COUNT_OF(encoder->recent)];

	if (!number || !encoder->owners.find)
		return stpcpy(to, ",,,,");
	if (recent->number == number && now_ns < recent->next_in_full_ns)
		return stpcpy(put_number(stpcpy(to, recent->cell), number), ",,");
	struct owner owner = encoder->owners.find(encoder->owners.context, number);
	if (owner.kind == OWNER_UNKNOWN)
		return stpcpy(to, ",,,,");
	recent->number = number;
	recent->next_in_full_ns = now_ns + NS_PER_S;
	*put_text(recent->cell, owner.name) = '\0';
	to = put_number(stpcpy(to, recent->cell), number);
	return put_text(put_word(to, owner_kind_name(owner.kind)), owner.cgroup);
}

size_t trace_encode(struct trace_encoder *encoder, const struct io *io,
		    char row[TRACE_MAX_ROW_BYTES])
{
	int64_t issue_ns =
		io->issue_ns > encoder->origin_ns ? io->issue_ns - encoder->origin_ns : 0;
	char *to = put_number(row, (uint64_t)issue_ns);

	to = put_number(to, (uint64_t)io->latency_ns);
	to = put_word(to, trace_op_letters[io->op]);
	to = put_number(to, io->bytes);
	to = put_number(to, io->tid);
	to = put_space(to, io->space);
	to = put_word(to, trace_outcomes[io->outcome]);
	to = put_number(to, io->lost);
	to = put_number(to, io->wait_us);
	to = put_number(to, io->pid);
	to = put_owner(encoder, to, io->owner, issue_ns);
	if (encoder->wall_ns > 0 && issue_ns >= encoder->next_time_ns) {
		int64_t wall_ns = encoder->wall_ns + issue_ns;

		to += sprintf(to, "%" PRId64 ".%06" PRId64, wall_ns / NS_PER_S,
			      wall_ns % NS_PER_S / NS_PER_US);
		encoder->next_time_ns = issue_ns + NS_PER_S;
	}
	*to++ = ',';
	if (io->order != IO_ORDER_UNKNOWN)
		*to++ = io->order == IO_SEQUENTIAL ? '1' : '0';
	*to++ = '\n';
	return (size_t)(to - row);
}

int trace_write(struct output *output, struct trace trace, struct trace_encoder *encoder,
		struct error *err)
{
	char text[CHUNK_BYTES + TRACE_MAX_ROW_BYTES] = TRACE_HEADER;
	size_t length = strlen(TRACE_HEADER);

	for (size_t i = 0; i < trace.count; i++) {
		if (length >= CHUNK_BYTES) {
			if (output_write(output, text, length, err) < 0)
				return -1;
			length = 0;
		}
		length += trace_encode(encoder, &trace.ios[i], text + length);
	}
	return output_write(output, text, length, err);
}

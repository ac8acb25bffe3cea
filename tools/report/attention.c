#include "tools/report/attention.h"

#include <stdarg.h>

void attention_add(struct attention *attention, enum urgency urgency, const char *state,
		   const char *who, const char *format, ...)
{
	size_t at = attention->count < ATTENTION_LISTED ? attention->count : ATTENTION_LISTED;
	struct concern *listed = attention->listed;
	va_list args;

	attention->count++;
	for (; at && listed[at - 1].urgency < urgency; at--)
		listed[at] = listed[at - 1];
	listed[at].urgency = urgency;
	snprintf(listed[at].state, sizeof(listed[at].state), "%s", state);
	snprintf(listed[at].who, sizeof(listed[at].who), "%s", who);
	va_start(args, format);
	vsnprintf(listed[at].text, sizeof(listed[at].text), format, args);
	va_end(args);
}

void attention_put(FILE *page, const struct attention *attention)
{
	static const char *const cells[] = {"td", "td class=\"warning\"", "td class=\"failing\""};

	page_element(page, "h2", "Needs attention");
	fputs("<table class=\"cards\"><tr><th>State<th>Disk or drive<th>Why</tr>\n", page);
	for (size_t i = 0; i < attention->count && i < ATTENTION_LISTED; i++) {
		const struct concern *concern = &attention->listed[i];

		fputs("<tr>", page);
		page_element(page, cells[concern->urgency], "%s", concern->state);
		fputs("<td>", page);
		page_element(page, "strong", "%s", concern->who);
		fputs("</td>", page);
		page_element(page, "td", "%s", concern->text);
		fputs("</tr>\n", page);
	}
	fputs("</table>\n", page);
	if (attention->count > ATTENTION_LISTED)
		page_element(page, "p", "There are %zu more, which are in the sections below.",
			     attention->count - ATTENTION_LISTED);
}

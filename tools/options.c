#include "tools/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"

#define MAX_ROWS 32
#define FIRST_CODE 256 /* for getopt: above every letter */
#define HELP_COLUMN 25

int options_complain(const struct usage_text *usage, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_sanitise(text);
	fprintf(stderr, "%s: %s\nusage: %s %s\nTry `%s --help`.\n", usage->command, text,
		usage->command, usage->synopsis, usage->command);
	return EXIT_USAGE;
}

static void print_row(const struct option_row *row)
{
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("  ");

	column += printf("--%s %s", row->name, row->argument ? row->argument : "");
	for (const char *line = row->help; *line; column = 0) {
		int length = (int)strcspn(line, "\n");

		printf("%*s%.*s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length,
		       line);
		line += length + (line[length] != '\0');
	}
}

static int print_help(const struct usage_text *usage, const struct option_row *table)
{
	printf("usage: %s %s\n\n%s\n\noptions:\n", usage->command, usage->synopsis, usage->about);
	for (; table->name; table++)
		print_row(table);
	print_row(&(struct option_row){.name = "help", .help = "show this text", .letter = 'h'});
	return EXIT_SUCCESS;
}

static bool append(struct text_list *list, char *text)
{
	if (list->count == OPTIONS_MAX_LIST)
		return false;
	list->items[list->count++] = text;
	return true;
}

static bool in_range(const struct option_row *row, uint64_t value)
{
	return value >= row->min && (!row->max || value <= row->max);
}

static int store(const struct option_row *row, char *text, struct error *err)
{
	uint64_t *number = row->value;
	int64_t *ns = row->value;
	double *share = row->value;

	switch (row->kind) {
	case OPTION_FLAG:
		*(bool *)row->value = true;
		return 0;
	case OPTION_TEXT:
		*(const char **)row->value = text;
		return *text ? 0 : fail(err, "something");
	case OPTION_LIST:
		return append(row->value, text)
			       ? 0
			       : fail(err, "it at most %d times", OPTIONS_MAX_LIST);
	case OPTION_COUNT:
		if (parse_count(text, UINT64_MAX, number) && in_range(row, *number))
			return 0;
		return row->max ? fail(err, "a whole number from %" PRIu64 " to %" PRIu64, row->min,
				       row->max)
				: fail(err, "a whole number");
	case OPTION_SIZE:
		if (parse_size(text, number) && in_range(row, *number))
			return 0;
		return fail(err,
			    "a size such as 64k or 4MiB, from %" PRIu64 " to %" PRIu64 " bytes",
			    row->min, row->max);
	case OPTION_DURATION:
		if (!parse_duration(text, ns))
			return fail(err, "a time with its unit, such as 100us, 20ms or 30s");
		if (in_range(row, (uint64_t)*ns))
			return 0;
		return (uint64_t)*ns < row->min
			       ? fail(err, "at least %s", format_duration((int64_t)row->min).text)
			       : fail(err, "at most %s", format_duration((int64_t)row->max).text);
	case OPTION_SHARE:
		return parse_number(text, share) && *share <= 1
			       ? 0
			       : fail(err, "a share from 0 to 1, such as 0.6");
	}
	return 0;
}

static const struct option_row *row_for(const struct option_row *table, int code)
{
	if (code >= FIRST_CODE)
		return &table[code - FIRST_CODE];
	while (table->name && table->letter != code)
		table++;
	return table;
}

int options_parse(const struct usage_text *usage, const struct option_row *table, int argc,
		  char **argv, struct text_list *operands)
{
	struct option longs[MAX_ROWS + 2] = {{"help", no_argument, NULL, 'h'}};
	char shorts[2 * MAX_ROWS + 3] = ":h";
	struct error expected;

	for (int i = 0; i < MAX_ROWS && table[i].name; i++) {
		longs[i + 1] = (struct option){table[i].name, table[i].argument != NULL, NULL,
					       FIRST_CODE + i};
		if (table[i].letter)
			snprintf(shorts + strlen(shorts), 3, "%c%s", table[i].letter,
				 table[i].argument ? ":" : "");
	}
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1;) {
		if (code == 'h')
			return print_help(usage, table);
		if (code == '?' || code == ':')
			return options_complain(
				usage, code == '?' ? "unknown option %s" : "%s needs a value",
				argv[optind - 1]);
		const struct option_row *row = row_for(table, code);
		if (store(row, optarg, &expected) < 0)
			return options_complain(usage, "--%s is \"%s\", expected %s", row->name,
						optarg, expected.text);
	}
	*operands = (struct text_list){.all = argv + optind};
	if (argc - optind > usage->max_operands)
		return options_complain(usage, "unexpected argument \"%s\"",
					operands->all[usage->max_operands]);
	while (optind < argc && append(operands, argv[optind]))
		optind++;
	if (operands->count < usage->min_operands)
		return options_complain(usage, "expected %s", usage->operand_names);
	return OPTIONS_PARSED;
}

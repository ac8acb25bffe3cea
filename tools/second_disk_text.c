#include "tools/second_disk_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/latency/lateness.h"

static const struct quantity heading[SECOND_DISK_COLUMNS] = {
	{"READS"}, {"MEAN"}, {"P99"}, {"P99.9"}, {"MOVED"}, {"EXTRA"}, {"DODGED"}};

static const struct quantity policy_names[READ_POLICIES] = {
	[READ_AS_RECORDED] = {"as recorded"},
	[READ_BY_NET] = {"steered by the net"},
	[READ_BY_RULE] = {"steered by the rule"},
	[READ_HEDGED] = {"hedged"},
};

static const struct quantity blank = {"-"};

static struct quantity time_cell(double ns)
{
	return isnan(ns) ? blank : format_duration(llround(ns));
}

static struct quantity figure_cell(double figure, int decimals, const char *unit)
{
	struct quantity cell = blank;

	if (!isnan(figure))
		snprintf(cell.text, sizeof(cell.text), "%.*f%s", decimals, figure, unit);
	return cell;
}

static void add_row(struct second_disk_text *text, enum read_policy policy,
		    const struct read_outcome *outcome)
{
	const struct quantity row[SECOND_DISK_COLUMNS] = {
		policy_names[policy],
		time_cell(outcome->mean_ns),
		time_cell(outcome->p99_ns),
		time_cell(outcome->p999_ns),
		policy == READ_AS_RECORDED ? blank : figure_cell(100 * outcome->moved, 1, "%"),
		policy == READ_HEDGED ? figure_cell(100 * outcome->extra, 1, "%") : blank,
		figure_cell(outcome->dodged, 2, ""),
	};

	memcpy(text->rows[text->row_count++], row, sizeof(row));
}

PRINTF_LIKE(2) static void add_note(struct second_disk_text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text->notes[text->note_count++], sizeof(text->notes[0]), format, args);
	va_end(args);
}

static void add_notes(struct second_disk_text *text, const struct second_disk *estimate,
		      const struct latency_model *model)
{
	if (!estimate->has_head)
		add_note(
			text, "%s, so a read's expected time comes from the rule.",
			model->net
				? "This model has no head (it is an older model, or another kind of net)"
				: "There is no net");
	if (estimate->reads < SECOND_DISK_MIN_READS_P999)
		add_note(text, "P99.9 is left out, as it needs %d reads.",
			 SECOND_DISK_MIN_READS_P999);
	if (estimate->late_reads < LATENESS_MIN_LATE)
		add_note(
			text,
			"Only %" PRIu64
			" reads were late (over twice the usual time), so there is little to gain. DODGED needs %d.",
			estimate->late_reads, LATENESS_MIN_LATE);
	add_note(
		text,
		"MOVED reads were answered by the second disk, and EXTRA reads were sent to both, once the rule found them overdue or the first disk stalled. "
		"DODGED is the share of all lateness that lay in the tenth of reads expected to be slowest; chance is 0.10.");
	add_note(
		text,
		"The estimate assumes that the second disk behaves as this one did at other times, so it stalls as often, but independently. "
		"Mirrors that get the same writes may stall together, and would gain less.");
	add_note(
		text,
		"It also assumes that moved and extra reads add no load to the second disk and take none off the first, "
		"whose forecasts still see the reads that were moved. The agent's part of each forecast is %s old.",
		format_duration(estimate->age_ns).text);
}

void second_disk_describe(struct second_disk_text *text, const struct second_disk *estimate,
			  const struct latency_model *model, double scored_share)
{
	*text = (struct second_disk_text){0};
	if (estimate->reads < SECOND_DISK_MIN_READS) {
		snprintf(
			text->lead, sizeof(text->lead),
			"The last %.0f%% of the trace has too few reads to steer: %" PRIu64
			", where an estimate needs %d. Record for longer, or while the disk is being read.",
			100 * scored_share, estimate->reads, SECOND_DISK_MIN_READS);
		return;
	}
	snprintf(
		text->lead, sizeof(text->lead),
		"The %" PRIu64
		" reads in the last %.0f%% of the trace, and as estimated with a second such disk:",
		estimate->reads, 100 * scored_share);
	memcpy(text->rows[text->row_count++], heading, sizeof(heading));
	for (enum read_policy policy = 0; policy < READ_POLICIES; policy++)
		if (!isnan(estimate->outcomes[policy].mean_ns))
			add_row(text, policy, &estimate->outcomes[policy]);
	add_notes(text, estimate, model);
}

#include "model/peers/replay.h"

#include <stdlib.h>

struct replayed_disk {
	struct peer peer; /* first, so that a pointer to it is one to this */
	bool in_step;
};

struct group_replay {
	const struct peers_settings *settings;
	struct replayed_disk *disks;
	struct fleet_finding *findings;
	struct peer **in_step; /* the disks that have a sample in the open step */
	size_t count;
	int64_t end_s;
};

static void end_step(struct group_replay *replay, int64_t now_s)
{
	peers_judge(replay->settings, replay->in_step, replay->count, replay->end_s);
	while (replay->count) {
		struct replayed_disk *disk =
			(struct replayed_disk *)replay->in_step[--replay->count];
		struct fleet_finding *finding = &replay->findings[disk - replay->disks];

		disk->in_step = false;
		if (disk->peer.compared_s == replay->end_s && disk->peer.record.steps)
			finding->compared_s += PEERS_STEP_S;
		if (disk->peer.record.slow && !finding->flagged)
			*finding = (struct fleet_finding){finding->compared_s, true, now_s,
							  peer_ratio(&disk->peer, now_s)};
	}
}

/*
 * A step is judged only once a row shows that it is over, and what it finds gets that row's time.
 * So cutting the history at any time changes nothing that was found by then.
 */
static void replay_group(struct group_replay *replay, const struct fleet_row *rows, size_t count,
			 size_t first_disk)
{
	for (const struct fleet_row *row = rows; row < rows + count; row++) {
		struct replayed_disk *disk = &replay->disks[row->disk - first_disk];

		if (row->time_s > replay->end_s)
			end_step(replay, row->time_s);
		replay->end_s = peers_step_end(row->time_s);
		peer_add(&disk->peer, row->time_s, row->sample);
		if (!disk->in_step)
			replay->in_step[replay->count++] = &disk->peer;
		disk->in_step = true;
		if (row->time_s == replay->end_s &&
		    (row + 1 == rows + count || row[1].time_s > row->time_s))
			end_step(replay, row->time_s);
	}
}

struct fleet_finding *fleet_replay(const struct fleet_history *history,
				   const struct peers_settings *settings, struct error *err)
{
	struct fleet_finding *findings = calloc(history->disk_count + 1, sizeof(*findings));
	size_t disk = 0, row = 0;

	while (findings && disk < history->disk_count) {
		const struct fleet_disk *first = history->disks[disk];
		size_t first_row = row;

		while (disk < history->disk_count && history->disks[disk]->group == first->group)
			disk++;
		while (row < history->row_count && history->rows[row].disk < disk)
			row++;
		if (first->is_volume)
			continue;
		struct group_replay replay = {
			settings, calloc(disk - first->index, sizeof(struct replayed_disk)),
			findings + first->index,
			calloc(disk - first->index, sizeof(struct peer *))};

		if (replay.disks && replay.in_step) {
			replay_group(&replay, history->rows + first_row, row - first_row,
				     first->index);
		} else {
			free(findings);
			findings = NULL;
		}
		free(replay.disks);
		free(replay.in_step);
	}
	if (!findings)
		(void)fail_no_memory(err);
	return findings;
}

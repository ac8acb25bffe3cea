#include <fcntl.h>
#include <unistd.h>

#include "agent/core/events.h"
#include "agent/disk/md.h"
#include "agent/steer/flag_record.h"
#include "agent/steer/policy.h"
#include "agent/trace/poll_interval.h"
#include "tests/support/support.h"

#define GAP_NS (30 * NS_PER_S)

/* Two copies, of which the first is sick. */
struct scene {
	struct copy_facts copies[2];
	struct copy_memory memory;
	bool has_trial_levels;
};

static struct scene sick_pair(enum steer_level level)
{
	return (struct scene){{{COPY_SICK, .serves = true}, {COPY_WELL, .serves = true}},
			      {level, .changed_ns = level == LEVEL_FREE ? 0 : NS_PER_S}};
}

/* Decides, and makes the change. */
static struct steer_decision step(struct scene *scene, int64_t now_s)
{
	struct steer_decision move = steer_decide(
		&scene->memory,
		&(struct steer_input){scene->copies, 2, 0, false, scene->has_trial_levels,
				      now_s * NS_PER_S, GAP_NS, scene->memory.changed_ns});

	if (move.action == STEER_CHANGE)
		steer_note_change(&scene->memory, move, now_s * NS_PER_S);
	return move;
}

static enum steer_level level_after(struct scene *scene, int64_t now_s)
{
	step(scene, now_s);
	return scene->memory.level;
}

Test(steer, reads_are_moved_only_when_that_is_safe_and_allowed)
{
	struct scene scenes[7], safe = sick_pair(LEVEL_FREE);

	for (size_t i = 0; i < COUNT_OF(scenes); i++)
		scenes[i] = safe;
	scenes[0].copies[0].refusal = "the target objects";
	scenes[1].copies[0].paused = scenes[2].copies[1].paused = true;
	scenes[3].copies[1].health = COPY_SICK;
	scenes[4].copies[1].health = COPY_SLOW_NOW;
	scenes[5].copies[1].serves = false;
	scenes[6].memory.overridden = true;
	for (size_t i = 0; i < COUNT_OF(scenes); i++)
		cr_assert_eq(step(&scenes[i], 100).action, STEER_REFUSE, "case %zu", i);
	cr_assert_eq(level_after(&safe, 100), LEVEL_AWAY);
}

Test(steer, an_override_lasts_until_the_disk_has_recovered)
{
	struct scene scene = sick_pair(LEVEL_FREE);

	scene.memory.overridden = true;
	cr_assert_eq(level_after(&scene, 10000), LEVEL_FREE);
	scene.copies[0].health = COPY_WELL;
	cr_assert_eq(level_after(&scene, 10001), LEVEL_FREE);
	scene.copies[0].health = COPY_SICK;
	cr_assert_eq(level_after(&scene, 10002), LEVEL_AWAY);
}

Test(steer, reads_go_back_on_recovery_or_when_it_is_no_longer_safe)
{
	struct scene scenes[] = {sick_pair(LEVEL_AWAY), sick_pair(LEVEL_HALF_TRIAL),
				 sick_pair(LEVEL_AWAY), sick_pair(LEVEL_AWAY)};

	scenes[0].copies[0].health = scenes[1].copies[0].health = COPY_WELL;
	scenes[2].copies[1].health = COPY_SICK;
	scenes[3].copies[0].objection = "the target objects";
	scenes[2].copies[0].paused = scenes[3].copies[0].paused = true;
	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		scenes[i].copies[0].busy = true;
		cr_assert_eq(step(&scenes[i], 2).action, STEER_WAIT, "case %zu", i);
		scenes[i].copies[0].busy = false;
		cr_assert_eq(level_after(&scenes[i], 2), LEVEL_FREE, "case %zu", i);
	}
}

Test(steer, there_is_no_trial_in_a_pause_or_while_the_disk_shows_that_it_is_slow)
{
	struct scene paused = sick_pair(LEVEL_AWAY), slow = paused, quiet = paused;

	paused.copies[0].paused = paused.copies[1].paused = true;
	slow.copies[0].health = COPY_SLOW_NOW;
	cr_assert_eq(level_after(&paused, 10000), LEVEL_AWAY);
	cr_assert_eq(level_after(&slow, 10000), LEVEL_AWAY);
	cr_assert_eq(level_after(&quiet, 60), LEVEL_AWAY);
	cr_assert_eq(level_after(&quiet, 61), LEVEL_FREE);
}

Test(steer, a_trial_by_levels_widens_until_there_is_a_verdict)
{
	struct scene scene = sick_pair(LEVEL_AWAY);

	scene.has_trial_levels = true;
	cr_assert_eq(level_after(&scene, 61), LEVEL_HALF_TRIAL);
	cr_assert_eq(level_after(&scene, 90), LEVEL_HALF_TRIAL);
	cr_assert_eq(level_after(&scene, 91), LEVEL_FULL_TRIAL);
	cr_assert_eq(level_after(&scene, 10000), LEVEL_FULL_TRIAL);
	scene.copies[0].health = COPY_SLOW_NOW;
	cr_assert_eq(level_after(&scene, 10001), LEVEL_AWAY);
}

/* It shows that it is slow from 2 s after it is given reads until 8 s after they are taken away. */
static void run_an_hour(struct scene *scene, int *changes, int *away_s)
{
	for (int64_t s = 1; s <= 3600; s++) {
		int64_t since_s = s - scene->memory.changed_ns / NS_PER_S;
		bool away = scene->memory.level == LEVEL_AWAY;

		scene->copies[0].health =
			(away ? since_s < 8 : since_s >= 2) ? COPY_SLOW_NOW : COPY_SICK;
		*away_s += away;
		if (step(scene, s).action != STEER_CHANGE || !(*changes)++)
			continue;
		if (scene->has_trial_levels)
			cr_assert_neq(scene->memory.level, LEVEL_FREE);
		else
			cr_assert_geq(since_s * NS_PER_S, GAP_NS);
	}
}

Test(steer, a_disk_that_stays_slow_gets_rarer_trials)
{
	for (int by_levels = 0; by_levels < 2; by_levels++) {
		struct scene scene = sick_pair(LEVEL_FREE);
		int changes = 0, away_s = 0;

		scene.has_trial_levels = by_levels;
		run_an_hour(&scene, &changes, &away_s);
		cr_assert(changes > 10 && changes < 24 && away_s > (by_levels ? 3550 : 3200),
			  "%d changes, %d s", changes, away_s);
	}
}

Test(md, a_member_may_be_flagged_only_in_a_whole_and_quiet_array)
{
	const struct md_array mirror = {
		"md0", "uuid", .members = {{"sda", 0, true}, {"sdb", 1, true}}, .count = 2};
	struct md_array arrays[] = {mirror, mirror, mirror, mirror, mirror, mirror};

	cr_assert_null(md_refusal(&mirror, mirror.members));
	arrays[0].syncing = arrays[1].degraded = arrays[2].write_behind = true;
	arrays[3].members[0].write_mostly = arrays[4].members[1].write_mostly = true;
	arrays[5].members[1].in_sync = false;
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		cr_assert_not_null(md_refusal(&arrays[i], arrays[i].members), "case %zu", i);
}

Test(md, a_flag_is_remembered_while_its_disk_has_failed_or_vanished)
{
	struct md_member member = {"no-such-disk", .write_mostly = true};
	const struct flag_key same = {.disk = md_disk_hash(&member)}, vanished = {.disk = 7};

	cr_assert_eq(flag_state_of(&same, &member), FLAG_OURS);
	cr_assert_eq(flag_state_of(&vanished, &member), FLAG_OUT_OF_REACH);
	member.faulty = true;
	cr_assert_eq(flag_state_of(&same, &member), FLAG_OUT_OF_REACH);
	member = (struct md_member){"no-such-disk"};
	cr_assert_eq(flag_state_of(&same, &member), FLAG_GONE);
	cr_assert_eq(flag_state_of(&vanished, &member), FLAG_GONE);
}

Test(md, the_agents_record_is_believed_only_when_the_receipts_are_first_made, .init = enter_scratch,
     .fini = leave_scratch)
{
	int here = open(".", O_RDONLY | O_DIRECTORY);
	char disk[16] = "";

	write_text("record", "array_uuid,slot,disk_hash\r\nab-01,1,8\r\n../ab-01,2,9\r\n");
	md_receipts_prepare(here, "record");
	write_text("record", "array_uuid,slot,disk_hash\nab-01,0,7\n");
	md_receipts_prepare(here, "record");
	close(here);
	cr_assert_eq(count_files(), 2);
	cr_assert_eq(readlink(MD_RECEIPTS_SUBDIR "/ab-01,1", disk, sizeof(disk)), 1);
	cr_assert_str_eq(disk, "8");
	cr_assert_eq(unlink(MD_RECEIPTS_SUBDIR "/ab-01,1"), 0);
	cr_assert_eq(rmdir(MD_RECEIPTS_SUBDIR), 0, "there is another receipt");
}

Test(flag_record, outlives_the_process_and_refuses_damage, .init = enter_scratch,
     .fini = leave_scratch)
{
	struct state_dir dir = {open(".", O_RDONLY | O_DIRECTORY), "state"};
	struct flag_record flag_record, again;
	struct error err;

	assert_ok(flag_record_load(&flag_record, &dir, &err));
	assert_ok(flag_record_add(&flag_record, &(struct flag_key){"ab-01", 0, 7}, &err));
	assert_ok(flag_record_add(&flag_record, &(struct flag_key){"ab-01", 1, 8}, &err));
	assert_ok(
		flag_record_remove(&flag_record, flag_record_find(&flag_record, "ab-01", 0), &err));
	assert_ok(flag_record_load(&again, &dir, &err));
	cr_assert(again.count == 1 && flag_record_find(&again, "ab-01", 1)->disk == 8);
	write_text(FLAG_RECORD_NAME, "array_uuid,slot,disk_hash\nab,one,2\n");
	assert_fails(flag_record_load(&again, &dir, &err) < 0, "state/" FLAG_RECORD_NAME ":2:");
	close(dir.fd);
	dir.fd = -1;
	assert_ok(flag_record_load(&again, &dir, &err));
	assert_fails(flag_record_add(&again, &(struct flag_key){"ab-01", 0, 7}, &err) < 0,
		     "state could not be written");
}

Test(poll_interval, is_quicker_in_a_slow_run_and_sleeps_without_io)
{
	struct poll_interval calm = poll_interval_for((struct poll_activity){0, false, NS_PER_MS});
	struct poll_interval slow = poll_interval_for((struct poll_activity){0, true, NS_PER_MS});
	struct poll_interval idle = poll_interval_for((struct poll_activity){NS_PER_S});

	cr_assert(slow.rest_ns < calm.rest_ns && !calm.wake_on_event);
	cr_assert(idle.rest_ns == BOARD_HEARTBEAT_NS && idle.wake_on_event);
}

Test(events, a_reader_that_falls_behind_is_told_how_many_it_missed)
{
	static struct events events = EVENTS_INITIALIZER;
	uint64_t cursor = 0;
	size_t count = 0;

	cr_assert_not_null(freopen("/dev/null", "w", stderr));
	for (int i = 0; i < EVENTS_KEPT + 5; i++)
		events_add(&events, event_new("slow_start", "sda", "a \"quoted\"\nid"));
	for (char *line; (line = events_next(&events, &cursor)); free(line)) {
		cr_assert_not_null(
			strstr(line, count++ ? "\"id\":\"a \\\"quoted\\\"\\nid\"" : "\"count\":5"),
			"%s", line);
		cr_assert_eq(strchr(line, '\n')[1], '\0');
	}
	cr_assert_eq(count, EVENTS_KEPT + 1);
}

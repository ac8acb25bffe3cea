#include <fcntl.h>
#include <unistd.h>

#include "agent/core/events.h"
#include "agent/steer/flag_record.h"
#include "agent/steer/policy.h"
#include "agent/trace/poll_interval.h"
#include "tests/support/support.h"

#define GAP_NS (30 * NS_PER_S)

static const struct md_array mirror = {"md0", "uuid",
				       .members = {{"sda", 0, true}, {"sdb", 1, true}}, .count = 2};

static struct steer_decision decide(const struct md_array *array, struct member_memory *memory,
				    bool slow, bool partner_slow, int64_t now_s)
{
	return steer_decide(memory,
			    &(struct steer_input){array, 0, (bool[]){slow, partner_slow},
						  now_s * NS_PER_S, GAP_NS, memory->changed_ns});
}

Test(steer, a_slow_member_is_flagged_only_when_that_is_safe)
{
	struct md_array arrays[] = {mirror, mirror, mirror, mirror, mirror, mirror};
	struct member_memory memory = {0};

	cr_assert_eq(decide(&mirror, &memory, false, false, 100).action, STEER_WAIT);
	cr_assert_eq(decide(&mirror, &memory, true, false, 100).action, STEER_SET);
	cr_assert_eq(decide(&mirror, &memory, true, true, 100).action, STEER_REFUSE);
	arrays[0].syncing = arrays[1].degraded = arrays[2].write_behind = true;
	arrays[3].members[0].write_mostly = arrays[4].members[1].write_mostly = true;
	arrays[5].members[1].in_sync = false;
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		cr_assert_eq(decide(&arrays[i], &memory, true, false, 100).action, STEER_REFUSE,
			     "case %zu", i);
	cr_assert_eq(decide(&arrays[3], &memory, false, false, 100).action, STEER_WAIT,
		     "an operator's flag stays");
}

Test(steer, a_flag_goes_on_recovery_or_when_the_partner_is_no_better)
{
	struct member_memory memory = {.flagged = true, .changed_ns = 100 * NS_PER_S};
	struct md_array syncing = mirror;

	syncing.syncing = true;
	cr_assert_eq(decide(&mirror, &memory, true, false, 101).action, STEER_WAIT);
	cr_assert_eq(decide(&mirror, &memory, false, false, 101).action, STEER_CLEAR);
	cr_assert_eq(decide(&mirror, &memory, true, true, 101).action, STEER_CLEAR);
	cr_assert_eq(decide(&syncing, &memory, false, false, 101).action, STEER_WAIT);
}

Test(steer, a_disk_that_stays_slow_gets_rarer_trials_and_no_quick_changes)
{
	struct member_memory memory = {0};
	int changes = 0, flagged_s = 0;

	for (int64_t s = 1; s <= 3600; s++) {
		struct steer_decision move = decide(&mirror, &memory, true, false, s);

		flagged_s += memory.flagged;
		if (move.action == STEER_WAIT)
			continue;
		cr_assert(changes++ == 0 || s * NS_PER_S - memory.changed_ns >= GAP_NS);
		memory.flagged = move.action == STEER_SET;
		memory.changed_ns = s * NS_PER_S;
	}
	cr_assert(changes > 10 && changes < 24 && flagged_s > 3200, "%d changes, %d s", changes,
		  flagged_s);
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

/* What a real cluster cannot be made to do on cue. tests/e2e/ceph_test.sh has the rest. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/steer/affinity.h"
#include "agent/steer/osd_places.h"
#include "tests/support/support.h"

#define FSID "0a-1b"

static atomic_bool stopping;

/* Puts a `ceph` first on the path, which runs that shell text with the command as its arguments. */
static struct ceph_client stand_in(const char *script)
{
	char text[2048], here[PATH_MAX];

	snprintf(text, sizeof(text), "#!/bin/sh\nshift 8\ncd \"${0%%/*}\"\n%s\n", script);
	write_text("ceph", text);
	chmod("ceph", 0755);
	snprintf(text, sizeof(text), "%s:/usr/bin:/bin", getcwd(here, sizeof(here)));
	setenv("PATH", text, 1);
	return (struct ceph_client){100 * NS_PER_S, &stopping};
}

TestSuite(ceph, .init = enter_scratch, .fini = leave_scratch);

Test(ceph, a_failure_names_the_command_and_the_cause)
{
	static const char *const cases[][2] = {
		{"echo noise >&2; printf 'Error\\033 EACCES\\n\\n' >&2; exit 13",
		 "`ceph osd dump`: Error? EACCES"},
		{"kill -9 $$", "signal 9"},
		{"echo '{\"fsid\":'", "not JSON"},
		{"echo '[]'", "no fsid"},
		{"echo '{\"fsid\": \"" FSID "\", \"osds\": [{\"osd\": 0}]}'",
		 "no id, UUID or affinity"},
	};
	struct ceph_map map = {0};
	struct ceph_client client;
	struct error err;

	signal(SIGCHLD, SIG_IGN); /* as the agent's parent may have left it */
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		client = stand_in(cases[i][0]);
		assert_fails(ceph_map_read_osds(&map, &client, &err) < 0, cases[i][1]);
	}
	client = stand_in("sleep 1000");
	client.time_limit_ns = 50 * NS_PER_MS;
	assert_fails(ceph_map_read_osds(&map, &client, &err) < 0, "no monitor answered within 50");
	setenv("PATH", "/nonexistent", 1);
	client.unreaped = 0;
	assert_fails(ceph_map_read_osds(&map, &client, &err) < 0, "ceph-common");
	cr_assert_eq(map.count, 0);
}

Test(ceph, a_map_is_read_though_ceph_18_writes_numbers_that_json_lacks)
{
	struct ceph_client client = stand_in("cat dump");
	struct ceph_map map = {0};
	struct error err;

	write_text("dump",
		   "{\"fsid\":\"" FSID "\",\"pools\":[{\"pool_name\":\"inf\",\"read_balance\":"
		   "{\"score_acting\":inf,\"score_stable\":-nan}}],"
		   "\"osds\":[{\"osd\":3,\"uuid\":\"a\",\"primary_affinity\":0.5}]}");
	assert_ok(ceph_map_read_osds(&map, &client, &err));
	cr_assert_eq(ceph_map_find(&map, 3)->affinity, CEPH_AFFINITY_ONE / 2);
	ceph_map_free(&map);
}

Test(ceph, the_record_keeps_every_affinity_exactly_and_refuses_damage)
{
	struct state_dir dir = {open(".", O_RDONLY | O_DIRECTORY), "state"};
	static struct affinity_record record, again;
	struct error err;

	assert_ok(affinity_record_load(&record, &dir, &err));
	for (uint32_t i = 0; i < AFFINITY_RECORD_MAX - 1; i++)
		record.entries[record.count++] =
			(struct affinity_entry){FSID, i, i * 257 + 1, i % 3, "a"};
	assert_ok(affinity_record_put(
		&record, (struct affinity_entry){"ff", 0, CEPH_AFFINITY_ONE, .uuid = "b"}, &err));
	assert_fails(affinity_record_put(&record, (struct affinity_entry){"ff", 1, 1}, &err) < 0,
		     "full");
	assert_ok(affinity_record_load(&again, &dir, &err));
	cr_assert_eq(again.count, AFFINITY_RECORD_MAX);
	for (const struct affinity_entry *put = record.entries; put < record.entries + record.count;
	     put++) {
		const struct affinity_entry *got =
			affinity_record_find(&again, put->fsid, put->osd);

		cr_assert(got && got->affinity == put->affinity && got->stage == put->stage &&
			  strcmp(got->uuid, put->uuid) == 0);
	}
	write_text(AFFINITY_RECORD_NAME,
		   "fsid,osd,primary_affinity,stage,uuid\nff,0,1.5,lowered,a\n");
	assert_fails(affinity_record_load(&again, &dir, &err) < 0,
		     "state/" AFFINITY_RECORD_NAME ":2:");
	close(dir.fd);
}

/* A cluster of two OSDs, in files. Its Nth command fails, before or after it takes effect. */
#define CLUSTER                                                                                       \
	"read n <count; echo $((n + 1)) >count; read bad when <fault; read value <affinity\n"         \
	"[ \"$n $when\" != \"$bad before\" ] || exit 1\n"                                             \
	"case \"$1 $2\" in\n"                                                                         \
	"'osd dump') echo '{\"fsid\": \"" FSID                                                        \
	"\", \"osds\": [{\"osd\": 1, \"uuid\": \"f\", \"primary_affinity\": 1},"                      \
	"{\"osd\": 0, \"uuid\": \"b\", \"up\": 1, \"in\": 1, \"primary_affinity\": '$value'}]}' ;;\n" \
	"'osd primary-affinity') echo $4 >affinity ;;\n"                                              \
	"'config-key set') echo '{\"blkcast/osd.0\": \"{}\"}' >keys ;;\n"                             \
	"'config-key rm') echo '{}' >keys ;;\n"                                                       \
	"'config-key dump') read keys <keys; echo \"$keys\" ;;\n"                                     \
	"esac\n"                                                                                      \
	"[ $n != $bad ]"

#define COMMANDS_IN_A_ROUND 11

static double number_in(const char *path)
{
	size_t size;
	char *text = read_file(path, &size);
	double number = strtod(text, NULL);

	free(text);
	return number;
}

static void start_run(struct affinities *affinities, const struct state_dir *dir)
{
	struct error err;

	ceph_map_free(&affinities->map);
	*affinities = (struct affinities){stand_in(CLUSTER)};
	assert_ok(affinity_record_load(&affinities->record, dir, &err));
	assert_ok(affinities_refresh(affinities, NS_PER_S, &err));
}

static void fail_one_command(const struct state_dir *dir, int command, const char *when)
{
	static const enum steer_level round[] = {LEVEL_AWAY, LEVEL_HALF_TRIAL, LEVEL_FULL_TRIAL,
						 LEVEL_FREE};
	static struct affinities affinities;
	char fault[32];
	struct error err;
	size_t done = 0, size;

	snprintf(fault, sizeof(fault), "%d %s\n", command + 2, when);
	write_text("fault", fault);
	write_text("count", "0\n");
	start_run(&affinities, dir);
	while (done < COUNT_OF(round) && affinity_change(&affinities, 0, round[done], &err) == 0)
		cr_assert_eq(affinity_level(&affinities, 0), round[done++]);
	cr_assert_eq(done == COUNT_OF(round), command == COMMANDS_IN_A_ROUND, "%s", fault);

	write_text("fault", "-1 never\n");
	start_run(&affinities, dir);
	cr_assert(number_in("affinity") == 0.75 || affinities.map.osds[0].is_claimed, "%s", fault);
	if (affinity_level(&affinities, 0) != LEVEL_FREE)
		assert_ok(affinity_change(&affinities, 0, LEVEL_FREE, &err));
	assert_ok(affinities_refresh(&affinities, 100 * NS_PER_S, &err));
	char *keys = read_file("keys", &size);
	cr_assert(number_in("affinity") == 0.75 && !affinities.record.count &&
			  strcmp(keys, "{}\n") == 0,
		  "%s", fault);
	free(keys);
	ceph_map_free(&affinities.map);
}

Test(ceph, a_crash_at_any_command_leaves_the_next_run_able_to_undo_all)
{
	struct state_dir dir = {open(".", O_RDONLY | O_DIRECTORY), "state"};

	write_text("affinity", "0.75\n");
	write_text("keys", "{}\n");
	for (int command = 0; command <= COMMANDS_IN_A_ROUND; command++) {
		fail_one_command(&dir, command, "before");
		fail_one_command(&dir, command, "after");
	}
	close(dir.fd);
}

/* The record is of the OSD "a", whose id has passed to "b" while the agent was down. */
Test(ceph, a_reused_id_is_restored_unless_another_host_has_claimed_the_new_osd)
{
	struct state_dir dir = {open(".", O_RDONLY | O_DIRECTORY), "state"};
	static struct affinities affinities;
	char keys[128];

	write_text("affinity", "0.0001068\n");
	write_text("fault", "-1 never\n");
	write_text("count", "0\n");
	write_text(AFFINITY_RECORD_NAME,
		   "fsid,osd,primary_affinity,stage,uuid\n" FSID ",0,0.75,lowered,a\n");
	for (const char *uuid = "ab"; *uuid; uuid++) {
		/* The stand-in's `read` takes one backslash of each pair. */
		snprintf(keys, sizeof(keys),
			 "{\"blkcast/osd.0\": \"{\\\\\"uuid\\\\\": \\\\\"%c\\\\\"}\"}\n", *uuid);
		write_text("keys", keys);
		start_run(&affinities, &dir);
		cr_assert_eq(affinity_level(&affinities, 0),
			     *uuid == 'a' ? LEVEL_AWAY : LEVEL_FREE);
		cr_assert_eq(affinities.record.count, *uuid == 'a');
		cr_assert(affinities.map.osds[0].is_claimed);
	}
	ceph_map_free(&affinities.map);
	close(dir.fd);
}

Test(ceph, the_default_limit_is_a_tenth_of_the_cluster_rounded_up)
{
	static struct affinities affinities;
	struct ceph_osd osds[11];

	for (uint32_t i = 0; i < COUNT_OF(osds); i++)
		osds[i] = (struct ceph_osd){i, CEPH_AFFINITY_ONE, .up = true, .in = true};
	osds[1].is_claimed = true;
	osds[2].affinity = 0; /* an operator's choice takes no place */
	affinities.map = (struct ceph_map){FSID, osds, 10};
	cr_assert_not_null(affinity_refusal(&affinities, &osds[0]));
	affinities.map.count = 11;
	cr_assert_null(affinity_refusal(&affinities, &osds[0]));
	cr_assert_not_null(affinity_refusal(&affinities, &osds[2]));
	osds[3].affinity = AFFINITY_MARK;
	cr_assert_not_null(affinity_refusal(&affinities, &osds[0]));
}

/* Such as "0:1 1:2w", for OSD and diskseq, with "w" for a write-ahead log. */
static void assert_places(const struct osd_places *places, const char *expected)
{
	char text[256] = "", *end = text;

	for (const struct osd_place *place = places->places; place < places->places + places->count;
	     place++)
		end += snprintf(end, 32, "%s%u:%u%s", end == text ? "" : " ", place->osd,
				(unsigned)place->diskseq, place->is_read ? "" : "w");
	cr_assert_str_eq(text, expected);
}

Test(ceph, an_osd_is_placed_by_its_host_and_devices_and_not_by_stale_names)
{
	static struct traced_disk disks[] = {{{"sda", 1}}, {{"sdaa", 2}}, {{"nvme0n1", 3}}};
	static struct disk_view view = {{disks, disks + 1, disks + 2}, 3};
	static struct osd_places places;
	struct ceph_osd osds[] = {
		{0, .up = true}, {1, .up = true}, {2, .up = true}, {3}, {4, .up = true}};
	struct ceph_map map = {FSID, osds, COUNT_OF(osds)};
	json_object *metadata = json_tokener_parse(
		"[{'id': 0, 'hostname': 'node1', 'bluestore_bdev_devices': 'sdz,sdaa', 'bluefs_db_devices': 'nvme0n1p2'},"
		" {'id': 1, 'hostname': 'pod', 'container_hostname': 'NODE1.east', 'devices': 'nvme0n1,sda',"
		"  'bluestore_bdev_devices': 'sda', 'bluefs_wal_devices': 'nvme0n1'},"
		" {'id': 2, 'hostname': 'node1.west', 'bluestore_bdev_devices': 'sda'},"
		" {'id': 3, 'hostname': 'node1', 'bluestore_bdev_devices': 'sda'},"
		" {'id': 4, 'hostname': 'node10', 'bluestore_bdev_devices': 'sda'}, {'id': 9}, 7]");

	osd_places_update(&places, metadata, "node1.east", &map, &view);
	assert_places(&places, "0:2 0:3 1:1 1:3w");
	cr_assert_not(osd_places_has_lost_disk(&places, 0, &view));
	/* Its disk vanishes, it goes down, and another disk is given the name. */
	disks[1] = (struct traced_disk){{"sdb", 5}};
	osd_places_update(&places, metadata, "node1.east", &map, &view);
	cr_assert(osd_places_has_lost_disk(&places, 0, &view));
	cr_assert_not(osd_places_has_lost_disk(&places, 1, &view));
	osds[0].up = false;
	disks[1] = (struct traced_disk){{"sdaa", 4}};
	osd_places_update(&places, metadata, "node1.east", &map, &view);
	assert_places(&places, "0:2 0:3 1:1 1:3w");
	osds[0].up = true;
	osds[0].up_from++;
	osd_places_update(&places, metadata, "node1.east", &map, &view);
	assert_places(&places, "1:1 1:3w 0:4 0:3");
	cr_assert_not(osd_places_has_lost_disk(&places, 0, &view));
	json_object_put(metadata);
}

#include "agent/processes/cgroup_totals.h"
#include "agent/processes/process_load.h"
#include "agent/serve/exposition.h"
#include "model/account/ledger.h"
#include "tests/support/support.h"

#define HEAVY 7000

#define QUARTER_NS (NS_PER_S / 4)

static struct ledger ledger;
static struct process_load load;
static struct cgroup_totals totals;
static int64_t now_ns = NS_PER_S;

static struct owner find_owner(const void *context, uint32_t number)
{
	struct owner owner = {OWNER_PROCESS, "secret-tool"};

	snprintf(owner.cgroup, sizeof(owner.cgroup),
		 number == 1   ? "/user.slice/user-1000.slice/app-secret-%u.scope"
		 : number == 2 ? "/a\"\\b/c/secret-%u"
			       : "/system.slice/%u.service",
		 number);
	return number ? owner : OWNER_NOT_KNOWN;
}

static const struct owner_source owners = {find_owner};

static void submit(int count, struct io io)
{
	for (io.issue_ns = now_ns; count--;) {
		struct ledger_note note;

		ledger_issue(&ledger, &io, &note);
		ledger_end(&ledger, &io, &note);
	}
}

static void begin(void)
{
	ledger.threshold = fixed_threshold(1000);
	ledger_begin(&ledger, now_ns);
}

static void end_slice(int64_t length_ns)
{
	now_ns += length_ns;
	const struct slice *slice = ledger_close(&ledger, now_ns);
	process_load_add(&load, slice);
	cgroup_totals_add(&totals, slice, owners);
	begin();
}

static double sum_of(json_object *array, const char *field)
{
	double sum = 0;

	for (size_t i = 0; i < json_length(array); i++)
		sum += json_number_at(json_object_array_get_idx(array, i), field);
	return sum;
}

TestSuite(processes, .init = begin);

Test(processes, rates_hold_whatever_the_length_of_a_slice_and_the_idle_are_forgotten)
{
	for (int i = 0; i < 60; i++) {
		int quarters = 1 + i % 3;

		submit(100 * quarters,
		       (struct io){0, 5000, 10, .pid = 5, .owner = 3, .wait_us = 2});
		submit(300 * quarters,
		       (struct io){0, 1000, 10, .pid = 5, .owner = 3, .op = IO_WRITE});
		submit(quarters, (struct io){0, 9000, 0, .pid = 6, .owner = 4, .op = IO_FLUSH});
		end_slice(quarters * QUARTER_NS);
	}
	json_object *users = process_load_users_json(&load, owners);
	json_object *recent = process_load_recent_json(&load);
	cr_assert_str_eq(json_text_at(users, "/0/unit"), "3.service");
	cr_assert_float_eq(json_number_at(users, "/0/ios"), 1600, 1);
	cr_assert_float_eq(json_number_at(users, "/0/slow_ios"), 400, 1);
	cr_assert_float_eq(json_number_at(users, "/1/flushes"), 4, 0.01);
	cr_assert_eq(json_number_at(users, "/1/slow_ios"), 0);
	cr_assert_float_eq(json_number_at(recent, "/read/latency_ns"), 5000, 1);
	cr_assert_float_eq(json_number_at(recent, "/read/wait_ns"), 2000, 1);
	cr_assert(!json_at(recent, "/discard/latency_ns"));
	json_object_put(users);
	json_object_put(recent);
	for (int i = 0; i < 4 * 30; i++)
		end_slice(QUARTER_NS);
	cr_assert_eq(load.count, 0);
}

Test(processes, a_heavy_newcomer_is_named_among_a_crowd_and_the_sums_stay_whole)
{
	const uint32_t crowd = 70, slices = 4 * 130;

	for (uint32_t i = 0; i < slices; i++) {
		for (uint32_t j = 0; j < crowd; j++)
			submit(5,
			       (struct io){.pid = 1 + i * crowd + j, .owner = 3 + (i + j) % 300});
		submit(i < 20 ? 0 : 1000, (struct io){.pid = HEAVY * 100, .owner = HEAVY});
		end_slice(QUARTER_NS);
	}
	json_object *users = process_load_users_json(&load, owners);
	cr_assert_eq(json_number_at(users, "/0/pid"), HEAVY * 100);
	cr_assert_float_eq(json_number_at(users, "/0/ios"), 4000, 1);
	cr_assert_float_eq(sum_of(users, "/ios"), 4 * (1000 + 5 * crowd), 50);
	json_object_put(users);

	json_object *cgroups = cgroup_totals_json(&totals);
	cr_assert_eq(json_length(cgroups), CGROUP_PLACES + 1);
	cr_assert(strstr(json_object_to_json_string(cgroups), "\"7000.service\""));
	json_object_put(cgroups);
	end_slice(CGROUP_ROUND_NS);
	end_slice(2 * CGROUP_IDLE_NS);
	cgroups = cgroup_totals_json(&totals);
	cr_assert_str_eq(json_text_at(cgroups, "/0/cgroup"), "other");
	json_object_put(cgroups);
}

Test(processes, metrics_name_no_process_and_nothing_that_a_user_runs)
{
	json_object *status = json_tokener_parse("{\"devices\": [{\"id\": \"d\"}]}");

	for (uint32_t owner = 0; owner < 4; owner++)
		submit(3, (struct io){.bytes = 10, .owner = owner, .op = IO_WRITE});
	end_slice(QUARTER_NS);
	json_object_object_add(json_at(status, "/devices/0"), "cgroups",
			       cgroup_totals_json(&totals));
	char *text = exposition_of(status);
	cr_assert(!strstr(text, "secret"));
	const char *labels[] = {"unknown", "user-1000", "/a\\\"\\\\b/c", "3.service"};
	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		char line[200];

		snprintf(line, sizeof(line),
			 "\nblkcast_cgroup_bytes_total{disk=\"d\",cgroup=\"%s\",op=\"write\"} 30\n",
			 labels[i]);
		cr_assert(strstr(text, line), "%s", line);
	}
	free(text);
	json_object_put(status);
}

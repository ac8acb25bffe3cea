#include "agent/stall/stall_json.h"

#include "base/date.h"
#include "base/text.h"

static void put_whole(json_object *object, const char *key, int64_t number)
{
	json_object_object_add(object, key, json_object_new_int64(number));
}

/* One that was cut to length may end within a character. */
static void put_phrase(json_object *object, const char *key, const char *text)
{
	struct stall_text whole;

	text_copy_printable(whole.text, sizeof(whole.text), text);
	json_put_text(object, key, whole.text);
}

static void put_load(json_object *object, struct stall_load load, struct stall_load usual)
{
	json_put_figure(object, "ios_per_s", load.ios);
	put_whole(object, "bytes_per_s", llround(load.bytes));
	json_put_figure(object, "usual_ios_per_s", usual.ios);
	put_whole(object, "usual_bytes_per_s", llround(usual.bytes));
}

static json_object *process_json(const struct owner *owner, uint32_t pid)
{
	json_object *process = json_object_new_object();

	json_put_text(process, "name", owner->name);
	json_put_count(process, "pid", pid);
	json_put_text(process, "cgroup", owner->cgroup);
	put_phrase(process, "unit", owner_unit(owner).text);
	return process;
}

static json_object *victims_json(const struct stall *stall)
{
	json_object *victims = json_object_new_array();

	for (size_t i = 0; i < stall->victim_count; i++) {
		const struct stall_victim *victim = &stall->victims[i];
		json_object *process = process_json(&victim->owner, victim->pid);

		json_put_count(process, "delayed", victim->delayed);
		put_whole(process, "lost_ns", victim->lost_ns);
		json_object_array_add(victims, process);
	}
	return victims;
}

static json_object *culprits_json(const struct stall *stall, bool sure)
{
	json_object *culprits = json_object_new_array();

	for (size_t i = 0; sure == (stall->cause != CAUSE_UNCLEAR) && i < stall->culprit_count;
	     i++) {
		const struct stall_culprit *culprit = &stall->culprits[i];
		json_object *process = process_json(&culprit->owner, culprit->pid);

		json_put_text(process, "op", io_op_name(culprit->op));
		put_whole(process, "lead_ns", culprit->lead_ns);
		put_load(process, culprit->load, culprit->usual);
		json_object_array_add(culprits, process);
	}
	return culprits;
}

static json_object *loads_json(const struct stall *stall)
{
	json_object *loads = json_object_new_object();

	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		json_object *load = json_object_new_object();

		put_load(load, stall->load[op], stall->usual[op]);
		json_object_object_add(loads, io_op_name(op), load);
	}
	return loads;
}

static json_object *parts_json(struct parts parts)
{
	json_object *object = json_object_new_object();

	json_put_figure(object, "wait_ns", round(parts.wait_ns));
	json_put_figure(object, "service_ns", round(parts.service_ns));
	json_put_figure(object, "load_ns", round(parts.load_ns));
	json_put_figure(object, "device_ns", round(parts.device_ns));
	return object;
}

static json_object *copy_of_list(json_object *list)
{
	json_object *copy = NULL;

	return list && json_object_deep_copy(list, &copy, NULL) == 0 ? copy
								     : json_object_new_array();
}

json_object *stall_json(const struct stall *stall, const struct stall_setting *setting)
{
	json_object *object = json_object_new_object();
	int64_t start_ns = stall->start_ns + setting->wall_offset_ns;

	json_put_text(object, "name", setting->name);
	json_put_text(object, "id", setting->id);
	json_object_object_add(object, "mounts", copy_of_list(setting->mounts));
	json_object_object_add(object, "osds", copy_of_list(setting->osds));
	json_put_text(object, "start",
		      setting->wall_offset_ns ? format_timestamp(start_ns).text : NULL);
	/* Cut to the same millisecond as `start`. */
	json_put_figure(object, "start_s", (double)(start_ns - start_ns % NS_PER_MS) / NS_PER_S);
	json_put_figure(object, "duration_s", (double)(stall->end_ns - stall->start_ns) / NS_PER_S);
	json_put_flag(object, "open", stall->open);
	json_put_text(object, "cut_short", NULL);
	put_whole(object, "worst_ns", stall->worst_ns);
	put_whole(object, "lost_ns", stall->lost_ns);
	json_put_count(object, "delayed", stall->delayed);
	json_put_count(object, "failed", stall->failed);
	put_whole(object, "frozen_ns", stall->frozen_ns);
	json_put_flag(object, "has_gap", stall->has_gap);
	json_put_text(object, "cause", stall_cause_name(stall->cause));
	put_phrase(object, "explanation", stall_explanation(stall).text);
	put_phrase(object, "delayed_text", stall_delayed(stall).text);
	json_object_object_add(object, "victims", victims_json(stall));
	json_object_object_add(object, "culprits", culprits_json(stall, true));
	json_object_object_add(object, "suspects", culprits_json(stall, false));
	json_object_object_add(object, "parts", parts_json(stall->parts));
	json_object_object_add(object, "load", loads_json(stall));
	json_put_text(object, "trace", NULL);
	return object;
}

void stall_json_cut_short(json_object *stall, const char *why)
{
	json_put_flag(stall, "open", false);
	json_put_text(stall, "cut_short", why);
}

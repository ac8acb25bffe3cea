#include "agent/steer/steerer.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

#define LOOK_NS NS_PER_S
#define FOR_EVER_NS (86400 * NS_PER_S)

/* One copy, during a visit. */
struct turn {
	struct steerer *steerer;
	const struct steer_group *group;
	const struct steer_copy *copy;
	struct known_copy *known;
};

void steerer_add_disk(const struct steerer *steerer, struct steer_group *group, size_t index,
		      const struct traced_disk *disk)
{
	struct slowness_state state = slowness_of(steerer->services.slowness, disk);
	enum copy_health health = !state.avoided	  ? COPY_WELL
				  : state.verdict.suspect ? COPY_SLOW_NOW
							  : COPY_SICK;
	struct copy_facts *facts = &group->facts[index];

	facts->paused |= state.paused || state.loading;
	if (health > facts->health || !group->copies[index].disk) {
		facts->health = health;
		group->copies[index].disk = disk;
	}
}

static void announce(const struct turn *turn, struct steer_decision made, bool dry_run)
{
	const struct traced_disk *disk = turn->copy->disk;
	json_object *event = event_new(made.level == LEVEL_FREE	  ? "steer_clear"
				       : made.level == LEVEL_AWAY ? "steer_set"
								  : "steer_trial",
				       disk ? disk->info.name : turn->copy->name,
				       disk ? disk->info.id.text : NULL);

	json_put_text(event, "target", turn->group->name);
	json_put_text(event, "reason", made.reason);
	json_put_flag(event, "dry_run", dry_run);
	if (turn->steerer->ops->add_to_event)
		turn->steerer->ops->add_to_event(turn->steerer, turn->copy, event);
	events_add(turn->steerer->services.events, event);
}

static void note_change(const struct turn *turn, struct steer_decision made, bool dry_run)
{
	struct known_copy *known = turn->known;

	announce(turn, made, dry_run);
	steer_note_change(&known->memory, made, worker_now_ns(&turn->steerer->worker));
	known->in_doubt = (struct steer_decision){STEER_WAIT};
	known->is_failing = false;
	known->retry_ns = 0;
	error_format(&known->note.reason, "%s", made.reason);
}

/* Logs it only once, however often it is met. */
static void note_obstacle(const struct turn *turn, const char *what, const char *why)
{
	struct error *reason = &turn->known->note.reason;

	if (strcmp(reason->text, why) != 0)
		log_line("%s%s%s: %s: %s", turn->group->name,
			 turn->copy->name == turn->group->name ? "" : " member ",
			 turn->copy->name == turn->group->name ? "" : turn->copy->name, what, why);
	error_format(reason, "%s", why);
}

static void make_change(const struct turn *turn, struct steer_decision move)
{
	struct steerer *steerer = turn->steerer;
	struct error err;

	turn->known->is_failing = true;
	if (worker_now_ns(&steerer->worker) < turn->known->retry_ns && !steerer->worker.stopping)
		return;
	if (steerer->ops->change(steerer, turn->copy, move.level, &err) == 0) {
		note_change(turn, move, false);
		return;
	}
	note_obstacle(turn,
		      move.level == LEVEL_AWAY ? "cannot move reads off it"
					       : "cannot give it back its reads",
		      err.text);
	turn->known->in_doubt = move;
	/* At random, so that hosts that got in each other's way do not meet again. */
	turn->known->retry_ns =
		worker_now_ns(&steerer->worker) +
		(int64_t)((0.1 + 0.9 * random_unit(&steerer->random)) * (double)steerer->gap_ns);
}

/* Brings the memory into line with the target. Returns whether that has used up this turn. */
static bool reconcile(const struct turn *turn)
{
	const struct steerer *steerer = turn->steerer;
	struct known_copy *known = turn->known;
	enum steer_level shown = turn->copy->level;
	struct steer_decision undo = {STEER_CHANGE, "left by an earlier run", LEVEL_FREE};

	if (steerer->mode == STEER_ON && shown == known->memory.level)
		return false;
	if (known->in_doubt.action == STEER_CHANGE && known->in_doubt.level == shown &&
	    !turn->copy->overridden) {
		note_change(turn, known->in_doubt, false);
	} else if (shown == LEVEL_FREE) {
		if (steerer->mode != STEER_ON)
			return false;
		undo.reason = "cleared by someone else";
		note_change(turn, undo, false);
		known->memory.overridden = true;
	} else if (steerer->mode == STEER_ON && steerer->ops->outlasts_agent) {
		known->memory.level = shown;
		known->memory.changed_ns = worker_now_ns(&steerer->worker);
		error_format(&known->note.reason, STEER_REASON_SLOW);
		return false;
	} else if (!turn->group->facts[turn->copy - turn->group->copies].busy ||
		   steerer->worker.stopping) {
		make_change(turn, undo);
		known->memory.changed_ns = 0;
	}
	return true;
}

static int64_t last_change_ns(const struct steerer *steerer, const struct steer_group *group)
{
	int64_t latest_ns = 0;

	for (const struct known_copy *known = steerer->known;
	     known < steerer->known + steerer->count; known++)
		if (strcmp(known->group, group->id) == 0 && known->memory.changed_ns > latest_ns)
			latest_ns = known->memory.changed_ns;
	return latest_ns;
}

static struct steer_decision decide(const struct turn *turn)
{
	const struct steerer *steerer = turn->steerer;
	const struct steer_group *group = turn->group;
	struct copy_memory *memory = &turn->known->memory;

	if (steerer->worker.stopping && memory->level != LEVEL_FREE &&
	    !steerer->ops->outlasts_agent)
		return (struct steer_decision){STEER_CHANGE, "the agent is stopping", LEVEL_FREE};
	if (steerer->worker.stopping || steerer->mode == STEER_OFF)
		return (struct steer_decision){STEER_WAIT};
	memory->overridden |= turn->copy->overridden;
	return steer_decide(memory,
			    &(struct steer_input){
				    .copies = group->facts,
				    .count = group->count,
				    .own = (size_t)(turn->copy - group->copies),
				    .good_elsewhere = group->good_elsewhere,
				    .has_trial_levels = steerer->ops->actions[LEVEL_HALF_TRIAL],
				    .now_ns = worker_now_ns(&steerer->worker),
				    .gap_ns = steerer->gap_ns,
				    .group_changed_ns = last_change_ns(steerer, group),
			    });
}

static void take_turn(const struct turn *turn)
{
	turn->known->is_failing = false;
	if (reconcile(turn))
		return;
	struct steer_decision move = decide(turn);
	if (move.action == STEER_WAIT && move.reason)
		error_format(&turn->known->note.reason, "%s", move.reason);
	else if (move.action == STEER_REFUSE)
		note_obstacle(turn, "not moving reads off it", move.reason);
	else if (move.action == STEER_CHANGE && turn->steerer->mode == STEER_DRY_RUN)
		note_change(turn, move, true);
	else if (move.action == STEER_CHANGE)
		make_change(turn, move);
}

/* NULL if there is none and none is wanted, or no room. */
static struct known_copy *find_known(struct steerer *steerer, const struct steer_group *group,
				     uint64_t number, bool is_wanted)
{
	struct known_copy *known = steerer->known;

	for (; known < steerer->known + steerer->count; known++)
		if (known->number == number && strcmp(known->group, group->id) == 0)
			return known;
	if (!is_wanted || steerer->count == STEER_MAX_KNOWN)
		return NULL;
	steerer->count++;
	*known = (struct known_copy){.number = number};
	snprintf(known->group, sizeof(known->group), "%s", group->id);
	return known;
}

void steerer_visit(struct steerer *steerer, const struct steer_group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct steer_copy *copy = &group->copies[i];
		bool is_sick = group->facts[i].health != COPY_WELL && steerer->mode != STEER_OFF;
		struct known_copy *known = find_known(steerer, group, copy->number,
						      is_sick || copy->level != LEVEL_FREE);

		if (!known)
			continue;
		if (!copy->out_of_reach)
			take_turn(&(struct turn){steerer, group, copy, known});
		known->is_seen = true;
		known->is_wanted =
			is_sick || known->memory.level != LEVEL_FREE || known->is_failing;
		known->note.diskseq = copy->disk ? copy->disk->info.diskseq : 0;
		known->note.action = steerer->ops->actions[known->memory.level];
		snprintf(known->note.target, sizeof(known->note.target), "%s", group->name);
	}
}

/* One that is well again is kept for a gap, as its last change holds back the next. */
static void forget_and_publish(struct steerer *steerer, struct error *problem)
{
	int64_t now_ns = worker_now_ns(&steerer->worker);

	pthread_mutex_lock(&steerer->lock);
	steerer->note_count = 0;
	for (size_t i = steerer->count; i-- > 0;) {
		struct known_copy *known = &steerer->known[i];

		if (known->is_seen && known->is_wanted && *known->note.reason.text)
			steerer->notes[steerer->note_count++] = known->note;
		if (known->is_seen && known->is_failing)
			error_format(problem, "%s cannot be changed: %s", known->note.target,
				     known->note.reason.text);
		if (!known->is_seen ||
		    (!known->is_wanted && now_ns - known->memory.changed_ns >= steerer->gap_ns))
			*known = steerer->known[--steerer->count];
	}
	pthread_mutex_unlock(&steerer->lock);
}

static void set_problem(struct steerer *steerer, const struct error *problem)
{
	pthread_mutex_lock(&steerer->lock);
	steerer->problem = *problem;
	pthread_mutex_unlock(&steerer->lock);
}

static int64_t look(void *context)
{
	struct steerer *steerer = context;
	struct disk_view view;
	struct error problem = {""}, err;

	for (size_t i = 0; i < steerer->count; i++)
		steerer->known[i].is_seen = false;
	disk_view_open(&view, steerer->services.table);
	int result = steerer->ops->look(steerer, &view, &err);
	disk_view_close(&view);
	if (result >= 0)
		forget_and_publish(steerer, &problem);
	else
		problem = err;
	if (result < 0 && !steerer->worker.stopping && strcmp(err.text, steerer->problem.text) != 0)
		log_line("%s", err.text);
	set_problem(steerer, &problem);
	return result ? LOOK_NS : FOR_EVER_NS;
}

static void undo_all(void *context)
{
	look(context);
}

void steerer_init(struct steerer *steerer, const struct target_ops *ops, void *target,
		  struct steer_services services, enum steer_mode mode, int64_t gap_ns)
{
	steerer->ops = ops;
	steerer->target = target;
	steerer->services = services;
	steerer->mode = mode;
	steerer->gap_ns = gap_ns;
	steerer->worker = (struct worker){steerer->ops->thread_name, 0, -1, look, steerer};
	steerer->worker.finish = steerer->ops->outlasts_agent ? NULL : undo_all;
	steerer->random.state = (uint64_t)clock_now_ns() ^ (uint64_t)getpid() << 40;
	pthread_mutex_init(&steerer->lock, NULL);
}

void steerer_describe(struct steerer *steerer, const struct traced_disk *disk, json_object *steered,
		      json_object *not_steered)
{
	pthread_mutex_lock(&steerer->lock);
	for (size_t i = steerer->note_count; i-- > 0;) {
		const struct steer_note *note = &steerer->notes[i];

		if (note->diskseq != disk->info.diskseq)
			continue;
		json_object *entry = json_object_new_object();
		json_put_text(entry, "target", note->target);
		json_put_text(entry, "reason", note->reason.text);
		if (note->action) {
			json_put_text(entry, "action", note->action);
			json_put_flag(entry, "dry_run", steerer->mode == STEER_DRY_RUN);
		}
		json_object_array_add(note->action ? steered : not_steered, entry);
	}
	pthread_mutex_unlock(&steerer->lock);
}

struct error steerer_problem(struct steerer *steerer)
{
	pthread_mutex_lock(&steerer->lock);
	struct error problem = steerer->problem;
	pthread_mutex_unlock(&steerer->lock);
	return problem;
}

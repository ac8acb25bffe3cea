#include "agent/space/disk_space.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/disk/stack.h"
#include "agent/helper/space.h"
#include "base/clock.h"
#include "base/errand.h"
#include "model/trace/io.h"

#define PATIENCE_NS NS_PER_S

/* An errand's own. */
struct measurement {
	struct helper helper;
	enum helper_job job;
	char name[PATH_MAX];
	struct space space; /* a size of 0 if it cannot be had, which the net is told */
};

/* To a filesystem, which bind mounts and subvolumes show many times, or else to a namespace. */
struct space_question {
	dev_t device;
	char namespace[DISK_NAME_BYTES];
	struct errand *errand;
	int64_t deadline_ns;
	bool counted;
};

struct mount_walk {
	struct space_meter *meter;
	struct disk_space *disks;
	size_t count;
	const struct mount *mount; /* in hand */
	struct space_question *question;
};

static void measure(void *context)
{
	struct measurement *of = context;
	struct error ignored;

	if (of->job == JOB_NVME_SPACE ||
	    (space_of_filesystem(of->name, &of->space, &ignored) < 0 && errno == EACCES))
		helper_space(&of->helper, of->job, of->name, &of->space, &ignored);
}

static struct space_question *find_question(const struct space_meter *meter, dev_t device,
					    const char *namespace)
{
	for (size_t i = 0; i < meter->count; i++)
		if (meter->questions[i].device == device &&
		    strcmp(meter->questions[i].namespace, namespace) == 0)
			return &meter->questions[i];
	return NULL;
}

/* `name` is a mount point of that device, or with device 0 a namespace. */
static void ask(struct space_meter *meter, dev_t device, const char *name)
{
	struct measurement measurement = {*meter->helper, device ? JOB_FS_SPACE : JOB_NVME_SPACE};
	struct space_question question = {device, .deadline_ns = clock_now_ns() + PATIENCE_NS};

	snprintf(question.namespace, sizeof(question.namespace), "%s", device ? "" : name);
	if (find_question(meter, device, question.namespace))
		return;
	struct space_question *questions =
		reallocarray(meter->questions, meter->count + 1, sizeof(*questions));
	if (!questions)
		return;
	meter->questions = questions;
	snprintf(measurement.name, sizeof(measurement.name), "%s", name);
	question.errand = errand_start(measure, &measurement, sizeof(measurement));
	if (question.errand)
		questions[meter->count++] = question;
}

static void add_answer(struct disk_space *disk, const struct space_question *question)
{
	const struct measurement *answer =
		question ? errand_result(question->errand, question->deadline_ns) : NULL;

	disk->late |= !answer;
	disk->used += answer ? (double)answer->space.used : 0;
	disk->size += answer ? (double)answer->space.size : 0;
}

/* It asks on the first walk, and on the second, which has a question in hand, adds the answer. */
static void visit_disk(void *context, const char *name)
{
	struct mount_walk *walk = context;

	for (struct disk_space *disk = walk->disks; disk < walk->disks + walk->count; disk++) {
		if (strcmp(disk->name, name) != 0)
			continue;
		disk->has_filesystem = true;
		if (walk->question)
			add_answer(disk, walk->question);
		else
			ask(walk->meter, walk->mount->device, walk->mount->path);
	}
}

static void visit_device(void *context, const char *name)
{
	stack_each_leaf(name, visit_disk, context);
}

static void ask_mount(void *context, const struct mount *mount)
{
	struct mount_walk *walk = context;

	walk->mount = mount;
	if (!find_question(walk->meter, mount->device, ""))
		stack_each_device_of(mount, visit_device, walk);
}

static void count_mount(void *context, const struct mount *mount)
{
	struct mount_walk *walk = context;

	walk->question = find_question(walk->meter, mount->device, "");
	if (!walk->question || walk->question->counted)
		return;
	walk->question->counted = true;
	stack_each_device_of(mount, visit_device, walk);
}

static void forget_answered(struct space_meter *meter)
{
	for (size_t i = meter->count; i-- > 0;) {
		meter->questions[i].counted = false;
		if (!errand_result(meter->questions[i].errand, 0))
			continue;
		errand_drop(meter->questions[i].errand);
		meter->questions[i] = meter->questions[--meter->count];
	}
}

static bool is_bare_namespace(const struct disk_space *disk)
{
	return !disk->has_filesystem && strncmp(disk->name, "nvme", 4) == 0;
}

void disk_space_measure(struct space_meter *meter, struct disk_space *disks, size_t count)
{
	struct mount_walk walk = {meter, disks, count};
	struct error ignored;

	if (!count)
		return;
	forget_answered(meter);
	for (size_t i = 0; i < count; i++)
		disks[i] = (struct disk_space){.name = disks[i].name};
	stack_each_mount(ask_mount, &walk, &ignored);
	stack_each_mount(count_mount, &walk, &ignored);
	for (size_t i = 0; i < count; i++)
		if (is_bare_namespace(&disks[i]))
			ask(meter, 0, disks[i].name);
	for (struct disk_space *disk = disks; disk < disks + count; disk++) {
		if (is_bare_namespace(disk))
			add_answer(disk, find_question(meter, 0, disk->name));
		disk->space =
			disk->size > 0
				? (uint16_t)lround(fmin(disk->used / disk->size, 1) * IO_SPACE_FULL)
				: IO_SPACE_UNKNOWN;
	}
}

void space_meter_free(struct space_meter *meter)
{
	while (meter->count)
		errand_drop(meter->questions[--meter->count].errand);
	free(meter->questions);
	meter->questions = NULL;
}

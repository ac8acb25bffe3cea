#include "model/slowness/baseline_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model/slowness/old_baseline.h"

#define FORMAT "blkcast-baseline"
#define FORMAT_VERSION 4

#define LATEST_S (INT64_MAX / NS_PER_S)

/* All but the cells, as they are stored. */
struct figures {
	float event_open, unresponsive, accepted;
	float io_ns[TRANSFER_KINDS], byte_ns[TRANSFER_KINDS];
	float lately_ns, closed_ns, writing_ns, queued_ns, ios[IO_KINDS], bytes[IO_KINDS];
	float most_ios[DIRECTIONS], most_bytes[DIRECTIONS];
	struct sickness sickness[LASTING_CHECKS];
};

#define TENSOR(field, rows)                                    \
	{                                                      \
#field, offsetof(struct figures, field), rows, \
			sizeof(((struct figures *)0)->field)   \
	}

static const struct {
	const char *name;
	size_t offset, rows, bytes;
} tensors[] = {
	TENSOR(event_open, 1), TENSOR(unresponsive, 1),
	TENSOR(accepted, 1),   TENSOR(io_ns, 1),
	TENSOR(byte_ns, 1),    TENSOR(lately_ns, 1),
	TENSOR(closed_ns, 1),  TENSOR(writing_ns, 1),
	TENSOR(queued_ns, 1),  TENSOR(ios, 1),
	TENSOR(bytes, 1),      TENSOR(most_ios, 1),
	TENSOR(most_bytes, 1), TENSOR(sickness, LASTING_CHECKS),
};

/* A row for each class and level. The seconds are since the cell was last used. */
struct stored_cell {
	struct cost_point lately, first;
	float unused_s;
};

#define CELL_FLOATS (sizeof(struct stored_cell) / sizeof(float))

static void put_cells(struct safetensors *file, const struct cost *cost)
{
	for (size_t class = 0; class < IO_CLASSES; class ++) {
		struct stored_cell cells[COST_LEVELS] = {0};
		char name[32];

		for (size_t level = 0; level < COST_LEVELS; level++) {
			const struct cost_cell *cell = &cost->cells[class][level];

			if (cost->levels[class] >> level & 1)
				cells[level] =
					(struct stored_cell){cell->lately, cell->first,
							     (float)(cost->clock_s - cell->used_s)};
		}
		snprintf(name, sizeof(name), "class_%zu", class);
		if (cost->levels[class])
			safetensors_put(file, name, (const float *)cells, COST_LEVELS, CELL_FLOATS);
	}
}

int baseline_save(const struct baseline_file *stored, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);
	const struct flow *lately = &stored->usual.lately;
	struct figures figures = {
		.event_open = stored->event_open,
		.unresponsive = stored->unresponsive,
		.accepted = stored->accepted,
		.lately_ns = (float)lately->length_ns,
		.closed_ns = (float)stored->usual.closed_ns,
		.writing_ns = (float)lately->writing_ns,
		.queued_ns = (float)lately->all.queued_ns,
	};
	uint64_t classes = 0;

	memcpy(figures.io_ns, stored->cost.io_ns, sizeof(figures.io_ns));
	memcpy(figures.byte_ns, stored->cost.byte_ns, sizeof(figures.byte_ns));
	memcpy(figures.sickness, stored->sickness, sizeof(figures.sickness));
	for (size_t kind = 0; kind < IO_KINDS; kind++) {
		figures.ios[kind] = (float)lately->ios[kind];
		figures.bytes[kind] = (float)lately->bytes[kind];
	}
	for (size_t way = 0; way < DIRECTIONS; way++) {
		figures.most_ios[way] = (float)stored->usual.most_ios[way];
		figures.most_bytes[way] = (float)stored->usual.most_bytes[way];
	}
	for (size_t class = 0; class < IO_CLASSES; class ++)
		classes |= (uint64_t)(stored->cost.levels[class] != 0) << class;
	safetensors_set(file, "sick_since", "%" PRIu64, stored->since_s);
	safetensors_set(file, "classes", "%" PRIu64, classes);
	for (size_t i = 0; i < COUNT_OF(tensors); i++)
		safetensors_put(file, tensors[i].name,
				(const float *)((const char *)&figures + tensors[i].offset),
				tensors[i].rows,
				tensors[i].bytes / sizeof(float) / tensors[i].rows);
	put_cells(file, &stored->cost);
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

static int get_cells(struct cost *cost, const struct safetensors *file, struct error *err)
{
	uint64_t classes;

	if (safetensors_count(file, "classes", 0, (UINT64_C(1) << IO_CLASSES) - 1, &classes, err) <
	    0)
		return -1;
	for (; classes; classes &= classes - 1) {
		size_t class = (size_t)__builtin_ctzll(classes);
		struct stored_cell cells[COST_LEVELS];
		char name[32];

		snprintf(name, sizeof(name), "class_%zu", class);
		if (safetensors_get(file, name, (float *)cells, COST_LEVELS, CELL_FLOATS, err) < 0)
			return -1;
		for (size_t level = 0; level < COST_LEVELS; level++)
			if (cells[level].first.weight > 0)
				cost_restore(cost, class, level,
					     (struct cost_cell){cells[level].lately,
								cells[level].first,
								-cells[level].unused_s});
	}
	return 0;
}

static int get_newest(struct baseline_file *stored, const struct safetensors *file,
		      struct error *err)
{
	struct figures figures;

	for (size_t i = 0; i < COUNT_OF(tensors); i++)
		if (safetensors_get(file, tensors[i].name,
				    (float *)((char *)&figures + tensors[i].offset),
				    tensors[i].rows,
				    tensors[i].bytes / sizeof(float) / tensors[i].rows, err) < 0)
			return -1;
	if (get_cells(&stored->cost, file, err) < 0)
		return -1;
	stored->event_open = figures.event_open > 0;
	stored->unresponsive = figures.unresponsive > 0;
	stored->accepted = figures.accepted > 0;
	stored->usual = (struct usual_flow){.lately = {.length_ns = figures.lately_ns,
						       .writing_ns = figures.writing_ns,
						       .all.queued_ns = figures.queued_ns},
					    .closed_ns = figures.closed_ns};
	for (size_t way = 0; way < DIRECTIONS; way++) {
		stored->usual.most_ios[way] = figures.most_ios[way];
		stored->usual.most_bytes[way] = figures.most_bytes[way];
	}
	for (size_t kind = 0; kind < IO_KINDS; kind++) {
		stored->usual.lately.ios[kind] = figures.ios[kind];
		stored->usual.lately.bytes[kind] = figures.bytes[kind];
	}
	memcpy(stored->cost.io_ns, figures.io_ns, sizeof(figures.io_ns));
	memcpy(stored->cost.byte_ns, figures.byte_ns, sizeof(figures.byte_ns));
	memcpy(stored->sickness, figures.sickness, sizeof(figures.sickness));
	return 0;
}

static int get_any(struct baseline_file *stored, const struct safetensors *file, struct error *err)
{
	struct old_baseline old;
	uint64_t version;

	if (safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0 ||
	    safetensors_count(file, "format_version", 1, FORMAT_VERSION, &version, err) < 0 ||
	    (version >= 3 &&
	     safetensors_count(file, "sick_since", 0, LATEST_S, &stored->since_s, err) < 0) ||
	    (version == FORMAT_VERSION
		     ? get_newest(stored, file, err)
		     : old_baseline_get(&old, file, (unsigned)version, err)) < 0 ||
	    safetensors_verify(file, err) < 0)
		return -1;
	if (version < FORMAT_VERSION)
		old_baseline_migrate(&old, stored);
	return 0;
}

int baseline_load(struct baseline_file *stored, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_load(path, err);

	memset(stored, 0, sizeof(*stored));
	bool failed = !file || get_any(stored, file, err) < 0;
	safetensors_free(file);
	return failed ? fail_at(err, "%s", path) : 0;
}

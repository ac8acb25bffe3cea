#include "model/failure/methods/trees.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/failure/methods/tree_node.h"

#define SUREST 1e-3F

int examples_add(struct examples *examples, const float *features, bool label)
{
	if (examples->count == examples->room) {
		size_t room = 2 * examples->room + 256;
		float *rows =
			reallocarray(examples->rows, room * (examples->width + 1), sizeof(float));

		if (!rows)
			return -1;
		examples->rows = rows;
		examples->room = room;
	}
	float *row = examples_row(examples, examples->count++);
	memcpy(row, features, examples->width * sizeof(float));
	row[examples->width] = label;
	return 0;
}

size_t examples_positive(const struct examples *examples)
{
	size_t count = 0;

	for (size_t i = 0; i < examples->count; i++)
		count += examples_row(examples, i)[examples->width] > 0;
	return count;
}

float trees_predict(const struct trees *trees, const float *features)
{
	float sum = trees->base;

	for (size_t root = 0; root < trees->count; root = (uint32_t)trees->nodes[root].next) {
		const struct tree_node *node = &trees->nodes[root];

		while (node->low > 0 && !isnan(features[(uint32_t)node->feature]))
			node = &trees->nodes[(uint32_t)node->low +
					     (features[(uint32_t)node->feature] > node->threshold)];
		sum += node->value;
	}
	return sum;
}

float trees_log_odds(float chance)
{
	chance = fminf(fmaxf(chance, 0), 1);
	return logf((chance + SUREST) / (1 - chance + SUREST));
}

struct key {
	char text[2 * NN_MAX_NAME];
};

static struct key key_of(const char *name, const char *part)
{
	struct key key;

	snprintf(key.text, sizeof(key.text), "%s.%s", name, part);
	return key;
}

void trees_put(const struct trees *trees, const char *name, struct safetensors *file)
{
	safetensors_set(file, key_of(name, "count").text, "%zu", trees->count);
	safetensors_put(file, key_of(name, "base").text, &trees->base, 1, 1);
	safetensors_put(file, key_of(name, "nodes").text, (const float *)trees->nodes, trees->count,
			TREE_NODE_FLOATS);
}

/* Every link leads forwards and stays inside, so a walk always ends. */
static int check_nodes(const struct trees *trees, size_t width, struct error *err)
{
	float count = (float)trees->count;

	for (size_t i = 0, root = 0; i < trees->count; i++) {
		const struct tree_node *node = &trees->nodes[i];
		float after = (float)(i + 1);

		if ((node->low != 0 && (node->low < after || node->low > count - 2)) ||
		    node->feature < 0 || node->feature >= (float)width ||
		    (i == root && (node->next < after || node->next > count)))
			return fail(err, "tree node %zu leads nowhere", i);
		root = i == root ? (size_t)node->next : root;
	}
	return 0;
}

int trees_get(struct trees *trees, const char *name, const struct safetensors *file, size_t width,
	      struct error *err)
{
	uint64_t count;

	if (safetensors_count(file, key_of(name, "count").text, 1, TREES_MAX_NODES, &count, err) <
	    0)
		return -1;
	*trees = (struct trees){0, count, count, calloc(count, sizeof(struct tree_node))};
	if (!trees->nodes)
		return fail_no_memory(err);
	if (safetensors_get(file, key_of(name, "base").text, &trees->base, 1, 1, err) < 0 ||
	    safetensors_get(file, key_of(name, "nodes").text, (float *)trees->nodes, count,
			    TREE_NODE_FLOATS, err) < 0)
		return -1;
	return check_nodes(trees, width, err);
}

/* Every value in a model file is finite. No feature is as low as this. */
#define STORED_UNKNOWN (-1e30F)

void examples_put(const struct examples *examples, const char *name, struct safetensors *file)
{
	size_t count = examples->count * (examples->width + 1);

	safetensors_set(file, key_of(name, "examples").text, "%zu", examples->count);
	float *stored = safetensors_reserve(file, key_of(name, "rows").text, examples->count,
					    examples->width + 1);
	for (size_t i = 0; stored && i < count; i++)
		stored[i] = isnan(examples->rows[i]) ? STORED_UNKNOWN : examples->rows[i];
}

int examples_get(struct examples *examples, const char *name, const struct safetensors *file,
		 size_t limit, struct error *err)
{
	uint64_t count;

	if (safetensors_count(file, key_of(name, "examples").text, 0, limit, &count, err) < 0)
		return -1;
	examples->count = examples->room = count;
	examples->rows = calloc(count + 1, (examples->width + 1) * sizeof(float));
	if (!examples->rows)
		return fail_no_memory(err);
	if (safetensors_get(file, key_of(name, "rows").text, examples->rows, count,
			    examples->width + 1, err) < 0)
		return -1;
	for (size_t i = 0; i < count * (examples->width + 1); i++)
		if (!(fabsf(examples->rows[i]) < -STORED_UNKNOWN))
			examples->rows[i] = NAN;
	return 0;
}

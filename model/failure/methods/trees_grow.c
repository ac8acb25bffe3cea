/*
 * Grows trees from histograms. Each example pulls the answer with some weight; a leaf's value is
 * its pull over its weight. For labels of 0 and 1 the best split is then the one Gini would choose.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/failure/methods/tree_node.h"
#include "model/failure/methods/trees.h"
#include "model/nn/loss.h"

#define BINS 255
#define UNKNOWN_BIN BINS

struct load {
	double pull, weight;
};

struct grower {
	struct trees *trees;
	const struct examples *examples;
	struct tree_options tree_options;
	struct random *random; /* NULL to try every feature at each split */
	uint8_t *bins;	       /* [feature][example] */
	struct axis {
		float low, step;
	} * axes;
	struct load *loads;
	uint32_t *order;
	float *answers; /* each example's, from the trees so far */
};

struct branch {
	size_t node, depth;
	uint32_t *members;
	size_t count;
	double least, most; /* its values stay between these, which keeps the signs */
};

struct split {
	double gain, middle;
	double either; /* the value for the examples on both sides */
	size_t feature, bin;
};

static void bin_feature(struct grower *grower, size_t feature)
{
	const struct examples *examples = grower->examples;
	float low = INFINITY, high = -INFINITY;

	for (size_t i = 0; i < examples->count; i++) {
		float value = examples_row(examples, i)[feature];

		low = value < low ? value : low;
		high = value > high ? value : high;
	}
	float step = high > low ? (high - low) / (BINS - 1) : 1;
	grower->axes[feature] = (struct axis){low, step};
	for (size_t i = 0; i < examples->count; i++) {
		float value = examples_row(examples, i)[feature];

		grower->bins[feature * examples->count + i] =
			isnan(value) ? UNKNOWN_BIN
				     : (uint8_t)fminf((value - low) / step + 0.5F, BINS - 1);
	}
}

static int grower_start(struct grower *grower)
{
	size_t count = grower->examples->count + 1, width = grower->examples->width;

	grower->trees->count = 0;
	grower->bins = calloc(count, width);
	grower->axes = calloc(width, sizeof(*grower->axes));
	grower->loads = calloc(count, sizeof(*grower->loads));
	grower->order = calloc(count, sizeof(*grower->order));
	grower->answers = calloc(count, sizeof(*grower->answers));
	if (!grower->bins || !grower->axes || !grower->loads || !grower->order || !grower->answers)
		return -1;
	for (size_t feature = 0; feature < width; feature++)
		bin_feature(grower, feature);
	return 0;
}

static void grower_free(struct grower *grower)
{
	free(grower->bins);
	free(grower->axes);
	free(grower->loads);
	free(grower->order);
	free(grower->answers);
}

static double value_of(const struct grower *grower, const struct branch *branch, struct load load)
{
	return fmin(fmax(load.pull / (load.weight + grower->tree_options.damping), branch->least),
		    branch->most);
}

static double worth_of(const struct grower *grower, const struct branch *branch, struct load load)
{
	double value = value_of(grower, branch, load);

	return value * (2 * load.pull - value * (load.weight + grower->tree_options.damping));
}

static void try_feature(const struct grower *grower, const struct branch *branch, size_t feature,
			struct split *best)
{
	const uint8_t *bins = grower->bins + feature * grower->examples->count;
	struct load by_bin[BINS + 1] = {{0}}, all = {0}, low = {0};
	int sign = grower->tree_options.signs ? grower->tree_options.signs[feature] : 0;

	for (const uint32_t *i = branch->members; i < branch->members + branch->count; i++) {
		by_bin[bins[*i]].pull += grower->loads[*i].pull;
		by_bin[bins[*i]].weight += grower->loads[*i].weight;
	}
	for (size_t bin = 0; bin < BINS; bin++)
		all = (struct load){all.pull + by_bin[bin].pull, all.weight + by_bin[bin].weight};
	double unsplit = worth_of(grower, branch, all);
	for (size_t bin = 0, last = 0; bin < BINS; bin++) {
		struct load high = {all.pull - low.pull, all.weight - low.weight};

		if (by_bin[bin].weight == 0)
			continue;
		if (fmin(low.weight, high.weight) >= grower->tree_options.min_weight) {
			double gain = worth_of(grower, branch, low) +
				      worth_of(grower, branch, high) - unsplit;
			double below = value_of(grower, branch, low),
			       above = value_of(grower, branch, high);

			if (gain > best->gain && sign * (above - below) >= 0)
				*best = (struct split){gain, (below + above) / 2,
						       fmin(fmax(value_of(grower, branch, all),
								 fmin(below, above)),
							    fmax(below, above)),
						       feature, (last + bin - 1) / 2};
		}
		low = (struct load){low.pull + by_bin[bin].pull, low.weight + by_bin[bin].weight};
		last = bin;
	}
}

/* Moves the members whose bin is at most `bin` to the front, and returns how many they are. */
static size_t gather(uint32_t *members, size_t count, const uint8_t *bins, size_t bin)
{
	size_t front = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t member = members[i];

		if (bins[member] <= bin) {
			members[i] = members[front];
			members[front++] = member;
		}
	}
	return front;
}

static int add_nodes(struct trees *trees, size_t count)
{
	if (trees->count + count > trees->room) {
		size_t room = 2 * trees->room + 64;
		struct tree_node *nodes = reallocarray(trees->nodes, room, sizeof(*nodes));

		if (!nodes)
			return -1;
		trees->nodes = nodes;
		trees->room = room;
	}
	memset(trees->nodes + trees->count, 0, count * sizeof(*trees->nodes));
	trees->count += count;
	return 0;
}

static void settle(struct grower *grower, const uint32_t *members, size_t count, float value)
{
	for (size_t i = 0; i < count; i++)
		grower->answers[members[i]] += value;
}

static int grow(struct grower *grower, struct branch branch)
{
	struct trees *trees = grower->trees;
	size_t width = grower->examples->width;
	struct split best = {.gain = 1e-6};
	struct load load = {0};

	for (const uint32_t *i = branch.members; i < branch.members + branch.count; i++)
		load = (struct load){load.pull + grower->loads[*i].pull,
				     load.weight + grower->loads[*i].weight};
	float value = (float)(grower->tree_options.rate * value_of(grower, &branch, load));
	trees->nodes[branch.node].value = value;
	for (size_t feature = 0; branch.depth < grower->tree_options.depth && feature < width;
	     feature++)
		if (!grower->random || random_unit(grower->random) * sqrt((double)width) < 2)
			try_feature(grower, &branch, feature, &best);
	if (best.gain <= 1e-6 || trees->count + 2 + grower->tree_options.trees > TREES_MAX_NODES) {
		settle(grower, branch.members, branch.count, value);
		return 0;
	}

	const uint8_t *bins = grower->bins + best.feature * grower->examples->count;
	struct axis axis = grower->axes[best.feature];
	size_t known = gather(branch.members, branch.count, bins, BINS - 1);
	struct branch low = branch, high = branch;
	int sign = grower->tree_options.signs ? grower->tree_options.signs[best.feature] : 0;

	value = (float)(grower->tree_options.rate * best.either);
	settle(grower, branch.members + known, branch.count - known, value);
	low.count = gather(branch.members, known, bins, best.bin);
	low.node = trees->count;
	high.members += low.count;
	high.count = known - low.count;
	high.node = low.node + 1;
	high.depth = ++low.depth;
	if (sign)
		(sign > 0 ? &low : &high)->most = (sign > 0 ? &high : &low)->least = best.middle;
	trees->nodes[branch.node] = (struct tree_node){
		value, (float)best.feature, axis.low + axis.step * ((float)best.bin + 0.5F),
		(float)low.node};
	return add_nodes(trees, 2) < 0 || grow(grower, low) < 0 ? -1 : grow(grower, high);
}

static int grow_tree(struct grower *grower)
{
	struct branch root = {grower->trees->count, 0, grower->order, 0, -INFINITY, INFINITY};

	for (size_t i = 0; i < grower->examples->count; i++)
		if (grower->loads[i].weight > 0)
			grower->order[root.count++] = (uint32_t)i;
	if (add_nodes(grower->trees, 1) < 0 || grow(grower, root) < 0)
		return -1;
	grower->trees->nodes[root.node].next = (float)grower->trees->count;
	return 0;
}

static float label_of(const struct examples *examples, size_t index)
{
	return examples_row(examples, index)[examples->width];
}

static float share_positive(const struct examples *examples)
{
	return ((float)examples_positive(examples) + 1) / ((float)examples->count + 2);
}

int trees_vote(struct trees *trees, const struct examples *examples,
	       struct tree_options tree_options, struct random *random)
{
	struct grower grower = {trees, examples, tree_options,
				tree_options.trees > 1 ? random : NULL};
	int result = grower_start(&grower);

	grower.tree_options.rate = 1 / (double)tree_options.trees;
	trees->base = share_positive(examples);
	for (size_t tree = 0; result == 0 && tree < tree_options.trees; tree++) {
		memset(grower.loads, 0, examples->count * sizeof(*grower.loads));
		for (size_t i = 0; i < examples->count; i++) {
			size_t drawn = grower.random ? random_below(random, examples->count) : i;

			grower.loads[drawn].pull += label_of(examples, drawn) - trees->base;
			grower.loads[drawn].weight++;
		}
		result = grow_tree(&grower);
	}
	grower_free(&grower);
	return result;
}

int trees_boost(struct trees *trees, const struct examples *examples,
		struct tree_options tree_options)
{
	struct grower grower = {trees, examples, tree_options};
	int result = grower_start(&grower);

	trees->base = trees_log_odds(share_positive(examples));
	for (size_t tree = 0; result == 0 && tree < tree_options.trees; tree++) {
		for (size_t i = 0; i < examples->count; i++) {
			double chance = nn_sigmoid(trees->base + grower.answers[i]);

			grower.loads[i] = (struct load){label_of(examples, i) - chance,
							chance * (1 - chance)};
		}
		result = grow_tree(&grower);
	}
	grower_free(&grower);
	return result;
}

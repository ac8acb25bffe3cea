/* Private to the files that grow and store trees. */
#ifndef MODEL_FAILURE_METHODS_TREE_NODE_H
#define MODEL_FAILURE_METHODS_TREE_NODE_H

/* All floats, so that the nodes are stored as they are: as a tensor of five columns. */
struct tree_node {
	float value;
	float feature, threshold;
	/* The child for a feature up to the threshold; the other child follows it. 0 in a leaf. */
	float low;
	float next; /* in a root, where the next tree starts */
};

#define TREE_NODE_FLOATS (sizeof(struct tree_node) / sizeof(float))
#define TREES_MAX_NODES (1 << 18)

#endif

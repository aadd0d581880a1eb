/* A calling-context tree of raw addresses, with metrics on its leaves. The caller locks it. */
#ifndef SYNCSCOPE_AGENT_PROFILE_TREE_H
#define SYNCSCOPE_AGENT_PROFILE_TREE_H

#include "agent/profile/locks.h"
#include "model/profile.h"

/* Its first ROOT_COUNT nodes are roots, as in a profile. */
struct tree_node {
    struct tree_node_key {
        uint64_t parent, module, address;
    } key;
    uint32_t twin; /* its node in the profile that the tree is drained to */
};

/* A waiter's metrics are kept by histogram bucket, so that a wait touches one row. */
struct tree_sample {
    struct tree_sample_key {
        uint64_t stack, lock; /* pointers */
        uint32_t role, bucket;
    } key;
    uint32_t leaf;
    struct metrics metrics;
    uint64_t longest;
};

struct tree {
    struct table nodes, samples;
    uint32_t twinned; /* so many nodes have their twin */
    bool changed;     /* since it was last drained */
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

/* These return false if there is no memory. */
bool tree_add_wait(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                   uint64_t time);
bool tree_add_blame(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                    enum role role, struct metrics blame);

/* Takes back an earlier tree_add_wait(), even one that has been drained: the metrics wrap. */
void tree_retract_wait(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                       uint64_t time);

/* Returns false if there is no memory for the sample. */
typedef bool tree_sink_t(void *context, struct tree *from, const struct tree_sample *sample);

/* Moves the metrics to the sink, and leaves them at zero. Returns how many waits it refused. */
uint64_t tree_drain(struct tree *tree, tree_sink_t *sink, void *context);

/* A sink whose context is another tree. */
tree_sink_t tree_absorb;

#endif

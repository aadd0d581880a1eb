/*
 * A calling-context tree of raw addresses, with metrics on its leaves. Each thread has one, which
 * is regularly *drained*: its metrics move elsewhere, and its nodes stay. The caller does the
 * locking.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_TREE_H
#define SYNCSCOPE_AGENT_PROFILE_TREE_H

#include "agent/profile/locks.h"
#include "model/profile.h"

/* Its first ROOT_COUNT nodes are roots, as in a profile. */
struct tree_node {
    struct tree_node_key {
        uint64_t parent, module, address;
    } key;
    uint32_t exported_as; /* the matching node of the profile that the tree is drained to */
};

/* A waiter's metrics have a row for each histogram bucket, so that a wait updates only one row. */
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
    uint32_t exported_count; /* the first nodes, up to this count, have `exported_as` set */
    bool changed;            /* since it was last drained */
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

/* These return false if there is no memory. */
bool tree_add_wait(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                   uint64_t time);
bool tree_add_blame(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                    enum role role, struct metrics blame);

/* Adds a hold that stands for `weight` of the same length. */
bool tree_add_hold(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                   uint64_t time, uint32_t weight);

/*
 * Undoes an earlier tree_add_wait(). If that has been drained, the metrics go negative by wrapping.
 */
void tree_retract_wait(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                       uint64_t time);

/* Returns false if there is no memory for the sample. */
typedef bool tree_sink_t(void *context, struct tree *from, const struct tree_sample *sample);

/* Moves the metrics to the sink, and leaves them at zero. Returns how many waits it refused. */
uint64_t tree_drain(struct tree *tree, tree_sink_t *sink, void *context);

/* A sink that adds each sample to the tree given as its context. */
tree_sink_t tree_absorb;

#endif

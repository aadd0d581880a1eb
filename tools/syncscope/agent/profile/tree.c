/* The nodes and samples of a calling-context tree are rows of two hash tables. */
#include "agent/profile/tree.h"

void tree_init(struct tree *tree)
{
    *tree =
        (struct tree){.nodes = TABLE_OF(struct tree_node), .samples = TABLE_OF(struct tree_sample)};
}

void tree_free(struct tree *tree)
{
    table_clear(&tree->nodes);
    table_clear(&tree->samples);
    tree_init(tree);
}

/* Adds a node for each frame, from the outermost inwards. Returns the leaf, or NO_ROW. */
static uint32_t insert_stack(struct tree *tree, const struct stack *stack)
{
    const struct code_address *frames = stack_frames(stack);
    uint32_t node = COMPLETE_ROOT;

    for (uint64_t root = tree->nodes.count; root < ROOT_COUNT; root++) {
        if (table_intern(&tree->nodes, &(struct tree_node_key){NO_ROW, 0, root}) == NO_ROW)
            return NO_ROW;
    }
    for (size_t i = 0; i < stack_depth(stack) && node != NO_ROW; i++) {
        const struct tree_node_key key = {node, (uintptr_t)frames[i].module, frames[i].address};

        node = i == 0 && key.address == 0 ? INCOMPLETE_ROOT : table_intern(&tree->nodes, &key);
    }
    return node;
}

static bool add(struct tree *tree, const struct tree_sample_key *key, struct metrics metrics,
                uint64_t longest)
{
    uint32_t row = table_find(&tree->samples, key);

    if (row == NO_ROW) {
        const uint32_t leaf = insert_stack(tree, (const struct stack *)(uintptr_t)key->stack);

        if (leaf == NO_ROW || (row = table_intern(&tree->samples, key)) == NO_ROW)
            return false;
        ((struct tree_sample *)table_row(&tree->samples, row))->leaf = leaf;
    }

    struct tree_sample *sample = table_row(&tree->samples, row);
    metrics_add(&sample->metrics, metrics);
    if (longest > sample->longest)
        sample->longest = longest;
    tree->changed = true;
    return true;
}

static struct tree_sample_key waiter_key(const struct stack *stack, const struct known_lock *lock,
                                         uint64_t time)
{
    return (struct tree_sample_key){(uintptr_t)stack, (uintptr_t)lock, ROLE_WAITER,
                                    histogram_bucket(time)};
}

bool tree_add_wait(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                   uint64_t time)
{
    const struct tree_sample_key key = waiter_key(stack, lock, time);

    return add(tree, &key, (struct metrics){1, time}, time);
}

void tree_retract_wait(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                       uint64_t time)
{
    const struct tree_sample_key key = waiter_key(stack, lock, time);

    (void)add(tree, &key, (struct metrics){UINT64_MAX, -time}, 0);
}

bool tree_add_blame(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                    enum role role, struct metrics blame)
{
    const struct tree_sample_key key = {(uintptr_t)stack, (uintptr_t)lock, role, 0};

    return add(tree, &key, blame, 0);
}

bool tree_add_hold(struct tree *tree, const struct stack *stack, const struct known_lock *lock,
                   uint64_t time, uint32_t weight)
{
    const struct tree_sample_key key = {(uintptr_t)stack, (uintptr_t)lock, ROLE_TIMED_HOLD, 0};

    return add(tree, &key, (struct metrics){weight, weight * time}, time);
}

uint64_t tree_drain(struct tree *tree, tree_sink_t *sink, void *context)
{
    uint64_t lost = 0;

    for (uint32_t i = 0; tree->changed && i < tree->samples.count; i++) {
        struct tree_sample *sample = table_row(&tree->samples, i);

        if (!sample->metrics.count && !sample->metrics.total)
            continue;
        if (!sink(context, tree, sample) && sample->key.role == ROLE_WAITER &&
            (int64_t)sample->metrics.count > 0)
            lost += sample->metrics.count;
        sample->metrics = (struct metrics){0};
        sample->longest = 0;
    }
    tree->changed = false;
    return lost;
}

bool tree_absorb(void *into, struct tree *from, const struct tree_sample *sample)
{
    (void)from;
    return add(into, &sample->key, sample->metrics, sample->longest);
}

/* Adds one profile to another. Each table is merged after those that its rows refer to. */
#include "base/arena.h"
#include "model/profile.h"

struct merge {
    struct profile *into;
    const struct profile *from;
    bool pooled;
    /* For each row of `from`, its number in `into`. */
    uint32_t *strings, *modules, *frames, *nodes, *processes, *locks, *samples;
};

static uint32_t renumber(const uint32_t *numbers, uint64_t old)
{
    return old == NO_ROW ? NO_ROW : numbers[old];
}

static uint32_t merge_string(const struct merge *merge, uint32_t number)
{
    return profile_intern_string(merge->into, profile_string(merge->from, number), SIZE_MAX);
}

static uint32_t merge_module(const struct merge *merge, uint32_t number)
{
    struct module_key key = profile_module(merge->from, number)->key;

    key.path = merge->strings[key.path];
    key.build_id = merge->strings[key.build_id];
    key.function = merge->strings[key.function];
    return table_intern(&merge->into->modules, &key);
}

static uint32_t merge_frame(const struct merge *merge, uint32_t number)
{
    struct frame_key key = profile_frame(merge->from, number)->key;

    key.module = renumber(merge->modules, key.module);
    return table_intern(&merge->into->frames, &key);
}

static uint32_t merge_node(const struct merge *merge, uint32_t number)
{
    const struct node_key old = profile_node(merge->from, number)->key;

    if (number < ROOT_COUNT)
        return number;
    return table_intern(&merge->into->nodes,
                        &(struct node_key){merge->nodes[old.parent], merge->frames[old.frame]});
}

static uint32_t merge_process(const struct merge *merge, uint32_t number)
{
    const struct process_key old = profile_process(merge->from, number)->key;
    const struct process_key key = {merge->pooled ? 0 : old.id, merge->strings[old.command]};

    return table_intern(&merge->into->processes, &key);
}

static uint32_t merge_lock(const struct merge *merge, uint32_t number)
{
    const struct lock *old = profile_lock(merge->from, number);
    struct lock_key key = old->key;

    key.module = renumber(merge->modules, key.module);
    key.process = merge->processes[key.process];
    key.name = merge->strings[key.name];
    key.pool = renumber(merge->nodes, key.pool);
    if (merge->pooled && key.module == NO_ROW && key.pool == NO_ROW) {
        key.address = key.bit = 0;
        key.pool = COMPLETE_ROOT;
    }

    const uint32_t merged = table_intern(&merge->into->locks, &key);
    if (merged == NO_ROW)
        return NO_ROW;

    struct lock *lock = profile_lock(merge->into, merged);
    lock->flags |= old->flags;
    metrics_add(&lock->waits, old->waits);
    if (old->longest > lock->longest)
        lock->longest = old->longest;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        lock->histogram[bucket] += old->histogram[bucket];
    return merged;
}

static uint32_t merge_sample(const struct merge *merge, uint32_t number)
{
    const struct sample *old = profile_sample(merge->from, number);
    const struct sample_key key = {merge->nodes[old->key.node], merge->locks[old->key.lock],
                                   old->key.role};
    const uint32_t merged = table_intern(&merge->into->samples, &key);

    if (merged != NO_ROW)
        metrics_add(&profile_sample(merge->into, merged)->metrics, old->metrics);
    return merged;
}

bool profile_merge(struct profile *into, const struct profile *from, bool pooled)
{
    struct merge merge = {.into = into, .from = from, .pooled = pooled};
    const struct {
        uint32_t count;
        uint32_t **numbers;
        uint32_t (*merge_row)(const struct merge *merge, uint32_t number);
    } steps[] = {
        {from->strings.count, &merge.strings, merge_string},
        {from->modules.count, &merge.modules, merge_module},
        {from->frames.count, &merge.frames, merge_frame},
        {from->nodes.count, &merge.nodes, merge_node},
        {from->processes.count, &merge.processes, merge_process},
        {from->locks.count, &merge.locks, merge_lock},
        {from->samples.count, &merge.samples, merge_sample},
    };
    const size_t step_count = sizeof steps / sizeof *steps;
    bool ok = true;

    for (size_t step = 0; ok && step < step_count; step++) {
        uint32_t *numbers = arena_allocate(steps[step].count * sizeof *numbers);

        *steps[step].numbers = numbers;
        ok = numbers != NULL;
        for (uint32_t row = 0; ok && row < steps[step].count; row++)
            ok = (numbers[row] = steps[step].merge_row(&merge, row)) != NO_ROW;
    }
    for (size_t step = 0; step < step_count; step++)
        arena_free(*steps[step].numbers, steps[step].count * sizeof(uint32_t));
    into->dropped += from->dropped;
    into->unfinished += from->unfinished;
    return ok;
}

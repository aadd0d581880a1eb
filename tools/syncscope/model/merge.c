/* Adds one profile to another. Each table is merged after those that its rows refer to. */
#include "base/arena.h"
#include "model/profile.h"

struct merge {
    struct profile *into;
    const struct profile *from;
    bool pooled;
    /* For each row of `from`, its number in `into`. */
    uint32_t *strings, *modules, *frames, *nodes, *processes, *locks, *samples, *hold_sites,
        *causes, *unseen_waits, *threads;
};

static uint32_t renumber(const uint32_t *numbers, uint64_t old)
{
    return old == NO_ROW ? NO_ROW : numbers[old];
}

static uint32_t copy_string(struct profile *into, const struct profile *from, uint32_t string)
{
    return profile_intern_string(into, profile_string(from, string), SIZE_MAX);
}

static uint32_t merge_string(const struct merge *merge, uint32_t number)
{
    return copy_string(merge->into, merge->from, number);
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

static struct hold_site_key renumber_site(const struct merge *merge, struct hold_site_key old)
{
    return (struct hold_site_key){merge->nodes[old.node], merge->locks[old.lock]};
}

static uint32_t merge_hold_site(const struct merge *merge, uint32_t number)
{
    const struct hold_site *old = profile_hold_site(merge->from, number);
    struct hold_site *site = profile_add_hold_site(merge->into, renumber_site(merge, old->key));

    if (!site)
        return NO_ROW;
    metrics_add(&site->holds, old->holds);
    if (old->longest > site->longest)
        site->longest = old->longest;
    site->sampled_waiting += old->sampled_waiting;
    site->idle_waiting += old->idle_waiting;
    site->samples += old->samples;
    return (uint32_t)(site - profile_hold_site(merge->into, 0));
}

static uint32_t merge_cause(const struct merge *merge, uint32_t number)
{
    const struct hold_cause *old = profile_hold_cause(merge->from, number);
    const struct hold_cause_key key = {renumber_site(merge, old->key.holder),
                                       renumber(merge->locks, old->key.via), old->key.activity,
                                       merge->nodes[old->key.node]};
    const uint32_t merged = table_intern(&merge->into->causes, &key);

    if (merged != NO_ROW)
        profile_hold_cause(merge->into, merged)->time += old->time;
    return merged;
}

static uint32_t merge_unseen_wait(const struct merge *merge, uint32_t number)
{
    const struct unseen_wait *old = profile_unseen_wait(merge->from, number);
    const uint32_t merged = table_intern(&merge->into->unseen_waits,
                                         &(struct unseen_wait_key){merge->nodes[old->key.node]});

    if (merged != NO_ROW)
        profile_unseen_wait(merge->into, merged)->time += old->time;
    return merged;
}

/* The threads of pooled processes become one, so that their number does not keep growing. */
static uint32_t merge_thread(const struct merge *merge, uint32_t number)
{
    const struct thread *old = profile_thread(merge->from, number);
    const struct thread_key key = {merge->processes[old->key.process],
                                   merge->pooled ? 0 : old->key.id};
    const uint32_t merged = table_intern(&merge->into->threads, &key);

    if (merged != NO_ROW && old->name && key.id)
        profile_thread(merge->into, merged)->name = merge->strings[old->name];
    return merged;
}

static bool merge_timeline(const struct merge *merge)
{
    const struct timeline *from = &merge->from->timeline;
    struct timeline *into = &merge->into->timeline;

    for (size_t i = 0; i < from->count; i++) {
        struct span span = from->spans[i];

        span.thread = merge->threads[span.thread];
        span.lock = merge->locks[span.lock];
        span.node = merge->nodes[span.node];
        if (!timeline_add(into, &span))
            return false;
    }
    if (from->floor > into->floor)
        into->floor = from->floor;
    return true;
}

/* The loader knows a library by the name of a link, and /proc by that of its file. */
static uint32_t intern_by_build_id(struct profile *profile, const struct module_key *module)
{
    for (uint32_t row = 0; module->build_id && row < profile->modules.count; row++) {
        if (profile_module(profile, row)->key.build_id == module->build_id)
            return row;
    }
    return table_intern(&profile->modules, module);
}

static uint32_t copy_frame(struct profile *into, const struct profile *from, uint32_t frame)
{
    struct frame_key key = profile_frame(from, frame)->key;

    if (key.module != NO_ROW) {
        struct module_key module = profile_module(from, key.module)->key;

        if ((module.path = copy_string(into, from, module.path)) == NO_ROW ||
            (module.build_id = copy_string(into, from, module.build_id)) == NO_ROW ||
            (module.function = copy_string(into, from, module.function)) == NO_ROW ||
            (key.module = intern_by_build_id(into, &module)) == NO_ROW)
            return NO_ROW;
    }
    return table_intern(&into->frames, &key);
}

uint32_t profile_copy_stack(struct profile *into, const struct profile *from, uint32_t node)
{
    uint32_t frames[MAX_STACK_DEPTH];
    size_t depth = 0;

    for (; node >= ROOT_COUNT; node = profile_node(from, node)->key.parent)
        frames[depth++] = profile_node(from, node)->key.frame;
    while (depth > 0 && node != NO_ROW) {
        const uint32_t frame = copy_frame(into, from, frames[--depth]);

        node =
            frame == NO_ROW ? NO_ROW : table_intern(&into->nodes, &(struct node_key){node, frame});
    }
    return node;
}

bool profile_merge_mapped(struct profile *into, const struct profile *from, bool pooled,
                          struct row_map *map)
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
        {from->hold_sites.count, &merge.hold_sites, merge_hold_site},
        {from->causes.count, &merge.causes, merge_cause},
        {from->unseen_waits.count, &merge.unseen_waits, merge_unseen_wait},
        {from->threads.count, &merge.threads, merge_thread},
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
    ok = ok && merge_timeline(&merge);
    for (uint32_t row = 0; ok && map && row < from->nodes.count; row++)
        map->nodes[row] = merge.nodes[row];
    for (uint32_t row = 0; ok && map && row < from->locks.count; row++)
        map->locks[row] = merge.locks[row];
    for (size_t step = 0; step < step_count; step++)
        arena_free(*steps[step].numbers, steps[step].count * sizeof(uint32_t));
    into->dropped += from->dropped;
    into->unfinished += from->unfinished;
    return ok;
}

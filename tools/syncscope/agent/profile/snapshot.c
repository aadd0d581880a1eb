#include "agent/profile/snapshot.h"

#include "agent/export.h"
#include "agent/profile/threads.h"
#include "agent/timed_lock.h"

/* Where a tree is drained to. */
struct destination {
    const struct snapshot *snapshot;
    struct profile *profile;
    bool changed;
};

struct walk {
    struct destination ended;
    struct tree ongoing;
    uint64_t ongoing_count;
};

/* Each of these returns false if there is no memory. */

/* A parent has a lower number than its children, so one pass over the new nodes will do. */
static bool add_nodes(struct profile *profile, struct tree *tree)
{
    for (; tree->twinned < tree->nodes.count; tree->twinned++) {
        struct tree_node *node = table_row(&tree->nodes, tree->twinned);
        const struct code_address code = {(const void *)(uintptr_t)node->key.module,
                                          (uintptr_t)node->key.address};

        node->twin = tree->twinned;
        if (tree->twinned < ROOT_COUNT)
            continue;
        node->twin =
            ((struct tree_node *)table_row(&tree->nodes, (uint32_t)node->key.parent))->twin;
        if (!export_frame(profile, &node->twin, code))
            return false;
    }
    return true;
}

static bool add_lock(const struct destination *to, const struct known_lock *lock, uint32_t *row)
{
    const struct lock_identity *identity = lock_identity(lock);
    struct profile *profile = to->profile;
    const struct process_key process = {
        to->snapshot->process_id, profile_intern_string(profile, to->snapshot->command, SIZE_MAX)};
    struct lock_key key = {
        .address = identity->address - (lock->module ? lock->module->bias : 0),
        .name = profile_intern_string(profile, identity->name, SIZE_MAX),
        .pool = NO_ROW,
        .kind = identity->kind,
        .bit = identity->bit,
    };

    return process.command != NO_ROW && key.name != NO_ROW &&
           (key.process = table_intern(&profile->processes, &process)) != NO_ROW &&
           export_module(profile, lock->module, &key.module) &&
           (!identity->pool || export_stack(profile, identity->pool, &key.pool)) &&
           (*row = table_intern(&profile->locks, &key)) != NO_ROW;
}

static bool add_sample(void *context, struct tree *from, const struct tree_sample *sample)
{
    struct destination *to = context;
    struct profile *profile = to->profile;
    const struct known_lock *known = (const void *)(uintptr_t)sample->key.lock;
    struct sample_key key = {.role = sample->key.role};

    to->changed = true;
    if (!add_nodes(profile, from) || !add_lock(to, known, &key.lock))
        return false;
    key.node = ((const struct tree_node *)table_row(&from->nodes, sample->leaf))->twin;

    const uint32_t row = table_intern(&profile->samples, &key);
    struct lock *lock = profile_lock(profile, key.lock);
    const bool is_wait = key.role == ROLE_WAITER;
    /* The wait that this takes back may be one that there was no memory for. */
    if (row == NO_ROW ||
        (int64_t)(profile_sample(profile, row)->metrics.count + sample->metrics.count) < 0 ||
        (is_wait && (int64_t)(lock->histogram[sample->key.bucket] + sample->metrics.count) < 0))
        return false;
    metrics_add(&profile_sample(profile, row)->metrics, sample->metrics);
    lock->flags |= lock_flags(known);
    if (is_wait) {
        metrics_add(&lock->waits, sample->metrics);
        lock->histogram[sample->key.bucket] += sample->metrics.count;
        if (sample->longest > lock->longest)
            lock->longest = sample->longest;
    }
    return true;
}

static void visit(void *context, struct thread *thread)
{
    struct walk *walk = context;

    threads_count_dropped(tree_drain(&thread->tree, add_sample, &walk->ended));
    for (unsigned i = 0; i < thread->wait_stack.depth; i++) {
        const struct open_wait *wait = &thread->waits[i];

        walk->ongoing_count += tree_add_wait(&walk->ongoing, wait->stack, wait->ticket.lock,
                                             (uint64_t)(monotonic_now() - wait->ticket.began));
    }
}

bool snapshot_init(struct snapshot *snapshot, uint32_t process_id, const char *command)
{
    *snapshot = (struct snapshot){.process_id = process_id, .command = command};
    return profile_init(&snapshot->ended) && profile_init(&snapshot->ongoing);
}

bool snapshot_take(struct snapshot *snapshot)
{
    struct walk walk = {.ended = {snapshot, &snapshot->ended, false}};
    struct destination ongoing = {snapshot, &snapshot->ongoing, false};

    tree_init(&walk.ongoing);
    threads_visit(visit, &walk);

    const uint64_t dropped = threads_count_dropped(0);
    snapshot->changed |= walk.ended.changed || dropped != snapshot->ended.dropped;
    snapshot->ended.dropped = dropped;

    profile_free(&snapshot->ongoing);
    const bool ready = profile_init(&snapshot->ongoing);
    if (ready)
        snapshot->ongoing.unfinished =
            walk.ongoing_count - tree_drain(&walk.ongoing, add_sample, &ongoing);
    tree_free(&walk.ongoing);
    return ready;
}

/* Converts the samples in the threads' trees to rows of a profile, and their logs to a trace. */
#include "agent/profile/aggregate.h"

#include "agent/export.h"
#include "agent/profile/fibers.h"
#include "agent/profile/threads.h"
#include "agent/timed_lock.h"

/* Where a tree is drained to. */
struct destination {
    struct aggregate *aggregate;
    struct profile *profile;
    bool changed;
};

struct walk {
    struct destination ended;
    struct tree ongoing;
    uint64_t ongoing_count;
    struct event_log log;
};

struct cached_row {
    struct cached_row_key {
        uint64_t address;
    } key;
    uint32_t row;
};

/* The three add functions return false if there is no memory. */

/* A parent has a lower number than its children, so one loop over the new nodes is enough. */
static bool add_nodes(struct profile *profile, struct tree *tree)
{
    for (; tree->exported_count < tree->nodes.count; tree->exported_count++) {
        struct tree_node *node = table_row(&tree->nodes, tree->exported_count);
        const struct code_address code = {(const void *)(uintptr_t)node->key.module,
                                          (uintptr_t)node->key.address};

        node->exported_as = tree->exported_count;
        if (tree->exported_count < ROOT_COUNT)
            continue;
        node->exported_as =
            ((struct tree_node *)table_row(&tree->nodes, (uint32_t)node->key.parent))->exported_as;
        if (!export_frame(profile, &node->exported_as, code))
            return false;
    }
    return true;
}

static bool add_lock(const struct destination *to, const struct known_lock *lock, uint32_t *row)
{
    const struct lock_identity *identity = lock_identity(lock);
    struct profile *profile = to->profile;
    const struct process_key process = {
        to->aggregate->process_id,
        profile_intern_string(profile, to->aggregate->command, SIZE_MAX)};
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

static bool add_holds(struct profile *profile, struct hold_site_key key,
                      const struct tree_sample *sample)
{
    struct hold_site *site = profile_add_hold_site(profile, key);

    if (!site)
        return false;
    metrics_add(&site->holds, sample->metrics);
    if (sample->longest > site->longest)
        site->longest = sample->longest;
    return true;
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
    key.node = ((const struct tree_node *)table_row(&from->nodes, sample->leaf))->exported_as;
    if (key.role == ROLE_TIMED_HOLD)
        return add_holds(profile, (struct hold_site_key){key.node, key.lock}, sample);

    const uint32_t row = table_intern(&profile->samples, &key);
    struct lock *lock = profile_lock(profile, key.lock);
    const bool is_wait = key.role == ROLE_WAITER;
    /* A count must not go negative, as it would by retracting a wait that had been dropped. */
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

/* The row of one or the other, whichever is not NULL. NO_ROW if both are, or without memory. */
static uint32_t traced_row(struct destination *to, const struct stack *stack,
                           const struct known_lock *lock)
{
    struct table *rows = &to->aggregate->rows;
    const struct cached_row_key key = {stack ? (uintptr_t)stack : (uintptr_t)lock};
    uint32_t cached = key.address ? table_find(rows, &key) : NO_ROW;
    uint32_t row;

    if (cached != NO_ROW)
        return ((const struct cached_row *)table_row(rows, cached))->row;
    if (!key.address ||
        !(stack ? export_stack(to->profile, stack, &row) : add_lock(to, lock, &row)))
        return NO_ROW;
    to->changed = true;
    if ((cached = table_intern(rows, &key)) != NO_ROW)
        ((struct cached_row *)table_row(rows, cached))->row = row;
    return row;
}

static uint8_t flags_of_object(const struct logged_event *logged)
{
    if (logged->event.kind != KIND_FUTEX)
        return kind_is_idle(logged->event.kind) ? 0 : TRACE_IS_LOCK;

    const uint32_t flags = logged->lock ? lock_flags(logged->lock) : LOCK_VALUE_VARIED;
    return futex_is_lock(flags) ? TRACE_IS_LOCK : flags & LOCK_VALUE_VARIED ? 0 : TRACE_MAY_BE_LOCK;
}

static void export_event(struct destination *to, const struct logged_event *logged,
                         struct buffer *out)
{
    struct trace_event event = logged->event;

    event.node = traced_row(to, logged->stack, NULL);
    event.lock = traced_row(to, NULL, logged->lock);
    event.flags |= flags_of_object(logged);
    buffer_append(out, &event, sizeof event);
}

static void export_ended_event(void *context, const struct logged_event *logged)
{
    struct destination *to = context;

    export_event(to, logged, &to->aggregate->events);
}

static void add_ongoing(void *context, const struct open_wait *wait)
{
    struct walk *walk = context;
    const int64_t time = monotonic_now() - wait->entry.began;

    if (time >= 0)
        walk->ongoing_count +=
            tree_add_wait(&walk->ongoing, wait->stack, wait->entry.lock, (uint64_t)time);
}

static void visit(void *context, struct profiled_thread *thread)
{
    struct walk *walk = context;

    threads_count_dropped(tree_drain(&thread->tree, add_sample, &walk->ended));
    event_log_move(&walk->log, &thread->log);
    for (unsigned i = 0; i < thread->wait_stack.depth; i++) {
        const struct open_wait *wait = &thread->waits[i];
        const struct logged_event event =
            event_of_wait(thread, wait, (struct thread_time){.now = monotonic_now()}, WAIT_GAVE_UP);

        add_ongoing(walk, wait);
        export_event(&walk->ended, &event, &walk->ended.aggregate->open_waits);
    }
}

bool aggregate_init(struct aggregate *aggregate, uint32_t process_id, const char *command)
{
    *aggregate = (struct aggregate){
        .rows = TABLE_OF(struct cached_row), .process_id = process_id, .command = command};
    return profile_init(&aggregate->ended) && profile_init(&aggregate->ongoing);
}

bool aggregate_update(struct aggregate *aggregate)
{
    struct walk walk = {.ended = {aggregate, &aggregate->ended, false}};
    struct destination ongoing = {aggregate, &aggregate->ongoing, false};

    tree_init(&walk.ongoing);
    buffer_free(&aggregate->events);
    buffer_free(&aggregate->open_waits);
    threads_visit(visit, &walk);
    fibers_visit_waits(add_ongoing, &walk);
    if (!event_log_drain(&walk.log, export_ended_event, &walk.ended))
        buffer_append(&aggregate->events, &(struct trace_event){.type = TRACE_GAP},
                      sizeof(struct trace_event));

    const uint64_t dropped = threads_count_dropped(0);
    aggregate->changed |= walk.ended.changed || dropped != aggregate->ended.dropped;
    aggregate->ended.dropped = dropped;

    profile_free(&aggregate->ongoing);
    const bool ready = profile_init(&aggregate->ongoing);
    if (ready)
        aggregate->ongoing.unfinished =
            walk.ongoing_count - tree_drain(&walk.ongoing, add_sample, &ongoing);
    tree_free(&walk.ongoing);
    return ready;
}

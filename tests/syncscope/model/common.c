#include "tests/syncscope/model/common.h"

#include <stdio.h>

_Thread_local unsigned failing_allocation;
static _Atomic size_t bytes_held; /* relaxed, or it would hide the arena's races from TSan */

void *__real_arena_allocate(size_t size);
void __real_arena_free(void *block, size_t size);

void *__wrap_arena_allocate(size_t size)
{
    void *block =
        failing_allocation && --failing_allocation == 0 ? NULL : __real_arena_allocate(size);

    atomic_fetch_add_explicit(&bytes_held, block ? size : 0, memory_order_relaxed);
    return block;
}

void __wrap_arena_free(void *block, size_t size)
{
    atomic_fetch_sub_explicit(&bytes_held, block ? size : 0, memory_order_relaxed);
    __real_arena_free(block, size);
}

int check_nothing_leaked(__attribute__((unused)) void **state)
{
    failing_allocation = 0;
    arena_set_limit(SIZE_MAX);
    return atomic_exchange(&bytes_held, 0) != 0;
}

static uint64_t generator;

static uint32_t below(uint64_t limit)
{
    return (uint32_t)(next_random(&generator) % limit);
}

/* Every width up to `bits` is as likely, since the width decides the encoding. */
static uint64_t number(unsigned bits)
{
    const unsigned width = 1 + below(bits);

    return next_random(&generator) >> (64 - width);
}

static uint32_t optional(const struct table *table)
{
    return below(table->count + 1) - 1;
}

static uint32_t any_string(struct profile *p)
{
    char text[MAX_STRING_LENGTH];
    const size_t length = below(50) ? below(12) : sizeof text;

    if (below(2))
        return below(p->strings.count);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(1 + below(255));
    return profile_intern_string(p, text, length);
}

/*
 * Decoding adds the "=NAME" string that the format stores for a logical module. It is added here
 * too, so that a profile equals its decoded copy. format.c tests a profile that lacks it.
 */
static void add_module(struct profile *p)
{
    struct module_key key = {.path = any_string(p)};
    char id[16];

    if (below(4)) {
        (void)snprintf(id, sizeof id, "%.0x", (unsigned)number(32));
        key.build_id = profile_intern_string(p, id, SIZE_MAX);
        key.size = number(64);
        key.modified = number(64);
    } else {
        (void)snprintf(id, sizeof id, "=%.0u", below(8));
        profile_intern_string(p, id, SIZE_MAX);
        key.kind = MODULE_LOGICAL;
        key.function = profile_intern_string(p, id + 1, SIZE_MAX);
    }
    table_intern(&p->modules, &key);
}

static void add_wait(struct profile *p, struct lock *lock, uint32_t row)
{
    const uint64_t time = number(50);
    const struct metrics wait = {1, time};

    metrics_add(&lock->waits, wait);
    lock->histogram[histogram_bucket(time)] += 1;
    lock->longest = time > lock->longest ? time : lock->longest;
    for (uint64_t role = below(2) + 1; role-- > 0;) {
        const struct sample_key key = {below(p->nodes.count), row, role};

        metrics_add(&profile_sample(p, table_intern(&p->samples, &key))->metrics, wait);
    }
}

static void add_holds(struct profile *p, unsigned rows)
{
    for (uint32_t n = below(rows + 1); n > 0; n--) {
        struct hold_site *site = profile_add_hold_site(
            p, (struct hold_site_key){below(p->nodes.count), below(p->locks.count)});

        site->holds = (struct metrics){number(30), number(48)};
        site->longest = number(64);
        site->idle_waiting = number(46);
        site->sampled_waiting = site->idle_waiting + number(46);
        site->samples = number(30);
        site->gain.least = number(46);
        site->gain.most = site->gain.least + number(46);
        site->gain.doubt = below(DOUBT_COUNT);
    }
    for (uint32_t n = below(rows + 1); n > 0; n--) {
        const struct hold_cause_key key = {{below(p->nodes.count), below(p->locks.count)},
                                           optional(&p->locks),
                                           below(ACTIVITY_COUNT),
                                           below(p->nodes.count)};

        profile_hold_cause(p, table_intern(&p->causes, &key))->time = number(48);
    }
}

static void add_timeline(struct profile *p, unsigned rows)
{
    for (uint32_t n = 1 + below(rows + 1); n > 0; n--) {
        const struct thread_key key = {below(p->processes.count), 1 + below(1 << 22)};
        const uint32_t name = any_string(p);

        profile_thread(p, table_intern(&p->threads, &key))->name = name;
    }
    for (uint32_t n = below(rows + 1); n > 0; n--) {
        const uint64_t contended = number(46);

        assert_true(timeline_add(
            &p->timeline, &(struct span){number(62), contended + number(46), number(48), contended,
                                         below(p->threads.count), below(p->locks.count),
                                         below(p->nodes.count), below(SPAN_TYPE_COUNT)}));
    }
}

struct profile random_profile(uint64_t seed, unsigned rows)
{
    struct profile profile, *p = &profile;

    generator = seed;
    assert_true(profile_init(p));
    p->flags = below(ALL_PROFILE_FLAGS + 1);
    p->command = any_string(p);
    p->started = number(62);
    p->duration = number(62);
    p->process_count = number(32);
    p->dropped = number(40);
    p->unfinished = number(40);
    for (uint32_t n = below(rows + 1); n > 0; n--)
        add_module(p);
    for (uint32_t n = below(rows + 1); n > 0; n--)
        table_intern(&p->frames, &(struct frame_key){number(64), optional(&p->modules)});
    for (uint32_t n = below(rows + 1); n > 0 && p->frames.count; n--)
        table_intern(&p->nodes, &(struct node_key){below(p->nodes.count), below(p->frames.count)});
    for (uint32_t n = below(rows + 1); n > 0; n--)
        table_intern(&p->processes, &(struct process_key){below(1 << 22), any_string(p)});
    for (uint32_t n = below(rows + 1); n > 0 && p->processes.count; n--) {
        const struct lock_key key = {number(64),
                                     below(2) ? NO_ROW : optional(&p->modules),
                                     below(p->processes.count),
                                     below(2) ? 0 : any_string(p),
                                     below(2) ? NO_ROW : optional(&p->nodes),
                                     below(KIND_COUNT),
                                     below(64)};
        const uint32_t row = table_intern(&p->locks, &key);

        profile_lock(p, row)->flags = below(ALL_LOCK_FLAGS + 1);
        for (uint32_t waits = below(4); waits > 0; waits--)
            add_wait(p, profile_lock(p, row), row);
    }
    for (uint32_t n = below(rows + 1); n > 0; n--)
        table_intern(&p->missed_programs, &(struct missed_program_key){any_string(p)});
    for (uint32_t n = below(rows + 1); n > 0 && p->modules.count; n--) {
        const struct label_key key = {number(64), below(p->modules.count), below(MAX_INLINE_DEPTH)};
        struct label *label = profile_label(p, table_intern(&p->labels, &key));

        label->name = any_string(p);
        label->file = any_string(p);
        label->line = (uint32_t)number(30);
    }
    p->processors = number(20);
    p->delay = number(48);
    for (uint32_t n = below(rows + 1); n > 0; n--) {
        const struct unseen_wait_key key = {below(p->nodes.count)};

        profile_unseen_wait(p, table_intern(&p->unseen_waits, &key))->time = number(48);
    }
    if (p->locks.count) {
        add_holds(p, rows);
        add_timeline(p, rows);
    }
    return profile;
}

/* Rows start as zeros, so their padding compares equal, and no new field can be overlooked. */
static bool same_rows(const struct table *a, const struct table *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->rows, b->rows, (size_t)a->count * a->row_size) == 0);
}

static bool same_timelines(const struct timeline *a, const struct timeline *b)
{
    return a->count == b->count && a->floor == b->floor &&
           (!a->count || memcmp(a->spans, b->spans, a->count * sizeof *a->spans) == 0);
}

bool profiles_equal(const struct profile *a, const struct profile *b)
{
    bool same = memcmp(a, b, offsetof(struct profile, strings)) == 0 &&
                a->strings.count == b->strings.count;

    for (uint32_t i = 0; same && i < a->strings.count; i++)
        same = strcmp(profile_string(a, i), profile_string(b, i)) == 0;
    return same && same_rows(&a->modules, &b->modules) && same_rows(&a->frames, &b->frames) &&
           same_rows(&a->nodes, &b->nodes) && same_rows(&a->processes, &b->processes) &&
           same_rows(&a->locks, &b->locks) && same_rows(&a->samples, &b->samples) &&
           same_rows(&a->missed_programs, &b->missed_programs) &&
           same_rows(&a->labels, &b->labels) && same_rows(&a->hold_sites, &b->hold_sites) &&
           same_rows(&a->causes, &b->causes) && same_rows(&a->unseen_waits, &b->unseen_waits) &&
           same_rows(&a->threads, &b->threads) && same_timelines(&a->timeline, &b->timeline);
}

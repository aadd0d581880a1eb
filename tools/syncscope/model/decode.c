/* Decodes the bytes that docs/format.md specifies. They may be damaged, so all are checked. */
#include <string.h>

#include "base/arena.h"
#include "model/format.h"

/* After an error every read gives 0, so a caller need only check for one before it uses a row. */
struct reader {
    struct profile *profile;
    const unsigned char *next, *end;
    const char *error;
    uint64_t counts, times; /* the sums of all that were read */
    uint32_t string_count;  /* in the encoded table; get_module() may add more to the profile */
};

const char decode_no_memory[] = "there is not enough memory to read it";

static uint64_t refuse(struct reader *in, const char *error)
{
    if (!in->error)
        in->error = error;
    return 0;
}

/* Unsigned LEB128. */
static uint64_t get(struct reader *in)
{
    uint64_t value = 0;

    for (unsigned shift = 0; !in->error; shift += 7) {
        if (in->next == in->end)
            return refuse(in, "a table runs past the end");

        const uint64_t byte = *in->next++;
        if (shift == 63 && byte > 1)
            return refuse(in, "a number has more than 64 bits");
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return 0;
}

static uint32_t get_below(struct reader *in, uint64_t limit, const char *error)
{
    const uint64_t value = get(in);

    return (uint32_t)(value < limit ? value : refuse(in, error));
}

static uint32_t get_row(struct reader *in, const struct table *table)
{
    return get_below(in, table->count, "it refers to a row that is not there");
}

static uint32_t get_string_number(struct reader *in)
{
    return get_below(in, in->string_count, "it refers to a row that is not there");
}

static uint32_t get_optional_row(struct reader *in, const struct table *table)
{
    return get_below(in, table->count + 1, "it refers to a row that is not there") - 1;
}

static uint32_t get_row_count(struct reader *in, uint32_t most)
{
    const uint32_t count = get_below(in, most + 1, "a table has more rows than the format allows");

    return count <= (size_t)(in->end - in->next)
               ? count
               : (uint32_t)refuse(in, "a table runs past the end");
}

/* Reads a number and adds it to `sum`, which must stay below 2^63. */
static uint64_t get_summed(struct reader *in, uint64_t *sum)
{
    const uint64_t value = get(in);

    if (value > INT64_MAX - *sum)
        return refuse(in, "its counts or times add up to more than 63 bits");
    *sum += value;
    return value;
}

static struct metrics get_metrics(struct reader *in)
{
    const uint64_t count = get_summed(in, &in->counts);

    return (struct metrics){count, get_summed(in, &in->times)};
}

static void check_added(struct reader *in, uint32_t number, uint32_t expected)
{
    if (number != expected)
        refuse(in, number == NO_ROW ? decode_no_memory : "a row is there twice");
}

/* The new row, or NULL after any error. */
static void *add_row(struct reader *in, struct table *table, const void *key)
{
    const uint32_t expected = table->count;

    if (!in->error)
        check_added(in, table_intern(table, key), expected);
    return in->error ? NULL : table_row(table, expected);
}

static void get_string(struct reader *in)
{
    const uint32_t length = get_below(in, MAX_STRING_LENGTH + 1, "a string is too long");
    const uint32_t expected = in->profile->strings.count;

    if (length > (size_t)(in->end - in->next) || memchr(in->next, '\0', length))
        refuse(in, "a string is cut short");
    if (in->error)
        return;
    check_added(in, profile_intern_string(in->profile, (const char *)in->next, length), expected);
    in->next += length;
}

static void get_module(struct reader *in)
{
    struct module_key key = {.kind = MODULE_ELF};

    key.path = get_string_number(in);
    key.build_id = get_string_number(in);
    key.size = get(in);
    key.modified = get(in);

    /* This is how the format stores a logical module. See struct logical_id in encode.c. */
    const char *build_id = profile_string(in->profile, key.build_id);
    if (*build_id == '=') {
        key.kind = MODULE_LOGICAL;
        key.build_id = 0;
        key.function = profile_intern_string(in->profile, build_id + 1, SIZE_MAX);
        if (key.function == NO_ROW)
            refuse(in, decode_no_memory);
    }
    add_row(in, &in->profile->modules, &key);
}

static void get_frame(struct reader *in)
{
    struct frame_key key;

    key.module = get_optional_row(in, &in->profile->modules);
    key.address = get(in);
    add_row(in, &in->profile->frames, &key);
}

static void get_nodes(struct reader *in)
{
    const uint32_t count = ROOT_COUNT + get_row_count(in, MAX_ROWS);
    uint16_t *depths = arena_allocate(count * sizeof *depths);

    if (!depths) {
        refuse(in, decode_no_memory);
        return;
    }
    for (uint32_t i = ROOT_COUNT; i < count && !in->error; i++) {
        struct node_key key;

        key.parent = i - 1 - get_row(in, &in->profile->nodes);
        key.frame = get_row(in, &in->profile->frames);
        depths[i] = depths[key.parent] + 1;
        if (depths[i] > MAX_STACK_DEPTH)
            refuse(in, "a stack is deeper than the format allows");
        add_row(in, &in->profile->nodes, &key);
    }
    arena_free(depths, count * sizeof *depths);
}

static void get_process(struct reader *in)
{
    struct process_key key;

    key.id = get_below(in, INT32_MAX, "a process id is out of range");
    key.command = get_string_number(in);
    add_row(in, &in->profile->processes, &key);
}

static void get_histogram(struct reader *in, struct lock *lock)
{
    const uint64_t used = get(in);
    uint64_t sum = 0;

    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (used >> bucket & 1)
            lock->histogram[bucket] = get_summed(in, &sum);
    }
    if (used >> HISTOGRAM_BUCKETS || sum != lock->waits.count)
        refuse(in, "a histogram does not add up");
}

static void get_lock(struct reader *in)
{
    struct lock_key key;

    key.process = get_row(in, &in->profile->processes);
    key.kind = get_below(in, KIND_COUNT, "a lock is of no known kind");
    key.module = get_optional_row(in, &in->profile->modules);
    key.address = get(in);
    key.bit = get_below(in, 64, "a bit lock's bit is out of range");
    key.name = get_string_number(in);
    key.pool = get_optional_row(in, &in->profile->nodes);

    struct lock *lock = add_row(in, &in->profile->locks, &key);
    if (!lock)
        return;
    lock->flags = get_below(in, ALL_LOCK_FLAGS + 1, "a lock has an unknown flag");
    lock->waits = get_metrics(in);
    lock->longest = get(in);
    if (lock->longest > lock->waits.total)
        refuse(in, "a lock's longest wait is more than its total");
    get_histogram(in, lock);
}

static void get_sample(struct reader *in)
{
    struct sample_key key;

    key.node = get_row(in, &in->profile->nodes);
    key.lock = get_row(in, &in->profile->locks);
    key.role = get_below(in, ROLE_COUNT, "a sample has no known role");

    struct sample *sample = add_row(in, &in->profile->samples, &key);
    if (sample)
        sample->metrics = get_metrics(in);
}

static void get_missed_program(struct reader *in)
{
    const struct missed_program_key key = {get_string_number(in)};

    add_row(in, &in->profile->missed_programs, &key);
}

static void get_label(struct reader *in)
{
    struct label_key key;

    key.module = get_row(in, &in->profile->modules);
    key.address = get(in);
    key.level = get_below(in, MAX_INLINE_DEPTH, "a label is inlined too deeply");

    struct label *label = add_row(in, &in->profile->labels, &key);
    if (!label)
        return;
    label->name = get_string_number(in);
    label->file = get_string_number(in);
    label->line = get_below(in, INT32_MAX, "a line number is out of range");
}

static struct hold_site_key get_hold_site_key(struct reader *in)
{
    const uint32_t node = get_row(in, &in->profile->nodes);

    return (struct hold_site_key){node, get_row(in, &in->profile->locks)};
}

static void get_hold_site(struct reader *in)
{
    const struct hold_site_key key = get_hold_site_key(in);
    struct hold_site *site = add_row(in, &in->profile->hold_sites, &key);

    if (!site)
        return;
    site->holds = get_metrics(in);
    site->longest = get(in);
    site->sampled_waiting = get_summed(in, &in->times);
    site->idle_waiting = get(in);
    site->samples = get_summed(in, &in->counts);
    site->gain.least = get(in);
    site->gain.most = get_summed(in, &in->times);
    site->gain.doubt = get_below(in, DOUBT_COUNT, "a gain has no known doubt");
    if (site->idle_waiting > site->sampled_waiting || site->gain.least > site->gain.most)
        refuse(in, "a part is more than its whole");
}

static void get_cause(struct reader *in)
{
    struct hold_cause_key key;

    key.holder = get_hold_site_key(in);
    key.via = get_optional_row(in, &in->profile->locks);
    key.activity = get_below(in, ACTIVITY_COUNT, "a cause has no known activity");
    key.node = get_row(in, &in->profile->nodes);

    struct hold_cause *cause = add_row(in, &in->profile->causes, &key);
    if (cause)
        cause->time = get_summed(in, &in->times);
}

static void get_unseen_wait(struct reader *in)
{
    const struct unseen_wait_key key = {get_row(in, &in->profile->nodes)};
    struct unseen_wait *wait = add_row(in, &in->profile->unseen_waits, &key);

    if (wait)
        wait->time = get_summed(in, &in->times);
}

static void get_thread(struct reader *in)
{
    struct thread_key key;

    key.process = get_row(in, &in->profile->processes);
    key.id = get_below(in, INT32_MAX, "a thread id is out of range");

    struct thread *thread = add_row(in, &in->profile->threads, &key);
    if (thread)
        thread->name = get_string_number(in);
}

static void get_spans(struct reader *in)
{
    struct timeline *timeline = &in->profile->timeline;
    const uint32_t count = get_row_count(in, MAX_SPANS);

    if (!timeline_reserve(timeline, count))
        refuse(in, decode_no_memory);
    while (timeline->count < count && !in->error) {
        struct span *span = &timeline->spans[timeline->count++];
        uint64_t clock = 0;

        span->type = get_below(in, SPAN_TYPE_COUNT, "a span has no known type");
        span->thread = get_row(in, &in->profile->threads);
        span->lock = get_row(in, &in->profile->locks);
        span->node = get_row(in, &in->profile->nodes);
        span->begin = get_summed(in, &clock);
        span->duration = get_summed(in, &in->times);
        span->blame = get_summed(in, &in->times);
        span->contended = get(in);
        if (span->duration > INT64_MAX - clock)
            refuse(in, "its counts or times add up to more than 63 bits");
        if (span->contended > span->duration)
            refuse(in, "a part is more than its whole");
    }
}

static void get_table(struct reader *in, uint32_t most, void (*get_one)(struct reader *in))
{
    for (uint32_t left = get_row_count(in, most); left > 0 && !in->error; left--)
        get_one(in);
}

static void get_summary(struct reader *in)
{
    struct profile *profile = in->profile;
    uint64_t clock = 0;

    profile->flags = get_below(in, ALL_PROFILE_FLAGS + 1, "it has an unknown flag");
    profile->command = get_string_number(in);
    profile->started = get_summed(in, &clock);
    profile->duration = get_summed(in, &clock);
    profile->process_count = get_summed(in, &in->counts);
    profile->dropped = get_summed(in, &in->counts);
    profile->unfinished = get_summed(in, &in->counts);
}

static void get_parts_of_version_2(struct reader *in)
{
    in->profile->processors = get_below(in, INT32_MAX, "the number of processors is out of range");
    in->profile->delay = get_summed(in, &in->times);
    in->profile->timeline.floor = get(in);
    get_table(in, MAX_ROWS, get_hold_site);
    get_table(in, MAX_ROWS, get_cause);
    get_table(in, MAX_ROWS, get_unseen_wait);
    get_table(in, MAX_ROWS, get_thread);
    get_spans(in);
}

const char *profile_decode_version(struct profile *profile, const unsigned char *bytes, size_t size,
                                   uint32_t version)
{
    struct reader in = {.profile = profile, .next = bytes, .end = bytes + size};

    get_table(&in, MAX_ROWS, get_string);
    in.string_count = profile->strings.count;
    get_summary(&in);
    get_table(&in, MAX_ROWS, get_module);
    get_table(&in, MAX_ROWS, get_frame);
    get_nodes(&in);
    get_table(&in, MAX_ROWS, get_process);
    get_table(&in, MAX_LOCKS, get_lock);
    get_table(&in, MAX_ROWS, get_sample);
    get_table(&in, MAX_ROWS, get_missed_program);
    get_table(&in, MAX_ROWS, get_label);
    if (version >= 2)
        get_parts_of_version_2(&in);
    if (in.next != in.end)
        refuse(&in, "there are bytes after the last table");
    return in.error;
}

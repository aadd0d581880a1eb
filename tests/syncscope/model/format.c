/* These bytes come from docs/format.md, so an error in both directions cannot cancel out. */
#include <stdlib.h>

#include "tests/syncscope/model/common.h"

enum part {
    STRINGS,
    SUMMARY,
    MODULES,
    FRAMES,
    NODES,
    PROCESSES,
    LOCKS,
    SAMPLES,
    MISSED,
    LABELS,
    FIRST_OF_VERSION_2,
    SETTINGS = FIRST_OF_VERSION_2,
    HOLD_SITES,
    CAUSES,
    UNSEEN_WAITS,
    THREADS,
    SPANS,
    PARTS
};

static const char *const example[PARTS] = {
    [STRINGS] = "2  1 0x70  2 0x61 0x62",
    [SUMMARY] = "2 1 1000 2000 3 4 5",
    [MODULES] = "1  1 2 6 7",
    [FRAMES] = "2  1 0x1234  0 0xffffffffffffffff",
    [NODES] = "2  1 0  0 1",
    [PROCESSES] = "1  42 1",
    [LOCKS] = "1  0 11 1 0x4000 63 2 0  5 3 900 600  0x280 2 1",
    [SAMPLES] = "1  3 0 1 2 300",
    [MISSED] = "1  2",
    [LABELS] = "1  0 0x1234 63 1 2 77",
    [SETTINGS] = "8 50 60",
    [HOLD_SITES] = "1  3 0  0 400 350  90 80 0  10 20 4",
    [CAUSES] = "1  3 0 1 1 2 70",
    [UNSEEN_WAITS] = "1  2 30",
    [THREADS] = "1  0 43 2",
    [SPANS] = "1  2 0 0 3 100 200 300 150",
};

static void append_number(struct buffer *body, uint64_t value)
{
    do {
        buffer_append(body, &(unsigned char){value % 128 + (value >= 128 ? 128 : 0)}, 1);
    } while (value /= 128);
}

/* The example with other numbers for one part. "N*" repeats the next number N times. */
static struct buffer body_with(enum part changed, const char *numbers, enum part end)
{
    struct buffer body = {0};

    for (enum part part = 0; part < end; part++) {
        for (char *next = (char *)(part == changed ? numbers : example[part]); *next;) {
            uint64_t value = strtoull(next, &next, 0), times = 1;

            if (*next == '*') {
                times = value;
                value = strtoull(next + 1, &next, 0);
            }
            while (times--)
                append_number(&body, value);
        }
    }
    return body;
}

static void check_verdict(const void *bytes, size_t size, const char *expected)
{
    struct profile p;

    assert_true(profile_init(&p));
    const char *fault = profile_decode(&p, bytes, size);
    assert_string_equal(fault ? fault : "", expected);
    profile_free(&p);
}

TEST(each_version_keeps_its_meaning)
{
    const struct lock lock = {
        {.address = 0x4000, .name = 2, .pool = NO_ROW, .kind = KIND_SYNC_BITLOCK, .bit = 63},
        LOCK_SAMPLED | LOCK_VALUE_VARIED,
        {3, 900},
        600,
        {[7] = 2, [9] = 1}};
    struct buffer body = body_with(PARTS, NULL, FIRST_OF_VERSION_2), again = {0};
    struct profile p, expected;

    assert_true(profile_init(&p) && profile_init(&expected));
    expected.flags = PROFILE_KEEPS_RECURSION;
    expected.command = profile_intern_string(&expected, "p", 1);
    expected.started = 1000;
    expected.duration = 2000;
    expected.process_count = 3;
    expected.dropped = 4;
    expected.unfinished = 5;
    profile_intern_string(&expected, "ab", 2);
    table_intern(&expected.modules, &(struct module_key){1, 2, 6, 7, MODULE_ELF, 0});
    table_intern(&expected.frames, &(struct frame_key){0x1234, 0});
    table_intern(&expected.frames, &(struct frame_key){UINT64_MAX, NO_ROW});
    table_intern(&expected.nodes, &(struct node_key){COMPLETE_ROOT, 0});
    table_intern(&expected.nodes, &(struct node_key){2, 1});
    table_intern(&expected.processes, &(struct process_key){42, 1});
    memcpy(profile_lock(&expected, table_intern(&expected.locks, &lock)), &lock, sizeof lock);
    table_intern(&expected.samples, &(struct sample_key){3, 0, ROLE_HOLDER});
    profile_sample(&expected, 0)->metrics = (struct metrics){2, 300};
    table_intern(&expected.missed_programs, &(struct missed_program_key){2});
    struct label *label = profile_label(
        &expected, table_intern(&expected.labels, &(struct label_key){0x1234, 0, 63}));
    label->name = 1;
    label->file = 2;
    label->line = 77;

    assert_null(profile_decode_version(&p, body.bytes, body.size, 1));
    assert_true(profiles_equal(&p, &expected));
    buffer_free(&body);
    profile_free(&p);

    const struct hold_site site = {{3, 0}, {0, 400}, 350, 90, 80, 0, {10, 20, DOUBT_UNSEEN_HOLDS}};
    const struct hold_cause_key cause = {{3, 0}, 0, ACTIVITY_BLOCKED, 2};
    expected.processors = 8;
    expected.delay = 50;
    expected.timeline.floor = 60;
    *profile_add_hold_site(&expected, site.key) = site;
    profile_hold_cause(&expected, table_intern(&expected.causes, &cause))->time = 70;
    profile_unseen_wait(&expected,
                        table_intern(&expected.unseen_waits, &(struct unseen_wait_key){2}))
        ->time = 30;
    profile_thread(&expected, table_intern(&expected.threads, &(struct thread_key){0, 43}))->name =
        2;
    assert_true(
        timeline_add(&expected.timeline, &(struct span){100, 200, 300, 150, 0, 0, 3, SPAN_HOLD}));
    body = body_with(PARTS, NULL, PARTS);
    assert_true(profile_init(&p));
    assert_null(profile_decode_version(&p, body.bytes, body.size, 2));
    assert_true(profiles_equal(&p, &expected));
    profile_encode(&expected, &again);
    assert_int_equal(again.size, body.size);
    assert_memory_equal(again.bytes, body.bytes, body.size);
    buffer_free(&body);
    buffer_free(&again);
    profile_free(&p);
    profile_free(&expected);
}

static uint32_t add_logical_module(struct profile *p, const char *file, const char *function)
{
    struct module_key key = {.kind = MODULE_LOGICAL};

    key.path = profile_intern_string(p, file, SIZE_MAX);
    key.function = profile_intern_string(p, function, SIZE_MAX);
    return table_intern(&p->modules, &key);
}

TEST(a_logical_module_is_stored_in_the_build_id)
{
    /* Two modules share "=f", which the encoder must add once. "=g" is there already. */
    static const char expected[] = "\6\1a\1f\1b\1g\2=g\2=f"
                                   "\0\0\0\0\0\0\0"
                                   "\3\1\6\0\0\3\6\0\0\1\5\0\0"
                                   "\0\0\0\0\0\0\0"
                                   "\0\0\0\0\0\0\0\0";
    struct buffer body = {0};
    struct profile p, decoded;

    assert_true(profile_init(&p) && profile_init(&decoded));
    add_logical_module(&p, "a", "f");
    add_logical_module(&p, "b", "f");
    add_logical_module(&p, "a", "g");
    profile_intern_string(&p, "=g", SIZE_MAX);
    for (unsigned nth = 1; !failing_allocation; nth++) {
        buffer_free(&body);
        failing_allocation = nth;
        profile_encode(&p, &body);
        assert_int_equal(body.failed, !failing_allocation);
    }
    failing_allocation = 0;
    assert_int_equal(body.size, sizeof expected - 1);
    assert_memory_equal(body.bytes, expected, body.size);

    assert_null(profile_decode(&decoded, body.bytes, body.size));
    profile_intern_string(&p, "=f", SIZE_MAX);
    assert_true(profiles_equal(&p, &decoded));
    buffer_free(&body);
    profile_free(&p);
    profile_free(&decoded);
}

TEST(the_name_of_a_logical_module_is_not_a_string_of_the_file)
{
    /* The decoder adds "f" as string 2, and the one missed program then refers to that number. */
    static const char body[] = "\1\2=f"
                               "\0\0\0\0\0\0\0"
                               "\1\0\1\0\0"
                               "\0\0\0\0\0\1\2\0";

    check_verdict(body, sizeof body - 1, "it refers to a row that is not there");
}

TEST(each_fault_is_named_and_each_limit_is_exact)
{
    const char *const no_row = "it refers to a row that is not there";
    const char *const too_many = "a table has more rows than the format allows";
    const char *const too_much = "its counts or times add up to more than 63 bits";
    const char *const too_great = "a part is more than its whole";
    const struct {
        enum part part;
        const char *numbers, *fault;
    } cases[] = {
        {STRINGS, "0x1000000", "a table runs past the end"},
        {STRINGS, "0x1000001", too_many},
        {STRINGS, "2  1 97  4096 4096*97", ""},
        {STRINGS, "2  1 97  4097 4097*97", "a string is too long"},
        {STRINGS, "2  1 97  4096", "a string is cut short"},
        {STRINGS, "2  1 97  2 97 0", "a string is cut short"},
        {STRINGS, "2  1 97  1 97", "a row is there twice"},
        {SUMMARY, "64 1 0 0 0 0 0", "it has an unknown flag"},
        {SUMMARY, "0 3 0 0 0 0 0", no_row},
        {SUMMARY, "0 1 0x7fffffffffffffff 1 0 0 0", too_much},
        {SUMMARY, "0 1 0 0 0 0x7ffffffffffffffa 0", ""},
        {SUMMARY, "0 1 0 0 0 0x7ffffffffffffffa 1", too_much},
        {MODULES, "1  3 0 0 0", no_row},
        {MODULES, "1  0 0x100000000 0 0", no_row},
        {FRAMES, "2  1 5  2 5", no_row},
        {FRAMES, "2  1 5  1 5", "a row is there twice"},
        {NODES, "2  2 0  0 0", no_row},
        {NODES, "2  0 2  0 0", no_row},
        {NODES, "1024  2048*0", ""},
        {NODES, "1025  2050*0", "a stack is deeper than the format allows"},
        {PROCESSES, "1  0x7fffffff 0", "a process id is out of range"},
        {PROCESSES, "1  1 3", no_row},
        {LOCKS, "0x100001", too_many},
        {LOCKS, "1  1 0 0 0 0 0 0  5*0", no_row},
        {LOCKS, "1  0 0 0 0 0 3 0  5*0", no_row},
        {LOCKS, "1  0 0 0 0 0 0 5  5*0", no_row},
        {LOCKS, "1  0 38 0 0 0 0 0  5*0", "a lock is of no known kind"},
        {LOCKS, "1  0 0 0 0 64 0 0  5*0", "a bit lock's bit is out of range"},
        {LOCKS, "1  7*0  8 0 0 0  0", "a lock has an unknown flag"},
        {LOCKS, "1  7*0  0 1 1 2  1 1", "a lock's longest wait is more than its total"},
        {LOCKS, "1  7*0  0 2 1 1  1 1", "a histogram does not add up"},
        {LOCKS, "1  7*0  0 0 0 0  0x1000000000000", "a histogram does not add up"},
        {LOCKS, "1  7*0  0 0 0 0  3 2*0x8000000000000000", too_much},
        {SAMPLES, "1  4 0 0 1 1", no_row},
        {SAMPLES, "1  0 1 0 1 1", no_row},
        {SAMPLES, "1  0 0 3 1 1", "a sample has no known role"},
        {SAMPLES, "1  0 0 0 1 0x7fffffffffffffff", too_much},
        {MISSED, "1  3", no_row},
        {LABELS, "1  1 0 0 0 0 0", no_row},
        {LABELS, "1  0 0 0 3 0 0", no_row},
        {LABELS, "1  0 0 0 0 3 0", no_row},
        {LABELS, "1  0 0 64 0 0 0", "a label is inlined too deeply"},
        {LABELS, "1  0 0 0 0 0 0x7fffffff", "a line number is out of range"},
        {LABELS, "2  0 0 0 1 1 1  0 0 0 2 2 2", "a row is there twice"},
        {SETTINGS, "0x7fffffff 0 0", "the number of processors is out of range"},
        {HOLD_SITES, "1  4 0  9*0", no_row},
        {HOLD_SITES, "1  0 1  9*0", no_row},
        {HOLD_SITES, "1  0 0  0 0 0  1 2 0  0 0 0", too_great},
        {HOLD_SITES, "1  0 0  0 0 0  0 0 0  2 1 0", too_great},
        {HOLD_SITES, "1  0 0  8*0 9", "a gain has no known doubt"},
        {CAUSES, "1  0 0 2 0 0 0", no_row},
        {CAUSES, "1  0 0 0 0 4 0", no_row},
        {CAUSES, "1  0 0 0 5 0 0", "a cause has no known activity"},
        {CAUSES, "1  5*0 0x7fffffffffffffff", too_much},
        {UNSEEN_WAITS, "1  4 0", no_row},
        {THREADS, "1  1 0 0", no_row},
        {THREADS, "1  0 0x7fffffff 0", "a thread id is out of range"},
        {SPANS, "0x40001", too_many},
        {SPANS, "0x40000  0x200000*0", ""},
        {SPANS, "1  3 7*0", "a span has no known type"},
        {SPANS, "1  0 1 6*0", no_row},
        {SPANS, "1  0 0 1 5*0", no_row},
        {SPANS, "1  0 0 0 4 4*0", no_row},
        {SPANS, "1  4*0 0x7fffffffffffffff 1 0 0", too_much},
        {SPANS, "1  4*0 0 1 0 2", too_great},
        {SPANS, "", "a table runs past the end"},
        {SPANS, "0  0", "there are bytes after the last table"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer body = body_with(cases[i].part, cases[i].numbers, PARTS);

        check_verdict(body.bytes, body.size, cases[i].fault);
        buffer_free(&body);
    }
    check_verdict("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x02", 10, "a number has more than 64 bits");
}

TEST(a_full_timeline_sheds_its_shortest_spans)
{
    struct timeline timeline = {0};
    size_t longer = 0;

    for (uint64_t i = 0; i < 3 * MAX_SPANS; i++)
        assert_true(timeline_add(&timeline,
                                 &(struct span){.duration = i % 100000, .blame = i ? 0 : 1 << 30}));
    for (uint64_t i = 0; i < 3 * MAX_SPANS; i++)
        longer += i % 100000 >= timeline.floor;
    assert_in_range(timeline.count, MAX_SPANS / 3, MAX_SPANS);
    assert_int_equal(timeline.capacity, MAX_SPANS);
    assert_int_equal(timeline.count, longer + 1);
    assert_int_equal(timeline.spans[0].blame, 1 << 30);
    timeline_free(&timeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_version_keeps_its_meaning),
        CASE(a_logical_module_is_stored_in_the_build_id),
        CASE(the_name_of_a_logical_module_is_not_a_string_of_the_file),
        CASE(each_fault_is_named_and_each_limit_is_exact),
        CASE(a_full_timeline_sheds_its_shortest_spans),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

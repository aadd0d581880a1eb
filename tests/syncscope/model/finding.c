/*
 * Usage: test-syncscope-finding SYNCSCOPE
 * The command's handling of findings, on messages that are built by hand. No agent is linked.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/libsync_frames.h"
#include "host/findings.h"
#include "host/signature.h"
#include "report/finding_json.h"
#include "report/finding_text.h"
#include "report/schedule_text.h"
#include "tests/syncscope/model/common.h"

enum {
    MAIN_THREAD = 10,
    WORKER = 11,
};

/* The message that is being built. The program's file does not exist, so its labels are used. */
static struct profile profile;
static struct buffer records;
static struct buffer parts;
static struct findings findings;

static int set_up(__attribute__((unused)) void **state)
{
    findings_init(&findings);
    require_memory(profile_init(&profile));
    row_of(&profile.modules, &(struct module_key){.path = string_of(&profile, "/missing/program")});
    row_of(&profile.processes, &(struct process_key){0});
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    findings_free(&findings);
    profile_free(&profile);
    buffer_free(&records);
    buffer_free(&parts);
    return 0;
}

/* The node for a call from `caller` that has reached that line of `function`. */
static uint32_t call(uint32_t caller, const char *function, uint32_t line)
{
    const uint32_t name = string_of(&profile, function);
    const uint32_t file = string_of(&profile, "/src/program.c");
    const uint64_t address = 1000 * (uint64_t)name + line;
    const uint32_t row = row_of(&profile.labels, &(struct label_key){.address = address});
    struct label *label = profile_label(&profile, row);

    label->name = name;
    label->file = file;
    label->line = line;
    return row_of(
        &profile.nodes,
        &(struct node_key){caller, row_of(&profile.frames, &(struct frame_key){address, 0})});
}

static uint32_t mutex(const char *name)
{
    const struct lock_key key = {
        .address = 0x40, .module = NO_ROW, .name = string_of(&profile, name), .pool = NO_ROW};

    return row_of(&profile.locks, &key);
}

static void event(uint32_t kind, uint32_t lock, uint32_t node, int32_t other)
{
    const struct event_record record = {kind, lock, node, .thread = {other, "worker"}};

    buffer_append(&records, &record, sizeof record);
}

static void thread(int32_t id)
{
    event(EVENT_THREAD, NO_ROW, NO_ROW, id);
}

/* Uses up the records so far. The result lasts until the next call. */
static const struct message *message(pid_t sender, struct finding_header header)
{
    static struct message built;

    header.process = MAIN_THREAD;
    strcpy(header.program, "program");
    buffer_free(&parts);
    profile_encode(&profile, &parts);
    built = (struct message){{MESSAGE_FINDING, .sizes = {parts.size, sizeof header + records.size}},
                             .sender = sender};
    buffer_append(&parts, &header, sizeof header);
    buffer_append(&parts, records.bytes, records.size);
    buffer_free(&records);
    built.parts = parts.bytes;
    return &built;
}

static struct finding *decode(struct finding_header header)
{
    return finding_decode(message(1, header), &findings.options);
}

/* Holds one lock at line 1 of a function, and takes or waits for another at line 2. */
static void edge(int32_t id, uint32_t caller, enum event_kind kind, const char *held,
                 const char *wanted)
{
    thread(id);
    event(EVENT_HOLDS, mutex(held), call(call(caller, held, 1), "lock", 9), 0);
    event(kind, mutex(wanted), call(call(caller, held, 2), "lock", 9), 0);
}

static void cycle(enum event_kind kind, const char *caller)
{
    edge(MAIN_THREAD, call(COMPLETE_ROOT, caller, 5), kind, "a", "b");
    edge(WORKER, call(COMPLETE_ROOT, caller, 6), kind, "b", "a");
}

static void suppress(const char *line)
{
    const int file = memfd_create("suppressions", 0);
    char path[32];

    assert_int_equal(write(file, line, strlen(line)), strlen(line));
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    suppressions_read(&findings.suppressions, path);
    close(file);
}

static void assert_text(const struct finding *finding, const char *expected)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    print_schedule(finding->schedule, out);
    print_finding(finding, out);
    assert_int_equal(fclose(out), 0);
    assert_string_equal(text, expected);
    free(text);
}

/* Single quotes in `expected` stand for double ones. Takes over `json`. */
static void assert_json(json_t *json, const char *expected)
{
    char *text = json_dumps(json, JSON_COMPACT);

    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text, expected);
    free(text);
    json_decref(json);
}

/* Exactly one finding is reported, with that kind and count. */
static void assert_only_finding(const char *kind, json_int_t count)
{
    json_t *document = findings_to_json(&findings);
    const char *found_kind = NULL;
    json_int_t found_count = 0;

    assert_int_equal(json_unpack(document, "{s[{ss sI}!]}", "findings", "kind", &found_kind,
                                 "count", &found_count),
                     0);
    assert_string_equal(found_kind, kind);
    assert_int_equal(found_count, count);
    json_decref(document);
}

TEST(a_message_becomes_text_and_json)
{
    thread(MAIN_THREAD);
    event(EVENT_WAITS, mutex("bad\xff"), call(INCOMPLETE_ROOT, "work", 7), MAIN_THREAD);
    event(EVENT_HOLDS_MORE, NO_ROW, NO_ROW, 3);

    struct finding *finding =
        decode((struct finding_header){.kind = FINDING_SELF_DEADLOCK, .blocks = true});
    assert_text(finding, "syncscope: self-deadlock: The main thread waits for mutex bad\\xff, "
                         "which it holds itself.\n"
                         "  In program, process 10\n"
                         "\n"
                         "  Thread 10 \"worker\", the main thread\n"
                         "    waits for mutex bad\\xff, because of this thread, at\n"
                         "      work  program.c:7\n"
                         "      ...\n"
                         "    holds 3 other locks as well\n"
                         "\n");
    assert_json(json_of_finding(finding),
                "{'kind':'self-deadlock',"
                "'summary':'The main thread waits for mutex bad\\\\xff, which it holds itself.',"
                "'count':1,'blocks_forever':true,"
                "'process':{'id':10,'program':'program','exiting':false},"
                "'threads':[{'id':10,'name':'worker','main':true,'state':'alive',"
                "'events':[{'action':'waits',"
                "'object':{'kind':'mutex','name':'bad\\\\xff','address':'0x40'},"
                "'thread':{'id':10,'name':'worker','main':true},"
                "'stack':[{'function':'work','file':'/src/program.c','line':7,"
                "'module':'/missing/program'}],'stack_goes_on':true}],'unlisted_holds':3}]}");
    finding_free(finding);
}

TEST(a_schedule_lists_each_switch)
{
    struct finding *finding = finding_of_failure("/bin/program", true, 0);

    thread(MAIN_THREAD);
    event(EVENT_IS_PREEMPTED, NO_ROW, call(call(COMPLETE_ROOT, "main", 3), "put", 4), WORKER);
    event(EVENT_WAKES_SPURIOUSLY, NO_ROW, NO_ROW, WORKER);
    thread(WORKER);
    event(EVENT_READS_STALE, NO_ROW, call(COMPLETE_ROOT, "get", 5), WORKER);
    event(EVENT_STORES, NO_ROW, call(COMPLETE_ROOT, "put", 6), MAIN_THREAD);
    finding_set_schedule(finding, decode((struct finding_header){.kind = NOTE_SCHEDULE}), 2);
    assert_text(finding, "\nsyncscope: the schedule:\n"
                         "   1. the main thread is preempted at put program.c:4, from main "
                         "program.c:3; thread 11 \"worker\" wakes spuriously\n"
                         "   2. thread 11 \"worker\" reads an old value at get program.c:5; it "
                         "misses the store of the main thread at put program.c:6\n"
                         "      It would see that store with seq_cst on both, or with a seq_cst "
                         "fence after the one and before the other\n"
                         "      Left out: 2 other switches, as when a thread blocks or ends.\n"
                         "\n"
                         "syncscope: stuck-wait: The program hangs.\n"
                         "\n");
    finding_free(finding);
}

/* The program can overwrite the agent's memory. Under ASan this also finds any stray read. */
TEST(any_kind_survives_damaged_records)
{
    uint64_t seed = 1;
    FILE *out = fopen("/dev/null", "we");

    mutex("a");
    call(COMPLETE_ROOT, "work", 1);
    for (uint32_t round = 0; round < 50 * FINDING_KIND_COUNT; round++) {
        size_t threads = 0;

        for (uint32_t i = 0; i < round % 9; i++) {
            const uint64_t bits = next_random(&seed);
            const uint32_t kind = bits % 3 ? (uint32_t)(bits >> 8) % (EVENT_KIND_COUNT + 2) : 0;

            event(kind, (uint32_t)(bits >> 32) % 3, (uint32_t)(bits >> 40) % 5,
                  (int32_t)(bits >> 63));
            threads += kind <= EVENT_LOST_THREAD;
        }

        struct finding *finding = decode((struct finding_header){
            .kind = round % FINDING_KIND_COUNT,
            .detail = (uint32_t)(next_random(&seed) % (CAUSE_COUNT + 2)) * (round % 3 == 0)});
        assert_int_equal(finding->thread_count, threads);
        print_finding(finding, out);
        print_finding_update(finding, out);
        json_decref(json_of_finding(finding));
        (void)signature_of(finding);
        finding_free(finding);
    }
    (void)fclose(out);
}

TEST(a_message_of_no_known_kind_makes_the_run_inconclusive)
{
    findings_take(&findings, message(1, (struct finding_header){.kind = FINDING_KIND_COUNT}));
    assert_int_equal(findings_count(&findings), 0);
    assert_int_equal(findings_gap(&findings), GAP_UNSEEN);
}

TEST(one_lock_order_is_one_finding_from_any_caller_and_process)
{
    cycle(EVENT_TAKES, "one_caller");
    findings_take(&findings, message(1, (struct finding_header){1, .kind = FINDING_LOCK_ORDER}));
    edge(WORKER, call(COMPLETE_ROOT, "other_caller", 6), EVENT_TAKES, "b", "a");
    edge(WORKER, call(COMPLETE_ROOT, "other_caller", 5), EVENT_TAKES, "a", "b");
    findings_take(&findings, message(2, (struct finding_header){2, .kind = FINDING_LOCK_ORDER}));
    assert_only_finding("lock-order", 2);

    edge(WORKER, COMPLETE_ROOT, EVENT_TAKES, "a", "c");
    edge(WORKER, COMPLETE_ROOT, EVENT_TAKES, "c", "a");
    findings_take(&findings, message(2, (struct finding_header){3, .kind = FINDING_LOCK_ORDER}));
    assert_int_equal(findings_count(&findings), 2);
}

TEST(a_suppressed_caller_does_not_hide_another)
{
    suppress("lock-order:^known$\ndeadlock:*\n");
    cycle(EVENT_TAKES, "known");
    findings_take(&findings, message(1, (struct finding_header){1, .kind = FINDING_LOCK_ORDER}));
    assert_int_equal(findings_count(&findings), 0);
    cycle(EVENT_TAKES, "unknown");
    findings_take(&findings, message(1, (struct finding_header){2, .kind = FINDING_LOCK_ORDER}));
    assert_only_finding("lock-order", 1);
}

TEST(a_deadlock_replaces_the_lock_order_that_predicted_it)
{
    cycle(EVENT_TAKES, "main");
    findings_take(&findings, message(7, (struct finding_header){1, .kind = FINDING_LOCK_ORDER}));
    assert_int_equal(findings.blocked, 0);
    cycle(EVENT_WAITS, "main");
    findings_take(&findings,
                  message(7, (struct finding_header){2, FINDING_DEADLOCK, .blocks = true}));
    assert_only_finding("deadlock", 1);
    assert_int_equal(findings.blocked, 7);
}

TEST(a_second_thread_promotes_the_notes_of_its_process)
{
    cycle(EVENT_TAKES, "main");
    findings_take(&findings, message(1, (struct finding_header){1, FINDING_LOCK_ORDER,
                                                                .note_cause = CAUSE_ONE_THREAD}));
    findings_take(&findings, &(struct message){{.type = MESSAGE_SECOND_THREAD}, .sender = 2});
    assert_int_equal(findings_count(&findings), 0);
    findings_take(&findings, &(struct message){{.type = MESSAGE_SECOND_THREAD}, .sender = 1});
    assert_only_finding("lock-order", 1);
}

/* The cursor points into a NULL-terminated list. A name that starts with "@" is in libsync.so. */
static bool read_name(void *cursor, struct frame_name *frame)
{
    const char *const **next = cursor;

    if (!**next)
        return false;
    *frame = (struct frame_name){**next, ***next == '@' ? "/lib/libsync.so.0" : "/bin/program"};
    ++*next;
    return true;
}

TEST(only_libsyncs_innermost_frames_are_trimmed)
{
    static const struct {
        size_t trimmed;
        const char *names[5];
    } cases[] = {
        {0, {NULL}},
        {0, {"work", "main"}},
        {2, {"@inner", "@outer", "work", "main"}},
        {1, {"@inner", "@outermost"}},
        {1, {"@inner", "callback", "@outer", "main"}},
        {2, {"unnamed", "sync_impl_anything", "work", "main"}},
        {1, {"sync_once", "sync_once_a_day", "main"}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *cursor = cases[i].names;

        assert_int_equal(count_libsync_frames(read_name, &cursor), cases[i].trimmed);
    }
}

/* The compiler catches a new kind that has no name or no summary. This catches the help text. */
TEST(the_help_lists_each_kind_that_can_be_suppressed)
{
    char help[4096] = "";
    /* NOLINTNEXTLINE(cert-env33-c): the command line is fixed */
    FILE *command = popen("\"$SYNCSCOPE\" check --help", "r");

    (void)!fread(help, 1, sizeof help - 1, command);
    assert_int_equal(pclose(command), 0);

    const char *kinds = strstr(help, "Kinds:");
    assert_non_null(kinds);
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        if (finding_kind_is_suppressible(kind) && !strstr(kinds, finding_kind_name(kind)))
            fail_msg("cli/check.c does not list %s", finding_kind_name(kind));
    }
}

#define FINDING_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        FINDING_CASE(a_message_becomes_text_and_json),
        FINDING_CASE(a_schedule_lists_each_switch),
        FINDING_CASE(any_kind_survives_damaged_records),
        FINDING_CASE(a_message_of_no_known_kind_makes_the_run_inconclusive),
        FINDING_CASE(one_lock_order_is_one_finding_from_any_caller_and_process),
        FINDING_CASE(a_suppressed_caller_does_not_hide_another),
        FINDING_CASE(a_deadlock_replaces_the_lock_order_that_predicted_it),
        FINDING_CASE(a_second_thread_promotes_the_notes_of_its_process),
        cmocka_unit_test(only_libsyncs_innermost_frames_are_trimmed),
        cmocka_unit_test(the_help_lists_each_kind_that_can_be_suppressed),
    };

    if (argc != 2 || setenv("SYNCSCOPE", argv[1], true) != 0)
        die(2, "give the path of syncscope");
    return cmocka_run_group_tests(tests, NULL, NULL);
}

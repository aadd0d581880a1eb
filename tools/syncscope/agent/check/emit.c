/* Builds a finding, and sends it to the command. */
#include "agent/check/emit.h"

#include <string.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/check/holds.h"
#include "agent/check/objects.h"
#include "agent/check/repeats.h"
#include "agent/export.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

enum {
    MAX_LISTED_HOLDS = 16,
};

static struct finding_header own_header;

/* How many findings are being built, plus ENDING once the process has begun to exit. */
static _Atomic unsigned under_way;
#define ENDING (1U << 31)

void findings_init(const char *program)
{
    atomic_store_explicit(&under_way, 0, memory_order_relaxed);
    own_header = (struct finding_header){.process = getpid()};
    memcpy(own_header.program, program, strnlen(program, sizeof own_header.program - 1));
    repeats_init(own_header.process);
}

uint64_t key_of_stacks(const struct stack *one, const struct stack *other)
{
    const struct stack *const both[] = {one, other};

    return hash_bytes(both, sizeof both);
}

void finding_open_as(struct finding_builder *finding, enum message_type type,
                     struct finding_header header)
{
    header.process = own_header.process;
    memcpy(header.program, own_header.program, sizeof header.program);
    /* A finding must be sent even when the checker has reached its limit on memory. */
    *finding = (struct finding_builder){.type = type, .ignored_limit = arena_ignore_limit(true)};
    finding->failed = !profile_init(&finding->profile);
    buffer_append(&finding->events, &header, sizeof header);
}

static bool open_finding(struct finding_builder *finding, struct finding_header header)
{
    const uint64_t parts[] = {header.key, header.kind, header.detail};
    const bool ignored = arena_ignore_limit(true);

    header.key = hash_bytes(parts, sizeof parts);

    const bool is_news = repeats_count(header.key, severity_of(&header));
    (void)arena_ignore_limit(ignored);
    if (!is_news)
        return false;

    /*
     * The command is told that a finding has begun, so that it can tell if one is lost. That is
     * left out once the process is exiting: the exit could just as well have cut off the call that
     * led to it.
     */
    const bool is_counted =
        !(atomic_fetch_add_explicit(&under_way, 1, memory_order_relaxed) & ENDING);
    if (is_counted)
        channel_begin_finding();
    finding_open_as(finding, MESSAGE_FINDING, header);
    finding->is_counted = is_counted;
    return true;
}

static void close_finding(const struct finding_builder *finding, bool sent)
{
    if (sent && finding->is_counted)
        channel_end_finding();
    else if (!sent && !finding->is_counted)
        channel_begin_finding();
    /* Pairs with the acquire in findings_finish(). */
    atomic_fetch_sub_explicit(&under_way, 1, memory_order_release);
}

void findings_finish(void)
{
    const int64_t give_up = monotonic_now() + LOCK_TIMEOUT;

    /* Pairs with the release in close_finding(). */
    while ((atomic_fetch_or_explicit(&under_way, ENDING, memory_order_acquire) & ~ENDING) &&
           monotonic_now() < give_up)
        agent_sleep(100000);
}

bool finding_open(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                  uint64_t key)
{
    return open_finding(finding, (struct finding_header){key, kind, detail, .blocks = false});
}

bool finding_open_as_note(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                          uint64_t key, enum cause note_cause)
{
    return open_finding(finding,
                        (struct finding_header){key, kind, detail, .note_cause = note_cause});
}

bool finding_open_blocking(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                           uint64_t key)
{
    return open_finding(finding, (struct finding_header){key, kind, detail, .blocks = true});
}

static bool add_lock(struct profile *profile, const volatile void *address, struct lock_mode mode,
                     uint32_t *row)
{
    const struct loaded_module *module = module_at((uintptr_t)address);
    struct lock_key key = {
        .address = (uintptr_t)address - (module ? module->bias : 0),
        .process = table_intern(&profile->processes, &(struct process_key){0}),
        .name =
            profile_intern_string(profile, object_details(address, tag_of(mode)).name, SIZE_MAX),
        .pool = NO_ROW,
        .kind = mode.kind,
        .bit = mode.bit,
    };

    return key.process != NO_ROW && key.name != NO_ROW &&
           export_module(profile, module, &key.module) &&
           (*row = table_intern(&profile->locks, &key)) != NO_ROW;
}

static void add_record(struct finding_builder *finding, struct event_record event,
                       const struct stack *stack)
{
    finding->failed =
        finding->failed || (stack && !export_stack(&finding->profile, stack, &event.node));
    buffer_append(&finding->events, &event, sizeof event);
}

void finding_add_event(struct finding_builder *finding, enum event_kind event_kind,
                       const volatile void *address, struct lock_mode mode,
                       const struct stack *stack, struct thread_identity other)
{
    struct event_record event = {event_kind, NO_ROW, NO_ROW, mode.reads, .thread = other};

    finding->failed =
        finding->failed || (address && !add_lock(&finding->profile, address, mode, &event.lock));
    add_record(finding, event, stack);
}

void finding_add_atomic(struct finding_builder *finding, enum event_kind event_kind,
                        const struct stack *stack, bool modifies)
{
    add_record(finding, (struct event_record){event_kind, NO_ROW, NO_ROW, .modifies = modifies},
               stack);
}

void finding_begin_thread(struct finding_builder *finding, enum event_kind event_kind,
                          struct thread_identity who)
{
    finding_add_event(finding, event_kind, NULL, (struct lock_mode){0}, NULL, who);
}

void finding_add_thread(struct finding_builder *finding, struct checked_thread *thread,
                        const volatile void *address)
{
    const enum record_state state = record_state(thread);
    const size_t count = thread_hold_count(thread);
    struct thread_identity unlisted = {0};

    finding_begin_thread(finding,
                         state == RECORD_EXITED ? EVENT_ENDED_THREAD
                         : state == RECORD_LOST ? EVENT_LOST_THREAD
                                                : EVENT_THREAD,
                         thread_identity_of(thread));
    for (size_t at = 0; at < count; at++) {
        const struct hold hold = thread_hold(thread, at);

        if (!hold_is_valid(&hold))
            continue;
        if (at < MAX_LISTED_HOLDS || hold.address == address)
            finding_add_event(finding, EVENT_HOLDS, hold.address, hold.mode, hold.site,
                              (struct thread_identity){0});
        else
            unlisted.id++;
    }
    if (unlisted.id)
        finding_begin_thread(finding, EVENT_HOLDS_MORE, unlisted);
}

bool finding_send(struct finding_builder *finding)
{
    struct buffer body = {0};

    if (!finding->failed)
        profile_encode(&finding->profile, &body);
    /* If the stacks could not be encoded, the command still learns what kind of thing was found. */
    const bool sent = finding->events.size &&
                      channel_send((struct message_header){.type = finding->type,
                                                           .process = own_header.process,
                                                           .sizes = {body.failed ? 0 : body.size,
                                                                     finding->events.size}},
                                   body.bytes, finding->events.bytes);
    if (finding->type == MESSAGE_FINDING)
        close_finding(finding, sent);
    buffer_free(&body);
    buffer_free(&finding->events);
    profile_free(&finding->profile);
    (void)arena_ignore_limit(finding->ignored_limit);
    return sent;
}

void report_limit(enum cause cause)
{
    struct finding_builder finding;

    if (finding_open(&finding, NOTE_LIMIT, cause, 0))
        finding_send(&finding);
}

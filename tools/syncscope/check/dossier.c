#include "check/dossier.h"

#include <string.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/export.h"
#include "agent/patience.h"
#include "check/holds.h"
#include "record/arena.h"

enum {
    MAX_LISTED_HOLDS = 16,
    REPEATS_AT_ONCE = 32,
};

/* A finding that the process has had. */
struct tally {
    struct interned interned;
    uint64_t key;
    struct tally *next;
    _Atomic uint64_t unsent;  /* repeats */
    _Atomic unsigned gravity; /* the highest that has been sent, or 0 */
};

static struct intern_set tally_set;
static struct tally *_Atomic tallies;
static struct finding_header own_header;
static uint64_t generation; /* a child of fork has findings of its own */

/* The findings that threads are putting together, with ENDING added once the process is ending. */
static _Atomic unsigned under_way;
#define ENDING (1U << 31)

void dossiers_init(const char *program)
{
    atomic_store_explicit(&under_way, 0, memory_order_relaxed);
    own_header = (struct finding_header){.process = getpid()};
    memcpy(own_header.program, program, strnlen(program, sizeof own_header.program - 1));
    atomic_store_explicit(&tallies, NULL, memory_order_relaxed);
    generation++;
}

uint64_t key_of_stacks(const struct stack *one, const struct stack *other)
{
    const struct stack *const both[] = {one, other};

    return hash_bytes(both, sizeof both);
}

/* Returns whether it is to be sent. */
static bool count_finding(uint64_t key, unsigned gravity)
{
    const uint64_t whole_key[] = {key, generation};
    struct tally *tally = intern_add(&tally_set, &(struct tally){.key = key}, sizeof *tally,
                                     whole_key, sizeof whole_key);

    if (!tally)
        return true;

    unsigned sent = atomic_load_explicit(&tally->gravity, memory_order_relaxed);
    while (sent < gravity &&
           !atomic_compare_exchange_weak_explicit(&tally->gravity, &sent, gravity,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    /* Pairs with the acquire in dossiers_send_repeats(). */
    while (sent == 0 &&
           !atomic_compare_exchange_weak_explicit(&tallies, &tally->next, tally,
                                                  memory_order_release, memory_order_relaxed)) {
    }
    if (sent < gravity)
        return true;
    atomic_fetch_add_explicit(&tally->unsent, 1, memory_order_relaxed);
    return false;
}

void dossier_open_as(struct dossier *dossier, enum message_type type, struct finding_header header)
{
    header.process = own_header.process;
    memcpy(header.program, own_header.program, sizeof header.program);
    /* A finding must get out even when the memory for following locks has run out. */
    *dossier = (struct dossier){.type = type, .ignored_limit = arena_ignore_limit(true)};
    dossier->failed = !profile_init(&dossier->profile);
    buffer_append(&dossier->facts, &header, sizeof header);
}

static bool open_finding(struct dossier *dossier, struct finding_header header)
{
    const uint64_t parts[] = {header.key, header.kind, header.detail};
    const bool ignored = arena_ignore_limit(true);

    header.key = hash_bytes(parts, sizeof parts);

    const bool is_news = count_finding(header.key, gravity_of(&header));
    (void)arena_ignore_limit(ignored);
    if (!is_news)
        return false;

    /* The exit may cut off one that is begun so late, as it may the call that led to it. */
    const bool is_counted =
        !(atomic_fetch_add_explicit(&under_way, 1, memory_order_relaxed) & ENDING);
    if (is_counted)
        channel_begin_finding();
    dossier_open_as(dossier, MESSAGE_FINDING, header);
    dossier->is_counted = is_counted;
    return true;
}

static void close_finding(const struct dossier *dossier, bool sent)
{
    if (sent && dossier->is_counted)
        channel_end_finding();
    else if (!sent && !dossier->is_counted)
        channel_begin_finding();
    /* Pairs with the acquire in dossiers_finish(). */
    atomic_fetch_sub_explicit(&under_way, 1, memory_order_release);
}

void dossiers_finish(void)
{
    const int64_t give_up = monotonic_now() + PATIENCE;

    /* Pairs with the release in close_finding(). */
    while ((atomic_fetch_or_explicit(&under_way, ENDING, memory_order_acquire) & ~ENDING) &&
           monotonic_now() < give_up)
        agent_sleep(100000);
}

bool dossier_open(struct dossier *dossier, enum finding_kind kind, uint32_t detail, uint64_t key)
{
    return open_finding(dossier, (struct finding_header){key, kind, detail, .blocks = false});
}

bool dossier_open_excused(struct dossier *dossier, enum finding_kind kind, uint32_t detail,
                          uint64_t key, enum cause excuse)
{
    return open_finding(dossier, (struct finding_header){key, kind, detail, .excuse = excuse});
}

bool dossier_open_blocking(struct dossier *dossier, enum finding_kind kind, uint32_t detail,
                           uint64_t key)
{
    return open_finding(dossier, (struct finding_header){key, kind, detail, .blocks = true});
}

static bool add_lock(struct profile *profile, const volatile void *address, struct grip grip,
                     uint32_t *row)
{
    const struct loaded_module *module = module_at((uintptr_t)address);
    struct lock_key key = {
        .address = (uintptr_t)address - (module ? module->bias : 0),
        .process = table_intern(&profile->processes, &(struct process_key){0}),
        .name =
            profile_intern_string(profile, object_details(address, tag_of(grip)).name, SIZE_MAX),
        .pool = NO_ROW,
        .kind = grip.kind,
        .bit = grip.bit,
    };

    return key.process != NO_ROW && key.name != NO_ROW &&
           export_module(profile, module, &key.module) &&
           (*row = table_intern(&profile->locks, &key)) != NO_ROW;
}

void dossier_deed(struct dossier *dossier, enum verb verb, const volatile void *address,
                  struct grip grip, const struct stack *stack, struct who other)
{
    struct fact fact = {verb, NO_ROW, NO_ROW, grip.reads, other};

    dossier->failed = dossier->failed ||
                      (address && !add_lock(&dossier->profile, address, grip, &fact.lock)) ||
                      (stack && !export_stack(&dossier->profile, stack, &fact.node));
    buffer_append(&dossier->facts, &fact, sizeof fact);
}

void dossier_who(struct dossier *dossier, enum verb verb, struct who who)
{
    dossier_deed(dossier, verb, NULL, (struct grip){0}, NULL, who);
}

void dossier_thread(struct dossier *dossier, struct checked_thread *thread,
                    const volatile void *address)
{
    const enum life life = thread_life(thread);
    const size_t count = thread_hold_count(thread);
    struct who unlisted = {0};

    dossier_who(dossier,
                life == LIFE_ENDED  ? VERB_ENDED_THREAD
                : life == LIFE_LOST ? VERB_LOST_THREAD
                                    : VERB_THREAD,
                thread_who(thread));
    for (size_t at = 0; at < count; at++) {
        const struct hold hold = thread_hold(thread, at);

        if (!hold_is_valid(&hold))
            continue;
        if (at < MAX_LISTED_HOLDS || hold.address == address)
            dossier_deed(dossier, VERB_HOLDS, hold.address, hold.grip, hold.site, (struct who){0});
        else
            unlisted.id++;
    }
    if (unlisted.id)
        dossier_who(dossier, VERB_HOLDS_MORE, unlisted);
}

bool dossier_send(struct dossier *dossier)
{
    struct buffer body = {0};

    if (!dossier->failed)
        profile_encode(&dossier->profile, &body);
    /* With no profile the command still learns what kind of thing was found. */
    const bool sent = dossier->facts.size &&
                      channel_send((struct message_header){.type = dossier->type,
                                                           .process = own_header.process,
                                                           .sizes = {body.failed ? 0 : body.size,
                                                                     dossier->facts.size}},
                                   body.bytes, dossier->facts.bytes);
    if (dossier->type == MESSAGE_FINDING)
        close_finding(dossier, sent);
    buffer_free(&body);
    buffer_free(&dossier->facts);
    profile_free(&dossier->profile);
    (void)arena_ignore_limit(dossier->ignored_limit);
    return sent;
}

void report_limit(enum cause cause)
{
    struct dossier dossier;

    if (dossier_open(&dossier, NOTE_LIMIT, cause, 0))
        dossier_send(&dossier);
}

void dossiers_send_repeats(void)
{
    struct repeats repeats[REPEATS_AT_ONCE];
    size_t count = 0;

    /* Pairs with the release in count_finding(). */
    for (struct tally *tally = atomic_load_explicit(&tallies, memory_order_acquire); tally;
         tally = tally->next) {
        repeats[count] = (struct repeats){
            tally->key, atomic_exchange_explicit(&tally->unsent, 0, memory_order_relaxed)};
        count += repeats[count].count != 0;
        if (count == REPEATS_AT_ONCE || (count && !tally->next)) {
            (void)channel_send((struct message_header){.type = MESSAGE_REPEATS,
                                                       .process = own_header.process,
                                                       .sizes = {count * sizeof *repeats}},
                               repeats, NULL);
            count = 0;
        }
    }
}

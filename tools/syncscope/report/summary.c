/* The sentence that opens a finding. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/finding.h"
#include "report/rows.h"
#include "report/words.h"

/* A longer ring is only counted. */
enum {
    LONGEST_SPELLED_RING = 3
};

struct sentence {
    FILE *out;
    const json_t *threads;
    uint32_t detail;
    uint64_t stall_time;
};

static const json_t *thread_at(const struct sentence *sentence, size_t index)
{
    return json_array_get(sentence->threads, index);
}

/* Its last event with that action, or NULL. */
static const json_t *event_of(const json_t *thread, const char *action)
{
    const json_t *events = json_object_get(thread, "events");

    for (size_t at = json_array_size(events); at-- > 0;) {
        if (strcmp(text_in(json_array_get(events, at), "action"), action) == 0)
            return json_array_get(events, at);
    }
    return NULL;
}

/* Each %T in the text takes a thread, and each %O an event, for its object. */
static void put(const struct sentence *sentence, const char *text, const json_t *const *values)
{
    for (; *text; text++) {
        if (*text != '%') {
            (void)fputc(*text, sentence->out);
            continue;
        }

        char *words = *++text == 'T' ? say_thread(*values++) : say_object(*values++);
        (void)fputs(words, sentence->out);
        free(words);
    }
}

#define PUT(text, ...) put(sentence, text, (const json_t *const[]){__VA_ARGS__})
#define SAY(...) (void)fprintf(sentence->out, __VA_ARGS__)

static const char *joint(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 < count ? "; " : "; and ";
}

static void say_deadlock(const struct sentence *sentence)
{
    const size_t count = json_array_size(sentence->threads);

    if (sentence->detail == CAUSE_CONDVAR) {
        PUT("%T waits on %O while it holds %O, which %T needs, and no other thread can run to "
            "signal it",
            thread_at(sentence, 0), event_of(thread_at(sentence, 0), "waits"),
            event_of(thread_at(sentence, 1), "waits"), thread_at(sentence, 1));
        return;
    }
    if (count > LONGEST_SPELLED_RING) {
        SAY("%s threads wait for one another in a ring", say_count(count).text);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *thread = thread_at(sentence, i);
        const json_t *next = thread_at(sentence, (i + 1) % count);
        const json_t *wait = event_of(thread, "waits");
        const bool is_queued = is_true_in(wait, "reads") &&
                               json_equal(json_object_get(wait, "object"),
                                          json_object_get(event_of(next, "waits"), "object"));

        SAY("%s", joint(i, count));
        if (!wait)
            PUT("%T waits for %T to end", thread, next);
        else
            PUT(is_queued ? "%T waits to read %O behind %T" : "%T waits for %O, which %T holds",
                thread, wait, next);
    }
}

static void say_self_deadlock(const struct sentence *sentence)
{
    const json_t *thread = thread_at(sentence, 0);

    if (sentence->detail == CAUSE_USUAL)
        PUT("%T waits for %O, which it holds itself", thread, event_of(thread, "waits"));
    else
        PUT("%T takes %O, which it holds already, ", thread, event_of(thread, "takes"));
    if (sentence->detail != CAUSE_USUAL)
        SAY(sentence->detail == CAUSE_REFUSED ? "and the call fails with EDEADLK"
                                              : "and libsync aborts");
}

/* The first thread that waits for an event, and not for another thread. */
static void say_root_wait(const struct sentence *sentence)
{
    for (size_t i = 0; i < json_array_size(sentence->threads); i++) {
        const json_t *destroys = event_of(thread_at(sentence, i), "waits-to-destroy");

        if (destroys) {
            PUT(": %T destroys %O, which still has waiters", thread_at(sentence, i), destroys);
            return;
        }
    }
    for (size_t i = 0; i < json_array_size(sentence->threads); i++) {
        const json_t *thread = thread_at(sentence, i);
        const json_t *wait = event_of(thread, "waits");
        const json_t *lost = event_of(thread, "woke-nobody");
        const json_t *last = event_of(thread, "last-wake");
        const bool posts = strstr(text_in(json_object_get(wait, "object"), "kind"), "semaphore");

        if (!wait || json_object_get(wait, "thread"))
            continue;
        PUT(": %T waits on %O", thread, wait);
        if (lost && !posts)
            PUT(", whose last signal came from %T and woke nobody",
                json_object_get(lost, "thread"));
        else if (lost || last)
            PUT(posts ? ", which %T posted last" : ", which %T signalled last",
                json_object_get(lost ? lost : last, "thread"));
        else if (event_of(thread, "never-woken"))
            SAY(posts ? ", which nobody has posted" : ", which nobody has signalled");
        return;
    }
}

static void say_stuck_wait(const struct sentence *sentence)
{
    if (sentence->detail == CAUSE_ENDLESS) {
        PUT("the program never ends, though every thread gets its turns: %T keeps polling",
            thread_at(sentence, 0));
        return;
    }
    SAY("every thread waits, with nothing left to wake one");
    say_root_wait(sentence);
}

static void say_lock_order(const struct sentence *sentence)
{
    const size_t count = json_array_size(sentence->threads);

    if (sentence->detail == CAUSE_REREAD) {
        PUT("%T reads %O twice over, which deadlocks if a writer comes between, since that lock "
            "prefers writers",
            thread_at(sentence, 0), event_of(thread_at(sentence, 0), "takes"));
        return;
    }
    if (count > LONGEST_SPELLED_RING) {
        SAY("%s locks are taken in a circular order, which could deadlock", say_count(count).text);
        return;
    }
    SAY("these could deadlock if they overlap: ");
    for (size_t i = 0; i < count; i++) {
        const json_t *thread = thread_at(sentence, i);

        SAY("%s", joint(i, count));
        PUT("%T takes %O while it holds %O", thread, event_of(thread, "takes"),
            event_of(thread, "holds"));
    }
}

static void say_exit_holding_lock(const struct sentence *sentence)
{
    const json_t *first = thread_at(sentence, 0);

    if (thread_at(sentence, 1))
        PUT("%T ended while it held %O, and now %T waits for that", thread_at(sentence, 1),
            event_of(first, "waits"), first);
    else
        PUT("%T ended while it held %O", first, event_of(first, "holds"));
}

static void say_bad_unlock(const struct sentence *sentence)
{
    const json_t *first = thread_at(sentence, 0);

    PUT(sentence->detail == CAUSE_ABORTS ? "%T unlocks or relies on %O, " : "%T unlocks %O, ",
        first, event_of(first, "unlocks"));
    if (thread_at(sentence, 1))
        PUT("which %T holds", thread_at(sentence, 1));
    else
        SAY(sentence->detail == CAUSE_ABORTS ? "which it does not hold in that way"
                                             : "which is not locked");
}

static void say_destroy_held(const struct sentence *sentence)
{
    const json_t *first = thread_at(sentence, 0);
    const json_t *frees = event_of(first, "frees");

    PUT(frees ? "%T frees the memory of %O " : "%T destroys %O ", first,
        frees ? frees : event_of(first, "destroys"));
    PUT(thread_at(sentence, 1) ? "while %T holds it" : "while it holds it", thread_at(sentence, 1));
}

static void say_fork_held_lock(const struct sentence *sentence)
{
    PUT("a child of fork waits for %O, ", event_of(thread_at(sentence, 0), "waits"));
    PUT(thread_at(sentence, 1) ? "which %T of its parent held at the fork"
                               : "which another thread of its parent held at the fork",
        thread_at(sentence, 1));
}

static void say_stall(const struct sentence *sentence)
{
    const json_t *first = thread_at(sentence, 0);

    if (event_of(first, "waits-to-destroy") && sentence->detail == CAUSE_USUAL) {
        PUT("%T has waited to destroy %O, which still has waiters, ", first,
            event_of(first, "waits-to-destroy"));
        SAY("for over %s", say_time(sentence->stall_time).text);
        return;
    }
    if (sentence->detail == CAUSE_USUAL) {
        PUT("%T has waited ", first);
        SAY("over %s", say_time(sentence->stall_time).text);
        PUT(" for %O", event_of(first, "waits"));
        PUT(thread_at(sentence, 1) ? ", which %T holds" : ", whose holder is not known",
            thread_at(sentence, 1));
        return;
    }
    SAY("every thread has waited over %s, but %s", say_time(sentence->stall_time).text,
        sentence->detail == CAUSE_SHARED ? "another process could still wake one"
        : sentence->detail == CAUSE_HANDLER
            ? "a signal handler could still end that"
            : "without /proc it is not certain that none can be woken");
    say_root_wait(sentence);
}

static void say_crash(const struct sentence *sentence)
{
    const char *name = sigabbrev_np((int)sentence->detail);

    PUT("%T has crashed", thread_at(sentence, 0));
    SAY(" with SIG%s", name ? name : "NAL");
}

static void say_limit(const struct sentence *sentence)
{
    switch (sentence->detail) {
    case CAUSE_MANY_HOLDS:
        SAY("a thread holds more than %d locks, and the order of each further one is checked only "
            "against the last",
            MAX_ORDERED_HOLDS);
        break;
    case CAUSE_LONG_SEARCH:
        SAY("a search for a cycle of locks took too long, so a lock-order finding may be missing");
        break;
    case CAUSE_BUSY:
        SAY("a thread was suspended or lost to fork inside the agent, so a lock-order finding may "
            "be missing");
        break;
    default:
        SAY("the agent has run out of memory (see --memory-limit), so some locks go unchecked");
    }
}

char *summarize_finding(const json_t *finding, const struct finding_header *header,
                        uint64_t stall_time)
{
    static void (*const sayers[FINDING_KIND_COUNT])(const struct sentence *sentence) = {
        [FINDING_DEADLOCK] = say_deadlock,
        [FINDING_SELF_DEADLOCK] = say_self_deadlock,
        [FINDING_STUCK_WAIT] = say_stuck_wait,
        [FINDING_LOCK_ORDER] = say_lock_order,
        [FINDING_EXIT_HOLDING_LOCK] = say_exit_holding_lock,
        [FINDING_BAD_UNLOCK] = say_bad_unlock,
        [FINDING_DESTROY_HELD] = say_destroy_held,
        [FINDING_FORK_HELD_LOCK] = say_fork_held_lock,
        [NOTE_STALL] = say_stall,
        [NOTE_CRASH] = say_crash,
        [NOTE_LIMIT] = say_limit,
    };
    char *text;
    size_t size;
    const struct sentence sentence = {open_memstream(&text, &size),
                                      json_object_get(finding, "threads"), header->detail,
                                      stall_time};

    require_memory(sentence.out);
    if (is_true_in(json_object_get(finding, "process"), "exiting"))
        (void)fputs("the process is exiting, and ", sentence.out);
    if (sayers[header->kind])
        sayers[header->kind](&sentence);
    (void)fputc('.', sentence.out);
    require_memory(fclose(sentence.out) == 0);
    *text = (char)toupper((unsigned char)*text);
    return text;
}

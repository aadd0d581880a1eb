/* The sentence that opens a finding. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/finding.h"
#include "report/json.h"
#include "report/rows.h"
#include "report/words.h"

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

    if (event_of(first, "takes"))
        PUT("%T ended while it held %O, and %T has tried in vain to take that",
            thread_at(sentence, 1), event_of(first, "takes"), first);
    else if (thread_at(sentence, 1))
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
    PUT(sentence->detail == CAUSE_WAITERS ? "while %T waits on it"
        : thread_at(sentence, 1)          ? "while %T holds it"
                                          : "while it holds it",
        thread_at(sentence, 1));
}

static void say_use_after_destroy(const struct sentence *sentence)
{
    PUT("%T uses %O after ", thread_at(sentence, 0), event_of(thread_at(sentence, 0), "uses"));
    PUT(thread_at(sentence, 1) ? "%T has destroyed it" : "it has been destroyed",
        thread_at(sentence, 1));
    SAY(", and the call fails");
}

static void say_fork_held_lock(const struct sentence *sentence)
{
    PUT("a child of fork waits for %O, ", event_of(thread_at(sentence, 0), "waits"));
    PUT(thread_at(sentence, 1) ? "which %T of its parent held at the fork"
                               : "which another thread of its parent held at the fork",
        thread_at(sentence, 1));
}

static const char *why_it_may_go_on(enum cause cause)
{
    switch (cause) {
    case CAUSE_SHARED:
        return "another process could still wake one";
    case CAUSE_HANDLER:
        return "a signal handler could still end that";
    case CAUSE_TIMER:
        return "a timer's handler could still end that";
    case CAUSE_STOP_HANDLER:
        return "a handler is ready for a signal to stop, so the program may only be idle";
    case CAUSE_OTHER_PROCESS:
        return "another process of the program is not blocked";
    default:
        return "/proc does not confirm that none can be woken";
    }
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
        why_it_may_go_on(sentence->detail));
    say_root_wait(sentence);
}

static void say_cut_short(const struct sentence *sentence)
{
    size_t blocked = 0;

    for (size_t i = 0; i < json_array_size(sentence->threads); i++) {
        const json_t *thread = thread_at(sentence, i);

        blocked += event_of(thread, "waits") || event_of(thread, "joins") ||
                   event_of(thread, "waits-to-destroy");
    }
    SAY("a signal has ended the process ");
    if (blocked)
        SAY("while %s blocked", say_amount(blocked, "thread was", "threads were").text);
    else
        SAY("while no thread was in a long wait that syncscope sees");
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
    case CAUSE_SHORT_SEARCH:
        SAY("a lock order that is suppressed involves so many locks that other cycles through them "
            "may be missing");
        break;
    case CAUSE_BUSY:
        SAY("a thread was stopped inside the agent, so a lock-order finding may be missing");
        break;
    case CAUSE_NO_COLLECTOR:
        SAY("the agent could not start its thread, so a hang may be missing");
        break;
    case CAUSE_LAYOUT:
        SAY("the mutexes or rwlocks here are not laid out as the agent expects, so a wrong unlock "
            "or "
            "a use after destroy may be missing");
        break;
    case CAUSE_LOST:
        SAY("a finding was lost on its way from the agent");
        break;
    case CAUSE_CUT_OFF:
        SAY("a program was started in another network namespace, and also as another user or in "
            "another IPC namespace, where its agent cannot reach syncscope");
        break;
    case CAUSE_UNCHECKED:
        SAY("the program has replaced itself with one that did not load the agent");
        break;
    default:
        SAY("the agent has run out of memory (see --memory-limit), so some locks go unchecked");
    }
}

static void say_excuse(const struct sentence *sentence, enum cause note_cause)
{
    if (note_cause == CAUSE_TIMER)
        SAY(" A timer's handler may yet end that, so the program is left running.");
    else if (note_cause == CAUSE_ONE_THREAD)
        SAY(" The process has had only one thread.");
    else if (note_cause == CAUSE_OTHER_PROCESS)
        SAY(" The program has gone on without it.");
    else if (note_cause == CAUSE_UNWANTED)
        SAY(" No other thread has wanted it since.");
}

static bool is_all_one_threads(const struct sentence *sentence)
{
    for (size_t i = 1; i < json_array_size(sentence->threads); i++) {
        if (number_in(thread_at(sentence, i), "id") != number_in(thread_at(sentence, 0), "id"))
            return false;
    }
    return json_array_size(sentence->threads) > 1;
}

void summarize_finding(json_t *finding, const struct finding_header *header, uint64_t stall_time)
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
        [FINDING_USE_AFTER_DESTROY] = say_use_after_destroy,
        [NOTE_STALL] = say_stall,
        [NOTE_CRASH] = say_crash,
        [NOTE_LIMIT] = say_limit,
        [NOTE_CUT_SHORT] = say_cut_short,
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
    say_excuse(&sentence, header->note_cause);
    if (header->kind == FINDING_LOCK_ORDER && !header->note_cause && is_all_one_threads(&sentence))
        (void)fputs(
            " One thread made every edge, so it takes a second in the same code to deadlock.",
            sentence.out);
    require_memory(fclose(sentence.out) == 0);
    *text = (char)toupper((unsigned char)*text);
    require_memory(json_object_set_new(finding, "summary", json_of_text(text)) == 0);
    free(text);
}

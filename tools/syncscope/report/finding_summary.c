/*
 * There is one function here for each kind of finding. A damaged message can lack any thread or
 * event that its kind should have, so the helpers all accept an index or a kind that is not there.
 */
#include "report/finding_summary.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "report/describe.h"
#include "report/units.h"

/* A kind of finding that put_problem() does not handle must fail the build. */
#pragma GCC diagnostic error "-Wswitch"

struct summary {
    const struct finding *finding;
    FILE *out;
    struct memory_region memory; /* for the descriptions of threads and objects */
};

#define PUT(summary, ...) (void)fprintf((summary)->out, __VA_ARGS__)

static bool has_thread(const struct summary *summary, size_t thread)
{
    return thread < summary->finding->thread_count;
}

/* That thread's last event of that kind, or NULL. */
static const struct thread_event *event_of(const struct summary *summary, size_t thread,
                                           enum event_kind kind)
{
    return has_thread(summary, thread) ? thread_last_event(&summary->finding->threads[thread], kind)
                                       : NULL;
}

static const struct finding_object *object_of(const struct summary *summary, size_t thread,
                                              enum event_kind kind)
{
    const struct thread_event *event = event_of(summary, thread, kind);

    return event ? event->object : NULL;
}

static const char *thread_text(struct summary *summary, size_t thread)
{
    return describe_thread(&summary->memory, has_thread(summary, thread)
                                                 ? &summary->finding->threads[thread].ref
                                                 : NULL);
}

static const char *object_text(struct summary *summary, size_t thread, enum event_kind kind)
{
    return describe_object(&summary->memory, object_of(summary, thread, kind));
}

/* What goes before an item in "a; b; and c". */
static const char *list_separator(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 < count ? "; " : "; and ";
}

static const char *signal_suffix(int number)
{
    const char *name = sigabbrev_np(number);

    return name ? name : "NAL";
}

static bool is_wait_for(const struct thread_event *wait, enum kind kind)
{
    return wait && wait->object && wait->object->kind == kind;
}

/* What follows "waits for X", to say who is in the way. */
static void put_blocker(struct summary *summary, const struct thread_event *wait,
                        const char *blocker)
{
    const char *probably = wait->is_inferred ? "probably " : "";

    if (wait->kind == EVENT_JOINS || is_wait_for(wait, KIND_CHILD))
        return;
    if (is_wait_for(wait, KIND_PIPE))
        PUT(summary, ", which %sonly %s can %s", probably, blocker,
            wait->reads ? "write to" : "read");
    else
        PUT(summary, ", which %s %s%s", blocker, probably,
            is_wait_for(wait, KIND_STATIC_GUARD) ? "initializes" : "holds");
}

static void put_deadlock_edge(struct summary *summary, size_t thread, size_t next)
{
    const struct thread_event *wait = event_of(summary, thread, EVENT_WAITS);
    const char *waiter = thread_text(summary, thread);
    const char *object = object_text(summary, thread, EVENT_WAITS);
    const char *blocker = wait && wait->other && wait->other->is_whole_process
                              ? describe_others(&summary->memory, wait)
                              : thread_text(summary, next);

    if (!wait) {
        PUT(summary, "%s waits for %s to end", waiter, blocker);
    } else if (is_wait_for(wait, KIND_PIPE) || is_wait_for(wait, KIND_CHILD)) {
        PUT(summary, "%s %s", waiter, describe_wait(&summary->memory, wait));
        put_blocker(summary, wait, blocker);
    } else if (wait->reads && same_object(wait->object, object_of(summary, next, EVENT_WAITS))) {
        PUT(summary, "%s waits to read %s behind %s", waiter, object, blocker);
    } else {
        PUT(summary, "%s waits for %s", waiter, object);
        put_blocker(summary, wait, blocker);
    }
}

static size_t chain_length(const struct summary *summary)
{
    return summary->finding->chain_length ? summary->finding->chain_length
                                          : summary->finding->thread_count;
}

/* Among the first `count` threads. */
static size_t count_fibers(const struct summary *summary, size_t count)
{
    size_t fibers = 0;

    for (size_t i = 0; i < count && has_thread(summary, i); i++)
        fibers += summary->finding->threads[i].ref.id < 0;
    return fibers;
}

static const char *plural_of(const struct summary *summary, size_t count)
{
    const size_t fibers = count_fibers(summary, count);

    return fibers == 0 ? "threads" : fibers == count ? "fibers" : "threads and fibers";
}

static void put_deadlock(struct summary *summary)
{
    const size_t count = chain_length(summary);

    if (summary->finding->cause == CAUSE_CONDVAR) {
        PUT(summary,
            "%s waits on %s while it holds %s, which %s needs, and no other thread can run to "
            "signal it",
            thread_text(summary, 0), object_text(summary, 0, EVENT_WAITS),
            object_text(summary, 1, EVENT_WAITS), thread_text(summary, 1));
    } else if (count > MAX_SPELLED_OUT_CYCLE) {
        PUT(summary, "%s %s %swait for one another in a ring", format_count(count).text,
            plural_of(summary, count),
            summary->finding->note_cause == CAUSE_INFERRED ? "probably " : "");
    } else {
        for (size_t i = 0; i < count; i++) {
            PUT(summary, "%s", list_separator(i, count));
            put_deadlock_edge(summary, i, (i + 1) % count);
        }
    }
}

static void put_self_deadlock(struct summary *summary)
{
    const enum cause cause = summary->finding->cause;
    const struct thread_event *wait = event_of(summary, 0, EVENT_WAITS);
    const char *probably = wait && wait->is_inferred ? "probably " : "";
    const char *thread = thread_text(summary, 0);
    const char *object = object_text(summary, 0, EVENT_WAITS);

    if (cause == CAUSE_OWN_HANDLER)
        PUT(summary,
            "a signal handler in %s waits for %s, which the code that it has interrupted %sholds",
            thread, object, probably);
    else if (cause == CAUSE_NO_HOLDER)
        PUT(summary,
            "%s waits for %s, which no other thread seems to hold. It probably holds that itself, "
            "or else %s",
            thread, object,
            is_wait_for(wait, KIND_MUTEX) ? "the mutex is uninitialized or damaged"
                                          : "the holder has ended");
    else if (is_wait_for(wait, KIND_PIPE))
        put_deadlock_edge(summary, 0, 0);
    else if (cause == CAUSE_USUAL)
        PUT(summary, "%s waits for %s, which it %sholds itself%s", thread, object, probably,
            is_wait_for(wait, KIND_FILE_LOCK) ? " through another descriptor" : "");
    else
        PUT(summary, "%s takes %s, which it holds already, and %s", thread,
            object_text(summary, 0, EVENT_TAKES),
            cause == CAUSE_REFUSED ? "the call fails with EDEADLK" : "libsync aborts");
}

static void put_last_wake(struct summary *summary, size_t thread)
{
    const struct thread_event *missed = event_of(summary, thread, EVENT_WOKE_NOBODY);
    const struct thread_event *last = missed ? missed : event_of(summary, thread, EVENT_WOKE);
    const bool posts = is_semaphore(object_of(summary, thread, EVENT_WAITS));
    const char *woken = posts ? "posted" : "signalled";

    if (missed && !posts)
        PUT(summary, ", whose last signal came from %s and woke nobody",
            describe_thread(&summary->memory, missed->other));
    else if (last)
        PUT(summary, ", which %s %s last", describe_thread(&summary->memory, last->other), woken);
    else if (event_of(summary, thread, EVENT_NEVER_WOKEN))
        PUT(summary, ", which nobody has %s", woken);
}

struct stack_count {
    uint64_t key; /* the address of the frames, which events at one call site share */
    size_t count;
};

/*
 * The likely root of a hang is a wait that no particular thread is responsible for. A wait for a
 * lock is likelier than one for work, and a wait of few threads likelier than that of a whole pool.
 * Where there are fibers, a wait for work that is not libsync's is most likely their scheduler's.
 * That ranks even below a wait for a fiber, which may have ended or be waiting unseen.
 */
static size_t find_root_wait(const struct summary *summary)
{
    struct table stacks = TABLE_OF(struct stack_count);
    size_t root = SIZE_MAX;
    size_t best = SIZE_MAX;
    const size_t count = summary->finding->thread_count;
    const bool has_fibers = count_fibers(summary, count) > 0;

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; has_thread(summary, i); i++) {
            const struct thread_event *wait = event_of(summary, i, EVENT_WAITS);

            if (wait && wait->other && wait->other->id < 0 && 2 * count < best) {
                best = 2 * count;
                root = i;
            }
            if (!wait || wait->other)
                continue;

            const uint32_t row = row_of(&stacks, &(uint64_t){(uintptr_t)wait->stack.frames});
            struct stack_count *stack = table_row(&stacks, row);
            const bool is_for_work = !wait->object || kind_is_idle(wait->object->kind);
            const bool is_schedulers = has_fibers && is_for_work &&
                                       !(wait->object && kind_is_libsyncs(wait->object->kind));
            const size_t rank =
                stack->count + (is_for_work ? count : 0) + (is_schedulers ? count : 0);
            stack->count += pass == 0;
            if (pass == 1 && rank < best) {
                best = rank;
                root = i;
            }
        }
    }
    table_clear(&stacks);
    return root;
}

static void put_root_wait(struct summary *summary)
{
    for (size_t i = 0; has_thread(summary, i); i++) {
        if (event_of(summary, i, EVENT_WAITS_TO_DESTROY)) {
            PUT(summary, ": %s destroys %s, which still has waiters", thread_text(summary, i),
                object_text(summary, i, EVENT_WAITS_TO_DESTROY));
            return;
        }
    }

    const size_t root = find_root_wait(summary);
    if (has_thread(summary, root)) {
        PUT(summary, ": %s waits on %s", thread_text(summary, root),
            object_text(summary, root, EVENT_WAITS));
        put_last_wake(summary, root);
    }
}

static void put_stuck_wait(struct summary *summary)
{
    if (summary->finding->cause == CAUSE_ENDLESS) {
        PUT(summary, "the program never ends, though every thread gets its turns: %s keeps polling",
            thread_text(summary, 0));
    } else if (summary->finding->cause == CAUSE_LOST_WAKERS) {
        PUT(summary, "a child of fork waits on %s, probably for threads that only its parent has",
            object_text(summary, 0, EVENT_WAITS));
    } else {
        PUT(summary, "every thread waits, %swith nothing left to wake one",
            summary->finding->note_cause == CAUSE_INFERRED ? "probably " : "");
        put_root_wait(summary);
    }
}

static void put_lock_order(struct summary *summary)
{
    const size_t count = summary->finding->thread_count;

    if (summary->finding->cause == CAUSE_REREAD) {
        PUT(summary,
            "%s reads %s twice over, which deadlocks if a writer comes between, since that lock "
            "prefers writers",
            thread_text(summary, 0), object_text(summary, 0, EVENT_TAKES));
    } else if (count > MAX_SPELLED_OUT_CYCLE) {
        PUT(summary, "%s locks are taken in a circular order, which could deadlock",
            format_count(count).text);
    } else {
        PUT(summary, "these could deadlock if they overlap: ");
        for (size_t i = 0; i < count; i++)
            PUT(summary, "%s%s takes %s while it holds %s", list_separator(i, count),
                thread_text(summary, i), object_text(summary, i, EVENT_TAKES),
                object_text(summary, i, EVENT_HOLDS));
    }
}

static void put_exit_holding_lock(struct summary *summary)
{
    const char *first = thread_text(summary, 0);

    if (event_of(summary, 0, EVENT_TAKES))
        PUT(summary, "%s ended while it held %s, and %s has tried in vain to take that",
            thread_text(summary, 1), object_text(summary, 0, EVENT_TAKES), first);
    else if (has_thread(summary, 1))
        PUT(summary, "%s ended while it held %s, and now %s waits for that",
            thread_text(summary, 1), object_text(summary, 0, EVENT_WAITS), first);
    else
        PUT(summary, "%s ended while it held %s", first, object_text(summary, 0, EVENT_HOLDS));
}

static void put_bad_unlock(struct summary *summary)
{
    const bool aborts = summary->finding->cause == CAUSE_ABORTS;

    PUT(summary, "%s %s %s, ", thread_text(summary, 0), aborts ? "unlocks or relies on" : "unlocks",
        object_text(summary, 0, EVENT_UNLOCKS));
    if (has_thread(summary, 1))
        PUT(summary, "which %s holds", thread_text(summary, 1));
    else if (aborts)
        PUT(summary, "which it does not hold in that way");
    else
        PUT(summary, "which is not locked");
}

static void put_destroy_held(struct summary *summary)
{
    const bool frees = event_of(summary, 0, EVENT_FREES);

    PUT(summary, "%s %s %s ", thread_text(summary, 0), frees ? "frees the memory of" : "destroys",
        object_text(summary, 0, frees ? EVENT_FREES : EVENT_DESTROYS));
    if (summary->finding->cause == CAUSE_WAITERS)
        PUT(summary, "while %s waits on it", thread_text(summary, 1));
    else
        PUT(summary, "while %s holds it", has_thread(summary, 1) ? thread_text(summary, 1) : "it");
}

static void put_fork_held_lock(struct summary *summary)
{
    PUT(summary, "a child of fork waits for %s, which %s of its parent %sheld at the fork",
        object_text(summary, 0, EVENT_WAITS),
        has_thread(summary, 1) ? thread_text(summary, 1) : "another thread",
        summary->finding->note_cause == CAUSE_INFERRED ? "probably " : "");
}

static void put_use_after_destroy(struct summary *summary)
{
    PUT(summary, "%s uses %s after ", thread_text(summary, 0), object_text(summary, 0, EVENT_USES));
    if (has_thread(summary, 1))
        PUT(summary, "%s has destroyed it", thread_text(summary, 1));
    else
        PUT(summary, "it has been destroyed");
    PUT(summary, ", and the call fails");
}

/* Why a process whose threads are all blocked is not reported as hung. */
static const char *stall_reason(enum cause cause)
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
    case CAUSE_NO_PROC:
    default:
        return "/proc does not confirm that none can be woken";
    }
}

static const struct thread_event *last_event_of(const struct summary *summary, size_t thread)
{
    const struct finding_thread *found =
        has_thread(summary, thread) ? &summary->finding->threads[thread] : NULL;

    return found && found->event_count ? &found->events[found->event_count - 1] : NULL;
}

static void put_place(struct summary *summary, const struct thread_event *event)
{
    const struct finding_frame *frame = stack_program_frame(&event->stack);

    if (frame && !(event->object && event->object->used_in))
        PUT(summary, ", in %s", describe_function(&summary->memory, frame->function));
    if (frame && frame->line)
        PUT(summary, " at %s:%u", describe_file(frame->file), (unsigned)frame->line);
}

/* Each thread waits for the next, and the last does whatever holds them all up. */
static void put_chain(struct summary *summary)
{
    const size_t count = chain_length(summary);
    const size_t more = summary->finding->more_waiters;

    for (size_t i = 0; i < count; i++) {
        const struct thread_event *event = last_event_of(summary, i);

        if (!event || (i >= MAX_SPELLED_OUT_CYCLE && i + 1 < count))
            continue;
        PUT(summary, "%s%s%s", list_separator(i, count),
            i > MAX_SPELLED_OUT_CYCLE ? "in the end " : "", thread_text(summary, i));
        if (i == 0 && more)
            PUT(summary, ", like %s,",
                summary->finding->threads->ref.id < 0
                    ? format_amount(more, "other", "others").text
                    : format_amount(more, "other thread", "other threads").text);
        PUT(summary, " %s", describe_activity(&summary->memory, event));
        if (event->other && has_thread(summary, i + 1) &&
            summary->finding->threads[i + 1].state != FINDING_THREAD_ALIVE)
            PUT(summary, ", which %s took and which %s", describe_others(&summary->memory, event),
                summary->finding->threads[i + 1].state == FINDING_THREAD_ENDED
                    ? "it never released"
                    : "may have been held since before a fork");
        else if (event->other)
            put_blocker(summary, event, describe_others(&summary->memory, event));
        else
            put_place(summary, event);
        if (!event->other && event->object && !kind_is_idle(event->object->kind))
            PUT(summary, ", and its holder is not known");
    }
}

/* The agent's note ends with the holder, to which an inspection may have added what it does. */
static void put_holders_activity(struct summary *summary)
{
    const struct thread_event *event =
        summary->finding->thread_count == 2 ? last_event_of(summary, 1) : NULL;

    if (event && event->kind != EVENT_HOLDS) {
        PUT(summary, "; and that thread %s", describe_activity(&summary->memory, event));
        put_place(summary, event);
    }
}

static void put_stall(struct summary *summary)
{
    const struct short_text time = format_time(summary->finding->stall_time);

    if (summary->finding->cause == CAUSE_CHAIN) {
        put_chain(summary);
    } else if (summary->finding->cause == CAUSE_STARVED) {
        PUT(summary,
            "%s is starved: it waits to write to %s, while readers come and go and never all leave "
            "at once",
            thread_text(summary, 0), object_text(summary, 0, EVENT_WAITS));
    } else if (summary->finding->cause != CAUSE_USUAL) {
        PUT(summary, "every thread has waited over %s, but %s", time.text,
            stall_reason(summary->finding->cause));
        put_root_wait(summary);
    } else if (event_of(summary, 0, EVENT_WAITS_TO_DESTROY)) {
        PUT(summary, "%s has waited to destroy %s, which still has waiters, for over %s",
            thread_text(summary, 0), object_text(summary, 0, EVENT_WAITS_TO_DESTROY), time.text);
    } else {
        PUT(summary, "%s has waited over %s for %s", thread_text(summary, 0), time.text,
            object_text(summary, 0, EVENT_WAITS));
        if (has_thread(summary, 1))
            PUT(summary, ", which %s holds", thread_text(summary, 1));
        else
            PUT(summary, ", whose holder is not known");
        put_holders_activity(summary);
    }
}

static void put_access(struct summary *summary, size_t thread, const struct thread_event *access)
{
    if (!access)
        return;
    PUT(summary, "%s %s %s", thread_text(summary, thread), describe_access(access->kind),
        thread == 0 ? describe_object(&summary->memory, access->object) : "it");
    put_place(summary, access);
}

static void put_lack(struct summary *summary, const char *text, const struct thread_event *event)
{
    const struct finding_frame *frame = stack_program_frame(&event->stack);
    const bool releases = event->kind == EVENT_LACKS_RELEASE;

    PUT(summary, "%s %s on the %s", text, releases ? "a release" : "an acquire",
        event->modifies ? "read-modify-write"
        : releases      ? "store"
                        : "load");
    if (frame && frame->line)
        PUT(summary, " at %s:%u", describe_file(frame->file), (unsigned)frame->line);
}

static void put_missing_order(struct summary *summary)
{
    const struct thread_event *release = event_of(summary, 0, EVENT_LACKS_RELEASE);
    const struct thread_event *acquire = event_of(summary, 1, EVENT_LACKS_ACQUIRE);

    PUT(summary, ". Nothing orders the two: ");
    if (release)
        put_lack(summary, "that takes", release);
    if (acquire)
        put_lack(summary, release ? ", and" : "that takes", acquire);
    if (!release && !acquire)
        PUT(summary, "there is no common lock, and no release that the second thread acquires");
}

/* A thread's access is the only one of its events that has an object. */
static const struct thread_event *access_of(const struct summary *summary, size_t thread)
{
    const struct finding_thread *found =
        has_thread(summary, thread) ? &summary->finding->threads[thread] : NULL;

    for (size_t i = 0; found && i < found->event_count; i++) {
        if (found->events[i].object)
            return &found->events[i];
    }
    return NULL;
}

/* The first thread made the earlier access. */
static void put_data_race(struct summary *summary)
{
    const struct thread_event *allocation = event_of(summary, 1, EVENT_ALLOCATES);
    const bool is_freed = summary->finding->cause == CAUSE_FREED;

    put_access(summary, 0, access_of(summary, 0));
    PUT(summary, is_freed ? "; and after that " : "; and ");
    put_access(summary, 1, access_of(summary, 1));
    if (!is_freed)
        put_missing_order(summary);
    if (allocation) {
        PUT(summary, ". The block was allocated by %s",
            describe_thread(&summary->memory, allocation->other));
        put_place(summary, allocation);
    }
}

static void put_timeout(struct summary *summary)
{
    const struct finding *timeout = summary->finding;

    PUT(summary, "the program has not ended within %s", format_time(timeout->stall_time).text);
    if (timeout->main_chain) {
        PUT(summary, ": ");
        summary->finding = timeout->main_chain;
        put_chain(summary);
        summary->finding = timeout;
    }
}

static void put_crash(struct summary *summary)
{
    PUT(summary, "%s has crashed with SIG%s", thread_text(summary, 0),
        signal_suffix(summary->finding->signal));
}

static const char *limit_text(struct summary *summary)
{
    switch (summary->finding->cause) {
    case CAUSE_MANY_HOLDS:
        return region_format(&summary->memory,
                             "a thread holds more than %d locks, and the order of each further one "
                             "is checked only against the last",
                             MAX_ORDERED_HOLDS);
    case CAUSE_LONG_SEARCH:
        return "a search for a cycle of locks took too long, so a lock-order finding may be "
               "missing";
    case CAUSE_SHORT_SEARCH:
        return "a lock order that is suppressed involves so many locks that other cycles through "
               "them may be missing";
    case CAUSE_BUSY:
        return "a thread was stopped inside the agent, so a lock-order finding may be missing";
    case CAUSE_NO_COLLECTOR:
        return "the agent could not start its thread, so a hang may be missing";
    case CAUSE_LAYOUT:
        return "the mutexes or rwlocks here are not laid out as the agent expects, so a wrong "
               "unlock or a use after destroy may be missing";
    case CAUSE_LOST:
        return "a finding was lost on its way from the agent";
    case CAUSE_CUT_OFF:
        return "a program was started in another network namespace, and also as another user or in "
               "another IPC namespace, where its agent cannot reach syncscope";
    case CAUSE_UNCHECKED:
        return "the program has replaced itself with one that did not load the agent";
    case CAUSE_UNREADABLE:
        return summary->finding->detail ? summary->finding->detail : "something could not be read";
    case CAUSE_MEMORY:
    default:
        return "the agent has run out of memory (see --memory-limit), so some locks go unchecked";
    }
}

static void put_cut_short(struct summary *summary)
{
    size_t blocked = 0;

    for (size_t i = 0; has_thread(summary, i); i++)
        blocked += event_of(summary, i, EVENT_WAITS) || event_of(summary, i, EVENT_JOINS) ||
                   event_of(summary, i, EVENT_WAITS_TO_DESTROY);
    PUT(summary, "a signal has ended the process ");
    if (blocked)
        PUT(summary, "while %s blocked", format_amount(blocked, "thread was", "threads were").text);
    else
        PUT(summary, "while no thread was in a long wait that syncscope sees");
}

static void put_problem(struct summary *summary)
{
    switch (summary->finding->kind) {
    case FINDING_DEADLOCK:
        put_deadlock(summary);
        break;
    case FINDING_SELF_DEADLOCK:
        put_self_deadlock(summary);
        break;
    case FINDING_STUCK_WAIT:
        put_stuck_wait(summary);
        break;
    case FINDING_LOCK_ORDER:
        put_lock_order(summary);
        break;
    case FINDING_EXIT_HOLDING_LOCK:
        put_exit_holding_lock(summary);
        break;
    case FINDING_BAD_UNLOCK:
        put_bad_unlock(summary);
        break;
    case FINDING_DESTROY_HELD:
        put_destroy_held(summary);
        break;
    case FINDING_FORK_HELD_LOCK:
        put_fork_held_lock(summary);
        break;
    case FINDING_USE_AFTER_DESTROY:
        put_use_after_destroy(summary);
        break;
    case FINDING_DATA_RACE:
        put_data_race(summary);
        break;
    case FINDING_TIMEOUT:
        put_timeout(summary);
        break;
    case NOTE_STALL:
        put_stall(summary);
        break;
    case NOTE_CRASH:
        put_crash(summary);
        break;
    case NOTE_LIMIT:
        PUT(summary, "%s", limit_text(summary));
        break;
    case NOTE_CUT_SHORT:
        put_cut_short(summary);
        break;
    case NOTE_SCHEDULE: /* these are printed only as part of something else */
    case NOTE_THREADS:
    case FINDING_KIND_COUNT:
        break;
    }
}

static void put_unexplained_failure(struct summary *summary)
{
    const int status = summary->finding->wait_status;

    if (summary->finding->blocks)
        PUT(summary, "the program hangs");
    else if (WIFEXITED(status))
        PUT(summary, "the program has failed, with exit status %d", WEXITSTATUS(status));
    else
        PUT(summary, "the program has been killed by SIG%s",
            signal_suffix(WIFSIGNALED(status) ? WTERMSIG(status) : 0));
}

static bool is_cycle_of_one_thread(const struct finding *finding)
{
    for (size_t i = 1; i < finding->thread_count; i++) {
        if (finding->threads[i].ref.id != finding->threads[0].ref.id)
            return false;
    }
    return finding->kind == FINDING_LOCK_ORDER && finding->thread_count > 1;
}

/* A second sentence, which says why the problem may be less serious than it sounds, or "". */
static const char *caveat(const struct finding *finding)
{
    switch (finding->note_cause) {
    case CAUSE_TIMER:
        return finding->chain_length
                   ? " A timer's handler may yet end that."
                   : " A timer's handler may yet end that, so the program is left running.";
    case CAUSE_ONE_THREAD:
        return " The process has had only one thread.";
    case CAUSE_OTHER_PROCESS:
        return " The program has gone on without it.";
    case CAUSE_UNWANTED:
        return " No other thread has wanted it since.";
    case CAUSE_USUAL:
        if (!is_cycle_of_one_thread(finding))
            return "";
        return " One thread made every edge, so it takes a second in the same code to deadlock.";
    default:
        return "";
    }
}

char *finding_summary(const struct finding *finding)
{
    char *text;
    size_t size;
    struct summary summary = {finding, .out = open_memstream(&text, &size)};

    require_memory(summary.out);
    if (finding->process.is_exiting)
        PUT(&summary, "the process is exiting, and ");
    if (finding->is_unexplained)
        put_unexplained_failure(&summary);
    else
        put_problem(&summary);
    PUT(&summary, ".%s", caveat(finding));
    require_memory(fclose(summary.out) == 0);
    region_free(&summary.memory);
    *text = (char)toupper((unsigned char)*text);
    return text;
}

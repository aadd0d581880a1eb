#include "agent/check/threads.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/check/crash.h"
#include "agent/check/holds.h"
#include "agent/check/tasks.h"
#include "agent/collector.h"
#include "agent/rounds.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

enum {
    MAX_FORKS = 2
};

AGENT_THREAD_LOCAL struct checked_thread *this_thread;
static AGENT_THREAD_LOCAL unsigned exit_round;

static struct checked_thread *_Atomic first;
static struct timed_lock spares_guard;
static struct checked_thread *_Atomic spares;
static _Atomic bool started, leader_has_ended, all_lost;

enum {
    HAS_ONE_THREAD = 1,
    HAS_HAD_TWO = 2,
    COMMAND_WANTS_TO_KNOW = 4,
};
static _Atomic unsigned history;

static pthread_key_t exit_key;
static bool (*exit_hook)(struct checked_thread *thread);

struct checked_thread *threads_first(void)
{
    /* Pairs with the release in add_record(). */
    return atomic_load_explicit(&first, memory_order_acquire);
}

static struct checked_thread *add_record(void)
{
    struct checked_thread *thread = arena_allocate(sizeof *thread);

    /* Pairs with the acquire in threads_first(). */
    while (thread &&
           !atomic_compare_exchange_weak_explicit(&first, &thread->next, thread,
                                                  memory_order_release, memory_order_relaxed)) {
    }
    return thread;
}

static struct checked_thread *take_spare(void)
{
    if (!timed_lock(&spares_guard))
        return NULL;

    struct checked_thread *thread = atomic_load_explicit(&spares, memory_order_relaxed);
    if (thread)
        atomic_store_explicit(&spares, thread->next_spare, memory_order_relaxed);
    timed_unlock(&spares_guard);
    return thread;
}

static void keep_spare(struct checked_thread *thread)
{
    if (!timed_lock(&spares_guard))
        return;
    thread->next_spare = atomic_load_explicit(&spares, memory_order_relaxed);
    atomic_store_explicit(&spares, thread, memory_order_relaxed);
    timed_unlock(&spares_guard);
}

void thread_set_life(struct checked_thread *thread, enum life life)
{
    sync_microlock_lock(&thread->lock);
    thread->wait_count = 0;
    thread->is_cancelled = false;
    atomic_store_explicit(&thread->failed_tries, 0, memory_order_relaxed);
    atomic_store_explicit(&thread->life, (uint8_t)life, memory_order_relaxed);
    sync_microlock_unlock(&thread->lock);
}

/* Whoever takes one of them next must have made it anew, and so voids the hold. */
static void mark_holds(const struct checked_thread *thread, enum kind first_kind)
{
    for (size_t at = 0; at < own_hold_count(thread); at++) {
        const struct hold *hold = &own_holds(thread)[at];

        if (hold->mode.kind < first_kind)
            continue;
        stamp_doubt(hold->address);
        atomic_fetch_or_explicit(&hold->object->tag,
                                 hold->mode.reads ? TAG_ABANDONED_READING : TAG_ABANDONED_WRITING,
                                 memory_order_relaxed);
    }
}

static void abandon_holds(struct checked_thread *thread, enum life life)
{
    mark_holds(thread, KIND_MUTEX);
    thread_set_life(thread, life);
}

static void retire(struct checked_thread *thread)
{
    thread->held_weight = 0;
    set_hold_count(thread, 0);
    thread_set_life(thread, LIFE_NONE);
    keep_spare(thread);
}

static void end_thread(struct checked_thread *thread)
{
    this_thread = NULL;
    crash_leave_stack(thread->signal_stack);
    if (thread->who.id == getpid())
        atomic_store_explicit(&leader_has_ended, true, memory_order_relaxed);
    if (exit_hook(thread))
        abandon_holds(thread, LIFE_ENDED);
    else
        retire(thread);
    stack_forget();
}

static void on_thread_exit(void *marker)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    if (++exit_round < EXIT_ROUND)
        pthread_setspecific(exit_key, marker);
    else if (this_thread)
        end_thread(this_thread);
    guard_leave(&guard);
}

bool threads_start(bool (*on_exit)(struct checked_thread *thread))
{
    exit_hook = on_exit;
    serial_salt = (uint64_t)monotonic_now();
    /* Pairs with the acquire in thread_register(). */
    atomic_store_explicit(&started, pthread_key_create(&exit_key, on_thread_exit) == 0,
                          memory_order_release);
    return thread_register() != NULL;
}

static void set_who(struct checked_thread *thread, pid_t id)
{
    struct thread_identity who = {.id = id};

    (void)prctl(PR_GET_NAME, who.name);
    sync_microlock_lock(&thread->lock);
    thread->who = who;
    thread->handle = pthread_self();
    sync_microlock_unlock(&thread->lock);
}

void thread_refresh_name(struct checked_thread *thread)
{
    set_who(thread, thread->who.id);
}

/* A program's own lock function has many callers. Each gets a habit, by where the stacks part. */
struct habit *thread_find_habit(struct checked_thread *thread, const uintptr_t *slot,
                                uintptr_t hint)
{
    struct habit *habit = thread_habit(thread, slot, hint);
    uintptr_t parting = site_key_match(&habit->site_key, slot);

    for (int forks = 0; parting > SITE_DIFFERS && forks < MAX_FORKS; forks++) {
        habit = thread_habit(thread, slot, hint = 3 * hint + parting);
        parting = site_key_match(&habit->site_key, slot);
    }
    if (parting == SITE_MATCHES)
        return habit;
    habit->is_usable = false;
    habit->hold.site = stack_capture_site(slot, &habit->site_key);
    /* It had to unwind, so the thread is at something new, and one more system call is cheap. */
    if (!habit->site_key.marks[0].slot)
        thread_refresh_name(thread);
    return habit;
}

/* Whichever of the two bits comes second sends the message. */
static unsigned add_to_history(unsigned bit)
{
    const unsigned before = atomic_fetch_or_explicit(&history, bit, memory_order_relaxed);

    if ((bit == COMMAND_WANTS_TO_KNOW && (before & HAS_HAD_TWO)) ||
        (bit == HAS_HAD_TWO && before == (HAS_ONE_THREAD | COMMAND_WANTS_TO_KNOW)))
        channel_announce(MESSAGE_SECOND_THREAD, getpid(), NULL);
    return before;
}

bool threads_have_been_many(void)
{
    return (atomic_load_explicit(&history, memory_order_relaxed) & HAS_HAD_TWO) ||
           !collector_is_alone();
}

void threads_tell_of_second(void)
{
    (void)add_to_history(COMMAND_WANTS_TO_KNOW);
}

struct checked_thread *thread_register(void)
{
    /* Pairs with the release in threads_start(). */
    if (this_thread || exit_round == EXIT_ROUND ||
        !atomic_load_explicit(&started, memory_order_acquire))
        return this_thread;

    struct checked_thread *thread = take_spare();
    for (size_t i = 0; thread && i < 1 << HABIT_BITS; i++)
        thread->habits[i].site_key.marks[0].slot = NULL;
    if (!thread && !(thread = add_record()))
        return NULL;
    set_who(thread, gettid());
    thread->has_misused = false;
    if (add_to_history(HAS_ONE_THREAD))
        (void)add_to_history(HAS_HAD_TWO);

    crash_enter_stack(&thread->signal_stack);
    thread_set_life(thread, LIFE_ALIVE);
    atomic_store_explicit(&all_lost, false, memory_order_relaxed);
    pthread_setspecific(exit_key, thread);
    return this_thread = thread;
}

struct thread_identity thread_who(struct checked_thread *thread)
{
    struct thread_identity who = {0};

    if (lock_with_timeout(&thread->lock)) {
        who = thread->who;
        sync_microlock_unlock(&thread->lock);
    }
    if (thread_life(thread) == LIFE_ALIVE)
        task_read_name(&who);
    return who;
}

void thread_note_cancel(uintptr_t handle)
{
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread_life(thread) == LIFE_ALIVE && lock_with_timeout(&thread->lock)) {
            thread->is_cancelled |= thread->handle == handle;
            sync_microlock_unlock(&thread->lock);
        }
    }
}

bool threads_leader_has_ended(void)
{
    return atomic_load_explicit(&leader_has_ended, memory_order_relaxed);
}

bool threads_were_all_lost(void)
{
    return atomic_load_explicit(&all_lost, memory_order_relaxed);
}

/*
 * A shared lock is still the parent's to release, though a spinlock does not say that it is one.
 * glibc runs a once again in the child, whoever was in the middle of it.
 */
static void drop_parents_holds(struct checked_thread *thread)
{
    for (size_t at = 0; at < own_hold_count(thread); at++) {
        struct hold *hold = &own_holds(thread)[at];

        if (hold->mode.kind == KIND_SPINLOCK && is_in_shared_mapping(hold->address) != ANSWER_NO)
            hold->flags |= HOLD_SHARED;
    }
    holds_purge(thread, HOLD_SHARED, KIND_ONCE);
}

void threads_after_fork(void)
{
    spares_guard = (struct timed_lock){0};
    atomic_store_explicit(&spares, NULL, memory_order_relaxed);
    atomic_store_explicit(&leader_has_ended, false, memory_order_relaxed);
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        const enum life life = thread_life(thread);

        thread->lock = (sync_microlock_t){0};
        thread->history = (struct wait_history){0};
        drop_parents_holds(thread);
        if (thread == this_thread) {
            set_who(thread, gettid());
            /* A fork handler may set a libsync lock to zero, which leaves no trace. */
            mark_holds(thread, FIRST_SYNC_KIND);
        } else if (own_hold_count(thread)) {
            abandon_holds(thread, life == LIFE_ENDED ? life : LIFE_LOST);
        } else {
            retire(thread);
        }
        if (thread != this_thread && life == LIFE_ALIVE)
            atomic_store_explicit(&all_lost, true, memory_order_relaxed);
    }
}

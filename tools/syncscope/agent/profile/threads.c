/*
 * The RCU list of profiled threads: registration, exit, and the walk that collects their metrics.
 */
#include "agent/profile/threads.h"

#include <pthread.h>
#include <signal.h>
#include <urcu/rculist.h>

#include "agent/profile/recording.h"
#include "agent/profile/thread_clock.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"
#include "base/arena.h"
#include "base/sanitizers.h"

struct list_entry {
    struct cds_list_head link;
    struct list_entry *next_unlinked;
    uint64_t last_walk;   /* the last walk that visited it. Protected by thread.lock */
    uint64_t walks_begun; /* the list's count, when this entry was added */
    struct profiled_thread thread;
};

static struct thread_list {
    sync_microlock_t lock; /* protects the next four, but a walk reads `live` without it */
    struct cds_list_head live;
    struct list_entry *unlinked; /* to be freed after the walk, which may still reach them */
    uint64_t walks_begun;
    bool is_walking;

    struct profiled_thread finished; /* its lock protects the next two as well */
    uint64_t walk;                   /* the number of the walk under way, or else of the next */
    /*
     * The metrics of threads that exit after the walk has visited them wait here for the next walk.
     * This walk may have counted such a thread's last wait already, as one that was still open.
     */
    struct tree finished_late;

    _Atomic uint64_t dropped;
} threads;

static AGENT_THREAD_LOCAL struct list_entry *self;

uint64_t threads_count_dropped(uint64_t more)
{
    return atomic_fetch_add_explicit(&threads.dropped, more, memory_order_relaxed) + more;
}

void thread_flush_deferred(struct profiled_thread *thread)
{
    if (thread->deferred.stack && !tree_add_wait(&thread->tree, thread->deferred.stack,
                                                 thread->deferred.lock, thread->deferred.time))
        threads_count_dropped(1);
    thread->deferred.stack = NULL;
}

void thread_add_blame_locked(struct profiled_thread *thread, const struct attribution *blame)
{
    const struct metrics metrics = blame->metrics;

    if (!blame->holder || !blame->lock || !(metrics.count || metrics.total) ||
        (profiler_counts_from && monotonic_now() < profiler_counts_from))
        return;
    (void)tree_add_blame(&thread->tree, blame->holder, blame->lock, ROLE_HOLDER, metrics);
    if (blame->skipped)
        (void)tree_add_blame(
            &thread->tree, blame->holder, blame->lock, ROLE_ESTIMATE,
            (struct metrics){metrics.count * blame->skipped, metrics.total * blame->skipped});
}

void thread_add_blame(struct profiled_thread *thread, const struct attribution *blame)
{
    if (!blame->metrics.count && !blame->metrics.total)
        return;
    sync_microlock_lock(&thread->lock);
    thread_add_blame_locked(thread, blame);
    sync_microlock_unlock(&thread->lock);
}

struct logged_event event_of_wait(const struct profiled_thread *thread,
                                  const struct open_wait *wait, struct thread_time end,
                                  enum wait_outcome outcome)
{
    const enum kind kind = wait->object.kind;

    return (struct logged_event){
        {wait->began, end,
         .object = kind == KIND_JOIN ? wait->joined : (uintptr_t)wait->object.address,
         .thread = thread->id, .type = TRACE_WAIT, .kind = (uint8_t)kind,
         .flags = (uint8_t)((wait->reads ? TRACE_READS : 0) |
                            (outcome == WAIT_DONE ? 0 : TRACE_FAILED))},
        wait->stack,
        wait->entry.lock};
}

void thread_log_locked(struct profiled_thread *thread, struct logged_event event)
{
    event.event.thread = thread->id;
    if (thread->runs_fiber)
        thread->log.has_gap = true;
    else
        event_log_add(&thread->log, &event);
}

void thread_log_moment(struct profiled_thread *thread, enum trace_type type, uintptr_t object)
{
    const struct thread_time now = thread_clock_read(monotonic_now());

    sync_microlock_lock(&thread->lock);
    thread_log_locked(thread,
                      (struct logged_event){.event = {now, now, object, .contended_since = now.now,
                                                      .type = (uint8_t)type, .kind = KIND_JOIN}});
    sync_microlock_unlock(&thread->lock);
}

/*
 * Signals are blocked around the locks that all threads share, because a handler that never
 * returned would leave them locked. Returns the previous mask.
 */
static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    return old;
}

static void retire(struct list_entry *entry)
{
    const sigset_t mask = block_signals();

    /* Both locks are held, so that a walk finds the metrics in one tree or the other. */
    sync_microlock_lock(&entry->thread.lock);
    thread_flush_deferred(&entry->thread);
    sync_microlock_lock(&threads.finished.lock);
    threads_count_dropped(tree_drain(&entry->thread.tree, tree_absorb,
                                     entry->last_walk == threads.walk ? &threads.finished_late
                                                                      : &threads.finished.tree));
    event_log_move(&threads.finished.log, &entry->thread.log);
    sync_microlock_unlock(&threads.finished.lock);
    tree_free(&entry->thread.tree);
    sync_microlock_unlock(&entry->thread.lock);

    sync_microlock_lock(&threads.lock);
    cds_list_del_rcu(&entry->link);
    /* Entries are added at the front, so a walk cannot reach one added after it began. */
    const bool is_in_reach = threads.is_walking && entry->walks_begun != threads.walks_begun;
    if (is_in_reach) {
        entry->next_unlinked = threads.unlinked;
        threads.unlinked = entry;
    }
    sync_microlock_unlock(&threads.lock);
    if (!is_in_reach)
        arena_free(entry, sizeof *entry);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void on_thread_exit(void)
{
    struct list_entry *entry = self;

    self = NULL;
    if (!entry)
        return;
    thread_log_moment(&entry->thread, TRACE_THREAD_ENDS, (uintptr_t)pthread_self());
    retire(entry);
}

void threads_after_fork(void)
{
    threads = (struct thread_list){.live = CDS_LIST_HEAD_INIT(threads.live), .walk = 1};
    tree_init(&threads.finished.tree);
    tree_init(&threads.finished_late);
    self = NULL;
}

void threads_start(void)
{
    threads_after_fork();
    registry_on_exit(EXIT_RELEASE, on_thread_exit);
}

struct profiled_thread *thread_current(void)
{
    return self ? &self->thread : NULL;
}

struct profiled_thread *thread_register(void)
{
    if (self || !registry_watch_exit())
        return thread_current();

    struct list_entry *entry = arena_allocate(sizeof *entry);
    if (!entry)
        return NULL;
    tree_init(&entry->thread.tree);
    entry->thread.id = own_thread_id();

    const sigset_t mask = block_signals();
    sync_microlock_lock(&threads.lock);
    entry->walks_begun = threads.walks_begun;
    cds_list_add_rcu(&entry->link, &threads.live);
    sync_microlock_unlock(&threads.lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    self = entry;
    return &entry->thread;
}

/* Returns the first link. */
static struct cds_list_head *begin_walk(void)
{
    sync_microlock_lock(&threads.lock);
    struct cds_list_head *first = threads.live.next;
    threads.walks_begun++;
    threads.is_walking = true;
    sync_microlock_unlock(&threads.lock);
    return first;
}

/*
 * liburcu orders its lists with volatile accesses and fences, which TSan does not understand. So
 * under TSan the link is read with the writers' lock held.
 */
static struct cds_list_head *next_link(struct cds_list_head *link)
{
    if (WITH_THREAD_SANITIZER)
        sync_microlock_lock(&threads.lock);

    struct cds_list_head *next = rcu_dereference(link->next);
    if (WITH_THREAD_SANITIZER)
        sync_microlock_unlock(&threads.lock);
    return next;
}

/*
 * The walk was the list's only reader, so its end is the grace period. liburcu's synchronize_rcu()
 * would also wait for the program's readers, if it uses liburcu too, and could deadlock with them.
 */
static void end_walk(void)
{
    sync_microlock_lock(&threads.lock);
    struct list_entry *entry = threads.unlinked;
    threads.unlinked = NULL;
    threads.is_walking = false;
    sync_microlock_unlock(&threads.lock);

    for (struct list_entry *next; entry; entry = next) {
        next = entry->next_unlinked;
        arena_free(entry, sizeof *entry);
    }
}

void threads_visit(void (*visit)(void *context, struct profiled_thread *thread), void *context)
{
    const sigset_t mask = block_signals();
    const sync_deadline_t give_up = sync_deadline_after(LOCK_TIMEOUT);

    for (struct cds_list_head *link = begin_walk(); link != &threads.live; link = next_link(link)) {
        struct list_entry *entry = cds_list_entry(link, struct list_entry, link);
        struct profiled_thread *thread = &entry->thread;

        /*
         * A thread that is suspended with its lock held keeps its metrics for the next walk. Our
         * own lock is only tried, since we may be a signal handler that has interrupted its holder.
         */
        if (sync_microlock_lock_until(&thread->lock,
                                      entry == self ? sync_deadline_at(0) : give_up)) {
            thread_flush_deferred(thread);
            visit(context, thread);
            entry->last_walk = threads.walk;
            sync_microlock_unlock(&thread->lock);
        }
    }

    sync_microlock_lock(&threads.finished.lock);
    visit(context, &threads.finished);
    threads_count_dropped(tree_drain(&threads.finished_late, tree_absorb, &threads.finished.tree));
    threads.walk++;
    sync_microlock_unlock(&threads.finished.lock);
    end_walk();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

#include "stress/runner.h"

#if defined(__SANITIZE_ADDRESS__)
#define WITH_ASAN 1
#elif defined(__has_feature)
#define WITH_ASAN __has_feature(address_sanitizer)
#else
#define WITH_ASAN 0
#endif

#ifdef SYNC_IMPL_TSAN
#define WITH_TSAN 1
#else
#define WITH_TSAN 0
#endif

#if WITH_ASAN
const char build_name[] = "asan";
#elif WITH_TSAN && defined(SYNC_NO_TSAN_ANNOTATIONS)
const char build_name[] = "tsan-bare";
#elif WITH_TSAN
const char build_name[] = "tsan";
#else
const char build_name[] = "plain";
#endif

#define BYTE &microlock_type
#define BIT &bitlock_type
#define WORD &mutex_type
#define PTHREAD &pthread_mutex_type

/* clang-format off */
const struct scenario scenarios[] = {
    {"exclusion", stress_exclusion, BYTE,
     .summary = "one holder at a time, with every way to lock and unlock"},
    {"exclusion-mutex", stress_exclusion, WORD,
     .summary = "the same with a mutex"},
    {"exclusion-recursive", stress_exclusion, &recursive_type,
     .summary = "the same with a mutex that is held up to 301 times"},
    {"hot", stress_hot, BYTE,
     .summary = "threads relock at once, so the slot is quiet and turns pass by offers"},
    {"hot-mutex", stress_hot, WORD,
     .summary = "the same with a mutex"},
    {"neighbours", stress_neighbours, BYTE,
     .summary = "exclusion while other threads write the bytes beside the lock"},
    {"lone-byte", stress_lone_byte, BYTE,
     .summary = "contention on a lock that is all of a malloc(1)"},
    {"word-bits", stress_word_bits, BIT,
     .summary = "several bit locks and a busy counter in one word, of each width"},
    {"free-after-unlock", stress_free_after_unlock, BYTE,
     .summary = "the last user frees the lock while others are still inside unlock"},
    {"free-after-unlock-bit", stress_free_after_unlock, BIT,
     .summary = "the same with a bit lock"},
    {"free-after-unlock-mutex", stress_free_after_unlock, WORD,
     .summary = "the same with a mutex"},
    {"free-after-notify", stress_free_after_notify, BYTE,
     .summary = "a woken waiter frees the word while its waker is still inside notify"},
    {"timeouts", stress_timeouts, BYTE,
     .summary = "deadlines race with wakes and offers; none is early or strands another"},
    {"timeouts-bit", stress_timeouts, BIT,
     .summary = "the same with a bit lock"},
    {"timeouts-mutex", stress_timeouts, WORD,
     .summary = "the same with a mutex"},
    {"wait-notify", stress_wait_notify, BYTE,
     .summary = "tokens pass through words of each width; none is lost or doubled"},
    {"parking", stress_parking, BYTE,
     .summary = "park, filter, requeue and timeouts; every counted unpark arrives"},
    {"condvar", stress_condvar, BYTE,
     .summary = "signals and broadcasts race with timeouts; none is lost"},
    {"condvar-mutex", stress_condvar, &recursive_type,
     .summary = "the same with a mutex that is held recursively"},
    {"rwlock", stress_rwlock, BYTE,
     .summary = "every mode, upgrade and downgrade, with timeouts"},
    {"rwlock-starvation", stress_rwlock_starvation, BYTE,
     .summary = "a reader among writers, and a writer among readers, gets in"},
    {"once", stress_once, BYTE,
     .summary = "inits fail and succeed while others wait; exactly one succeeds"},
    {"semaphore", stress_semaphore, BYTE,
     .summary = "no permit is lost or doubled, with timeouts"},
#ifndef STRESS_NO_FUTEX
    {"semaphore-signals", stress_semaphore_signals, BYTE,
     .summary = "signal handlers release, in threads that are acquiring"},
#endif
    {"latch", stress_latch, BYTE,
     .summary = "a wait group that is freed as soon as it opens"},
    {"barrier", stress_barrier, BYTE,
     .summary = "teams pass a barrier in step, and the first to leave it frees it"},
    {"wait-any", stress_wait_any, BYTE,
     .summary = "tokens pass between waits on one word and on two"},
    {"hooks", stress_hooks, BYTE,
     .summary = "every kind of wait, with park hooks that block in libsync"},
    {"hooks-mutex", stress_hooks, WORD,
     .summary = "the same with a mutex"},
    {"observers", stress_observers, BYTE,
     .summary = "every kind of wait, while observers come and go"},
    {"observers-mutex", stress_observers, &recursive_type,
     .summary = "the same with a mutex"},
    {"safepoints", stress_safepoints, BYTE,
     .summary = "threads attach, wait in every way, and stop, suspend and call each other"},
    {"frames", stress_frames, BYTE,
     .summary = "threads walk their frames while others add to them"},
    {"unwinding", stress_unwinding, BYTE,
     .summary = "frames with locks end by a return, a longjmp or a forced return"},
#ifndef _WIN32
    {"signals", stress_signals, BYTE,
     .summary = "a storm of signals, whose handler uses trylock; errno survives"},
    {"fork", stress_fork, BYTE,
     .summary = "children forked amid contention keep their lock and have no waiters"},
    {"fork-mutex", stress_fork, WORD,
     .summary = "the same with a mutex"},
#endif
    {"thread-churn", stress_thread_churn, BYTE,
     .summary = "short-lived threads contend, also from a thread-key destructor"},
    {"thread-churn-mutex", stress_thread_churn, WORD,
     .summary = "the same with a mutex, whose biases outlive their threads"},
    {"collisions", stress_collisions, BYTE,
     .summary = "many locks and waited-on words in one slot"},
    {"mode-changes", stress_mode_changes, BYTE,
     .summary = "a slot is driven between quiet and fenced as fast as it will go"},
    {"bias", stress_bias, BYTE,
     .summary = "streaks earn mutexes their biases, and other threads revoke them"},
    {"bias-disabled", stress_bias_disabled, WORD,
     .summary = "membarrier is turned off while many mutexes are biased"},
#ifdef __linux__
    {"stopped-world", stress_stopped_world, BYTE,
     .summary = "with all workers held in signal handlers, other objects in their slot work"},
    {"stopped-waiters", stress_stopped_waiters, .primitive = MICROLOCK,
     .summary = "waiters that signal handlers hold do not keep a lock from the others"},
    {"stopped-waiters-bit", stress_stopped_waiters, .primitive = BITLOCK,
     .summary = "the same with a bit lock"},
    {"stopped-waiters-mutex", stress_stopped_waiters, .primitive = MUTEX,
     .summary = "the same with a mutex"},
    {"stopped-waiters-cond", stress_stopped_waiters, .primitive = RELOCK,
     .summary = "the same with a condvar's relock"},
    {"stopped-waiters-sem", stress_stopped_waiters, .primitive = SEMAPHORE,
     .summary = "the same with a semaphore"},
    {"stopped-waiters-rw", stress_stopped_waiters, .primitive = WRITER,
     .summary = "the same with an rwlock's writers"},
    {"low-priority", stress_low_priority, .primitive = MICROLOCK,
     .summary = "waiters at nice 19 on busy processors do not block a normal thread"},
    {"low-priority-bit", stress_low_priority, .primitive = BITLOCK,
     .summary = "the same with a bit lock"},
    {"low-priority-mutex", stress_low_priority, .primitive = MUTEX,
     .summary = "the same with a mutex"},
    {"low-priority-cond", stress_low_priority, .primitive = RELOCK,
     .summary = "the same with a condvar's relock"},
    {"low-priority-sem", stress_low_priority, .primitive = SEMAPHORE,
     .summary = "the same with a semaphore"},
    {"low-priority-rw", stress_low_priority, .primitive = WRITER,
     .summary = "the same with an rwlock's writers"},
#endif
#ifndef STRESS_MINIMAL
    {"copies", stress_copies, BYTE,
     .summary = "four copies of libsync share objects, while one is loaded and unloaded"},
    {"fibers", stress_fibers, BYTE,
     .summary = "threads and the fibers of two schedulers share every kind of object"},
    {"membarrier-denied", stress_membarrier_denied, BYTE,
     .summary = "a seccomp filter refuses membarrier once slots are quiet"},
    {"bias-denied", stress_bias_denied, WORD,
     .summary = "a seccomp filter refuses membarrier while many mutexes are biased"},
    {"jemalloc", stress_jemalloc, BYTE,
     .summary = "the lock guards jemalloc's extent hooks, inside the allocator"},
#endif
#ifdef STRESS_PTHREAD
    {"pthread-mutex", stress_exclusion, PTHREAD,
     .summary = "libsync-pthread's mutex: one holder at a time, with every call"},
    {"pthread-timeouts", stress_timeouts, &pthread_recursive_type,
     .summary = "its recursive mutex, with deadlines on both clocks"},
    {"pthread-free", stress_free_after_unlock, PTHREAD,
     .summary = "its mutex is freed while others are still inside unlock"},
    {"pthread-fork", stress_fork, PTHREAD,
     .summary = "its mutex is held in children that are forked amid contention"},
    {"pthread-condvar", stress_condvar, PTHREAD,
     .summary = "its condvar: signals and broadcasts race with timeouts"},
    {"pthread-rwlock", stress_pthread_rwlock, BYTE,
     .summary = "its rwlocks of both kinds, with recursive reads and unlocks by other threads"},
    {"pthread-semaphore", stress_pthread_semaphore, BYTE,
     .summary = "its semaphore: no permit is lost or doubled, with timeouts"},
    {"pthread-barrier", stress_pthread_barrier, BYTE,
     .summary = "its barrier, which the first to leave destroys"},
    {"pthread-cancel", stress_pthread_cancel, BYTE,
     .summary = "a waiter that is cancelled gets its mutex back, and swallows no wake"},
#endif
#ifdef STRESS_PROFILER
    {"profiler", stress_profiler, BYTE,
     .summary = "syncscope's trees, as threads start, record and end during snapshots"},
#endif
};

const struct scenario self_tests[] = {
    {"wide-lock", WITH_ASAN ? stress_lone_byte : stress_neighbours, &wide_lock_type,
     "touches the word that encloses it; ASan or TSan sees that",
     .caught_by = 1 << SANITIZED, .invisible = WITH_ASAN + WITH_TSAN == 0},
    {"forgetful-lock", stress_exclusion, &forgetful_lock_type,
     "loses wakes; the watchdog sees that",
     .caught_by = 1 << HUNG, .invisible = false},
    {"leaky-lock", stress_exclusion, &leaky_lock_type,
     "does not exclude; the scenario's check sees that, or TSan if it is first",
     .caught_by = 1 << VIOLATED | WITH_TSAN << SANITIZED, .invisible = false},
    {"unordered-lock", stress_exclusion, &unordered_lock_type,
     "unlocks without release order; TSan sees that, unless annotations hide it",
#ifdef SYNC_NO_TSAN_ANNOTATIONS
     .caught_by = 1 << SANITIZED, .invisible = !WITH_TSAN},
#else
     .caught_by = 1 << SANITIZED, .invisible = true},
#endif
};
/* clang-format on */

const size_t scenario_count = COUNT_OF(scenarios);
const size_t self_test_count = COUNT_OF(self_tests);

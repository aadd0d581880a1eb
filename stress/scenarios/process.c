/* Signals and fork. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "stress/stress.h"

static struct room room;

/* Unlock is not async-signal-safe, so what the handler takes, its thread releases later. */
static sync_microlock_t handler_lock;
static _Thread_local volatile sig_atomic_t took_handler_lock;
static atomic_int handler_lock_holders;

static SYNC_NO_THREAD_SAFETY_ANALYSIS void on_signal(int signal)
{
    (void)signal;
    if (!took_handler_lock && sync_microlock_trylock(&handler_lock)) {
        if (atomic_fetch_add_explicit(&handler_lock_holders, 1, memory_order_relaxed) != 0)
            abort();
        took_handler_lock = true;
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void signals_step(struct worker *worker)
{
    errno = EDOM;
    acquire(worker, &room.lock);
    REQUIRE(errno == EDOM, "locking changed errno to %d", errno);
    visit(worker, &room.guarded);
    errno = EDOM;
    release(worker, &room.lock);
    REQUIRE(errno == EDOM, "unlocking changed errno to %d", errno);
    if (took_handler_lock) {
        atomic_fetch_sub_explicit(&handler_lock_holders, 1, memory_order_relaxed);
        sync_microlock_unlock(&handler_lock);
        took_handler_lock = false;
    }
}

void signal_a_worker(struct worker *worker, const pthread_t *workers)
{
    pthread_kill(workers[roll(worker, (uint32_t)worker->trial->threads)], SIGUSR1);
    dawdle(worker);
}

void stress_signals(const struct trial *trial)
{
    /* No SA_RESTART, so that every sleep sees EINTR. */
    const struct sigaction action = {.sa_handler = on_signal};

    sigaction(SIGUSR1, &action, NULL);
    run_room(trial, &room, signals_step, signal_a_worker);
}

/*
 * The child has one thread, since TSan allows it no more. It still goes through the queue: with
 * the parent's waiters left there, a fair unlock would hand the lock to a thread that is gone.
 */
static _Noreturn void be_child(struct worker *worker)
{
    const struct lock_type *type = worker->trial->type;
    const uint8_t word = 0;

#ifdef __linux__
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    REQUIRE(!type->trylock(&room.lock), "the child lost the lock that it held");
    type->unlock_fair(&room.lock);
    REQUIRE(type->trylock(&room.lock), "the child's lock went to a thread that it does not have");
    REQUIRE(!sync_atomic_wait_until_u8(&word, 0, sync_deadline_after(50 * MICROSECOND)),
            "a wait in the child returned for no reason");
    REQUIRE(sync_parkinglot_list(NULL, 0) == 0, "the child inherited waiters");
    _exit(EXIT_SUCCESS);
}

/* Worker 0 forks, so that the watchdog covers its children too. */
static void fork_step(struct worker *worker)
{
    int status;

    if (worker->index != 0) {
        room_step(worker);
        return;
    }
    acquire(worker, &room.lock);
    visit(worker, &room.guarded);
    const pid_t child = fork();
    if (child == 0)
        be_child(worker);
    release(worker, &room.lock);
    REQUIRE(child > 0, "fork failed with errno %d", errno);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "a child failed");
}

/* Keeps buckets locked as much as it can, so that forks happen while they are. */
static void hold_buckets(struct worker *worker, const pthread_t *workers)
{
    (void)workers;
    (void)sync_parkinglot_list(NULL, 0);
    dawdle(worker);
}

void stress_fork(const struct trial *trial)
{
    run_room(trial, &room, fork_step, hold_buckets);
}

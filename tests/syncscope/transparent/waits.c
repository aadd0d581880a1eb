/* Condvars, semaphores and barriers, and what cancellation and signals do to a wait. */
#include "transcript.h"

#include <limits.h>
#include <setjmp.h>

extern const struct call rdlock, wrlock, rwunlock, timedlock, mtx_acquire, mtx_release;

static void release_in_cleanup(void *release)
{
    run(release);
}

/* Unlocking an error-checking mutex shows whether a cancelled wait had locked it again. */
static long guarded(long (*wait)(void), const struct call *release)
{
    volatile long result;

    pthread_cleanup_push(release_in_cleanup, (void *)release);
    result = wait();
    pthread_cleanup_pop(0);
    return result;
}

#define WAIT(name, release, ...)    \
    CALL(bare_##name, __VA_ARGS__); \
    CALL(name, guarded(make_bare_##name, &release))

WAIT(cond_wait, unlock, pthread_cond_wait(&at->cond, &at->mutex));
WAIT(cond_timedwait, unlock, pthread_cond_timedwait(&at->cond, &at->mutex, &at->deadline));
WAIT(cond_clockwait, unlock,
     pthread_cond_clockwait(&at->cond, &at->mutex, at->clock, &at->deadline));
CALL(cond_signal, pthread_cond_signal(&at->cond));
CALL(cond_broadcast, pthread_cond_broadcast(&at->cond));
WAIT(c11_wait, mtx_release, cnd_wait(&at->cnd, &at->mtx));
WAIT(c11_timedwait, mtx_release, cnd_timedwait(&at->cnd, &at->mtx, &at->deadline));
CALL(c11_signal, cnd_signal(&at->cnd));
CALL(c11_broadcast, cnd_broadcast(&at->cnd));
CALL(take, sem_wait(&at->sem));
CALL(trytake, sem_trywait(&at->sem));
CALL(timedtake, sem_timedwait(&at->sem, &at->deadline));
CALL(clocktake, sem_clockwait(&at->sem, at->clock, &at->deadline));
CALL(post, sem_post(&at->sem));
CALL(arrive, pthread_barrier_wait(&at->barrier));
CALL(cancel_self, pthread_cancel(pthread_self()));
CALL(test_cancel, (pthread_testcancel(), 0));
CALL(disable_cancel, pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL));

static const struct call *const takers[] = {&take, &timedtake, &clocktake};

static void init_checked(int sharing, int robustness)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setpshared(&attributes, sharing);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutex_init(&at->mutex, &attributes);
}

static void try_condvar(const struct call *acquire, const struct call *wait,
                        const struct call *wake, const struct call *release)
{
    struct worker *waiter = new_thread(NULL), *cancelled = new_thread(NULL);

    run(wake);
    call_on(waiter, wait);
    call_on(waiter, acquire);
    block_in(waiter, wait);
    run(wake);
    collect(waiter);
    block_in(waiter, wait);
    SHOW(pthread_cancel(waiter->thread));
    collect(waiter);
    end_worker(waiter);
    call_on(cancelled, acquire);
    call_on(cancelled, &cancel_self);
    call_on(cancelled, wait);
    end_worker(cancelled);
    run(acquire);
    run(release);
}

static void condvars(void)
{
    init_checked(PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_STALLED);
    SHOW(pthread_cond_init(&at->cond, NULL));
    try_condvar(&lock, &cond_wait, &cond_signal, &unlock);
    try_condvar(&lock, &cond_timedwait, &cond_broadcast, &unlock);
    try_condvar(&lock, &cond_clockwait, &cond_signal, &unlock);
    run(&lock);
    each_deadline(&cond_timedwait, NULL);
    each_deadline(&cond_clockwait, NULL);
    run(&unlock);
    each_deadline(&cond_clockwait, NULL);
    SHOW(pthread_cond_destroy(&at->cond));
}

static void c11_condvars(void)
{
    SHOW(mtx_init(&at->mtx, mtx_plain | mtx_recursive));
    SHOW(cnd_init(&at->cnd));
    try_condvar(&mtx_acquire, &c11_wait, &c11_signal, &mtx_release);
    try_condvar(&mtx_acquire, &c11_timedwait, &c11_broadcast, &mtx_release);
    run(&mtx_acquire);
    each_deadline(&c11_timedwait, NULL);
    SHOW(cnd_destroy(&at->cnd), 0);
}

#ifdef __x86_64__
int old_init(pthread_cond_t *, const pthread_condattr_t *);
int old_destroy(pthread_cond_t *);
int old_signal(pthread_cond_t *);
int old_broadcast(pthread_cond_t *);
int old_wait(pthread_cond_t *, pthread_mutex_t *);
int old_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
#define OLD(name) __asm__(".symver old_" #name ", pthread_cond_" #name "@GLIBC_2.2.5")
OLD(init);
OLD(destroy);
OLD(signal);
OLD(broadcast);
OLD(wait);
OLD(timedwait);
WAIT(old_cond_wait, unlock, old_wait(&at->cond, &at->mutex));
WAIT(old_cond_timedwait, unlock, old_timedwait(&at->cond, &at->mutex, &at->deadline));
CALL(old_cond_signal, old_signal(&at->cond));
CALL(old_cond_broadcast, old_broadcast(&at->cond));

/*
 * The old pthread_cond_t is a single pointer to a condvar that is allocated on first use. The bytes
 * after it belong to the program.
 */
static void old_condvars(void)
{
    unsigned char *bytes = (unsigned char *)&at->cond;

    memset(bytes, 0x5a, sizeof at->cond);
    init_checked(PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_STALLED);
    SHOW(old_init(&at->cond, NULL));
    run(&old_cond_signal);
    memcpy(&at->other_page, bytes, sizeof at->other_page);
    try_condvar(&lock, &old_cond_wait, &old_cond_signal, &unlock);
    try_condvar(&lock, &old_cond_timedwait, &old_cond_broadcast, &unlock);
    run(&lock);
    each_deadline(&old_cond_timedwait, NULL);
    SHOW(old_destroy(&at->cond));
    for (size_t i = sizeof(void *); i < sizeof at->cond; i++)
        note("%02x", bytes[i]);
    note("\n");
}
#endif

static void condvar_owner_dies(void)
{
    pthread_condattr_t attributes;
    struct worker *waiter = new_process(), *owner = new_process();

    init_checked(PTHREAD_PROCESS_SHARED, PTHREAD_MUTEX_ROBUST);
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    SHOW(pthread_cond_init(&at->cond, &attributes));
    call_on(waiter, &lock);
    block_in(waiter, &cond_timedwait);
    call_on(owner, &lock);
    call_on(owner, &cond_signal);
    kill(owner->child, SIGKILL);
    end_worker(owner);
    collect(waiter);
    call_on(waiter, &unlock);
    end_worker(waiter);
}

CALL(wait_elsewhere, pthread_cond_wait((pthread_cond_t *)at->other_page, &at->mutex));

/* A condvar may be freed once its waiters are woken, which is before their calls return. */
static void condvar_freed(void)
{
    const size_t size = sizeof at->cond;
    pthread_cond_t *cond =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct worker *waiter = new_thread(NULL);

    at->other_page = (uintptr_t)cond;
    call_on(waiter, &lock);
    block_in(waiter, &wait_elsewhere);
    run(&lock);
    SHOW(pthread_cond_broadcast(cond));
    SHOW(pthread_cond_destroy(cond));
    mprotect(cond, size, PROT_NONE);
    run(&unlock);
    collect(waiter);
    end_worker(waiter);
}

static void show_value(void)
{
    int value = -1;

    SHOW(sem_getvalue(&at->sem, &value));
    note("value %d\n", value);
}

static void semaphores(void)
{
    for (int shared = 0; shared < 2; shared++) {
        struct worker *other = shared ? new_process() : new_thread(NULL);

        SHOW(sem_init(&at->sem, shared, 0));
        run(&trytake);
        for (size_t i = 0; i < COUNT_OF(takers); i++) {
            block_in(other, takers[i]);
            run(&post);
            collect(other);
        }
        for (int value = 0; value < 2; value++) {
            each_deadline(&timedtake, &post);
            each_deadline(&clocktake, &post);
            run(&post);
            show_value();
        }
        SHOW(sem_destroy(&at->sem));
        end_worker(other);
    }
    SHOW(sem_init(&at->sem, 0, SEM_VALUE_MAX + 1U));
    SHOW(sem_init(&at->sem, 0, SEM_VALUE_MAX));
    run(&post);
    show_value();
}

static void semaphore_cancel(void)
{
    static const struct call *const calls[] = {&take, &timedtake, &clocktake, &trytake, &post};

    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        struct worker *cancelled = new_thread(NULL);

        sem_init(&at->sem, 0, i % 2);
        call_on(cancelled, &cancel_self);
        call_on(cancelled, calls[i / 2]);
        end_worker(cancelled);
        show_value();
    }
    sem_init(&at->sem, 0, 0);
    for (size_t i = 0; i < 2 * COUNT_OF(takers); i++) {
        struct worker *waiter = new_thread(NULL);

        if (i % 2)
            call_on(waiter, &disable_cancel);
        block_in(waiter, takers[i / 2]);
        SHOW(pthread_cancel(waiter->thread));
        if (i % 2)
            run(&post);
        collect(waiter);
        end_worker(waiter);
        show_value();
    }
}

static void barriers(void)
{
    pthread_barrierattr_t attributes;

    SHOW(pthread_barrier_init(&at->barrier, NULL, 0));
    SHOW(pthread_barrier_init(&at->barrier, NULL, 1));
    run(&arrive);
    SHOW(pthread_barrier_destroy(&at->barrier));
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    SHOW(pthread_barrier_init(&at->barrier, &attributes, 3));
    struct worker *waiters[] = {new_process(), new_thread(NULL), new_thread(NULL)};
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < 3; i++)
            block_in(waiters[(round + i) % 3], &arrive);
        for (size_t i = 0; i < 3; i++)
            collect(waiters[i]);
    }
    SHOW(pthread_barrier_destroy(&at->barrier));
    for (size_t i = 0; i < 3; i++)
        end_worker(waiters[i]);
}

/* A wrapper that writes a file or sleeps would turn these into cancellation points. */
static void not_cancellation_points(void)
{
    static const struct call *const steps[][4] = {
        /* This thread locks, the other waits, and then each unlocks in turn. */
        {&lock, &lock, &unlock, &unlock},
        {&lock, &timedlock, &unlock, &unlock},
        {&wrlock, &rdlock, &rwunlock, &rwunlock},
        {&rdlock, &wrlock, &rwunlock, &rwunlock},
        {&mtx_acquire, &mtx_acquire, &mtx_release, &mtx_release},
        {&cond_signal, &arrive, &arrive, &cond_broadcast},
    };
    struct worker *cancelled = new_thread(NULL);

    pthread_barrier_init(&at->barrier, NULL, 2);
    call_on(cancelled, &cancel_self);
    for (size_t i = 0; i < COUNT_OF(steps) && !cancelled->unwound; i++) {
        run(steps[i][0]);
        block_in(cancelled, steps[i][1]);
        run(steps[i][2]);
        collect(cancelled);
        call_on(cancelled, steps[i][3]);
    }
    call_on(cancelled, &test_cancel);
    end_worker(cancelled);
}

static atomic_bool handled;
static const struct call *in_handler;

static void on_signal(int number)
{
    const int saved = errno;

    (void)number;
    if (in_handler)
        run(in_handler);
    errno = saved;
    handled = true;
}

static void interrupt(struct worker *worker, const struct call *call)
{
    in_handler = call;
    handled = false;
    pthread_kill(worker->thread, SIGUSR1);
    while (!handled)
        nap();
    await_blocked(worker);
}

static void signals(void)
{
    struct worker *waiter = new_thread(NULL);

    for (int restart = 0; restart < 2; restart++) {
        handle(SIGUSR1, on_signal, restart ? SA_RESTART : 0);
        for (size_t i = 0; i < 2 * COUNT_OF(takers); i++) {
            sem_init(&at->sem, 0, 0);
            block_in(waiter, takers[i / 2]);
            interrupt(waiter, i % 2 ? &post : NULL);
            run(&post);
            collect(waiter);
            show_value();
        }
        run(&lock);
        block_in(waiter, &timedlock);
        interrupt(waiter, NULL);
        run(&unlock);
        collect(waiter);
        block_in(waiter, &cond_wait);
        interrupt(waiter, NULL);
        run(&cond_signal);
        collect(waiter);
        call_on(waiter, &unlock);
    }
    end_worker(waiter);
}

CALL(lock_and_unlock, (run(&lock), run(&unlock)));

/* The handler's wait begins and ends inside the thread's own. */
static void handler_waits(void)
{
    struct worker *waiter = new_thread(NULL);

    handle(SIGUSR1, on_signal, 0);
    in_handler = &lock_and_unlock;
    run(&wrlock);
    run(&lock);
    block_in(waiter, &rdlock);
    pthread_kill(waiter->thread, SIGUSR1);
    await_blocked(waiter);
    run(&unlock);
    while (!handled)
        nap();
    await_blocked(waiter);
    run(&rwunlock);
    collect(waiter);
    end_worker(waiter);
}

static sigjmp_buf escape;

static void jump(int number)
{
    siglongjmp(escape, number);
}

static long take_or_jump(void)
{
    if (sigsetjmp(escape, 1))
        return SIGUSR1;
    return sem_wait(&at->sem);
}

/* Overwrites any cleanup record that a wrapper has left registered in its dead frame. */
static void scribble_and_exit(void)
{
    volatile char junk[16384];

    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0x5a;
    pthread_exit((void *)7);
}

CALL(take_until_jump, take_or_jump());
CALL(exit_thread, (scribble_and_exit(), 0));

static void jump_out_of_wait(void)
{
    struct worker *waiter = new_thread(NULL);

    handle(SIGUSR1, jump, 0);
    /* Often enough to overflow a stack of waits that only a return pops. */
    for (int i = 0; i < 40; i++) {
        block_in(waiter, &take_until_jump);
        pthread_kill(waiter->thread, SIGUSR1);
        collect(waiter);
    }
    block_in(waiter, &take);
    run(&post);
    collect(waiter);
    call_on(waiter, &exit_thread);
    end_worker(waiter);
}

void contend(const pthread_attr_t *attributes)
{
    struct worker *other = new_thread(attributes);

    run(&lock);
    block_in(other, &lock);
    run(&unlock);
    collect(other);
    call_on(other, &unlock);
    block_in(other, &take);
    run(&post);
    collect(other);
    end_worker(other);
}

const struct scenario wait_cases[] = {
    {"condvars", condvars},
    {"c11-condvars", c11_condvars},
#ifdef __x86_64__
    {"old-condvars", old_condvars},
#endif
    {"condvar-owner-dies", condvar_owner_dies},
    {"condvar-freed", condvar_freed},
    {"semaphores", semaphores},
    {"semaphore-cancel", semaphore_cancel},
    {"barriers", barriers},
    {"not-cancellation-points", not_cancellation_points},
    {"signals", signals},
    {"handler-waits", handler_waits},
    {"jump-out-of-wait", jump_out_of_wait},
    {NULL, NULL},
};

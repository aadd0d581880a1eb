/* Mutexes, rwlocks and spinlocks. */
#include "transcript.h"

CALL(lock, pthread_mutex_lock(&at->mutex));
CALL(trylock, pthread_mutex_trylock(&at->mutex));
CALL(timedlock, pthread_mutex_timedlock(&at->mutex, &at->deadline));
CALL(clocklock, pthread_mutex_clocklock(&at->mutex, at->clock, &at->deadline));
CALL(unlock, pthread_mutex_unlock(&at->mutex));
CALL(consistent, pthread_mutex_consistent(&at->mutex));
CALL(destroy, pthread_mutex_destroy(&at->mutex));
CALL(rdlock, pthread_rwlock_rdlock(&at->rwlock));
CALL(tryrdlock, pthread_rwlock_tryrdlock(&at->rwlock));
CALL(timedrdlock, pthread_rwlock_timedrdlock(&at->rwlock, &at->deadline));
CALL(clockrdlock, pthread_rwlock_clockrdlock(&at->rwlock, at->clock, &at->deadline));
CALL(wrlock, pthread_rwlock_wrlock(&at->rwlock));
CALL(trywrlock, pthread_rwlock_trywrlock(&at->rwlock));
CALL(timedwrlock, pthread_rwlock_timedwrlock(&at->rwlock, &at->deadline));
CALL(clockwrlock, pthread_rwlock_clockwrlock(&at->rwlock, at->clock, &at->deadline));
CALL(rwunlock, pthread_rwlock_unlock(&at->rwlock));
CALL(spin_lock, pthread_spin_lock(&at->spin));
CALL(spin_unlock, pthread_spin_unlock(&at->spin));
CALL(mtx_acquire, mtx_lock(&at->mtx));
CALL(mtx_timed_acquire, mtx_timedlock(&at->mtx, &at->deadline));
CALL(mtx_release, mtx_unlock(&at->mtx));

static const struct call *const lockers[] = {&lock, &timedlock, &clocklock};

enum {
    ROBUST = 1,
    INHERIT = 2,
    PROTECT = 4,
    SHARED = 8,
};

static void init_mutex(int type, int flags)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    if (flags & ROBUST)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (flags & SHARED)
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    if (flags & (INHERIT | PROTECT))
        pthread_mutexattr_setprotocol(&attributes, flags & INHERIT ? PTHREAD_PRIO_INHERIT
                                                                   : PTHREAD_PRIO_PROTECT);
    if (flags & PROTECT)
        pthread_mutexattr_setprioceiling(&attributes, 2);
    note("-- type %d, flags %d\n", type, flags);
    SHOW(pthread_mutex_init(&at->mutex, &attributes));
}

static struct worker *new_worker(int flags)
{
    return flags & SHARED ? new_process() : new_thread(NULL);
}

static void try_type(struct worker *other, int type, int flags)
{
    const bool recursive = type == PTHREAD_MUTEX_RECURSIVE;
    const bool allows_relock = recursive || type == PTHREAD_MUTEX_ERRORCHECK;

    init_mutex(type, flags);
    each_deadline(&timedlock, &unlock);
    each_deadline(&clocklock, &unlock);

    note("held by this thread\n");
    run(&lock);
    if (run(&trylock) == 0)
        run(&unlock);
    if (allows_relock && run(&lock) == 0)
        run(&unlock);
    each_deadline(&clocklock, &unlock);
    run(&unlock);

    note("held by another\n");
    call_on(other, &lock);
    run(&trylock);
    each_deadline(&timedlock, NULL);
    each_deadline(&clocklock, NULL);
    if (allows_relock || flags & (ROBUST | INHERIT))
        run(&unlock);
    /* glibc destroys a robust mutex even while it is held. */
    if (!(flags & ROBUST))
        run(&destroy);
    call_on(other, &unlock);

    for (size_t i = 0; i < COUNT_OF(lockers); i++) {
        run(&lock);
        block_in(other, lockers[i]);
        run(&unlock);
        collect(other);
        call_on(other, &unlock);
    }
    if (allows_relock)
        run(&unlock);
    run(&destroy);
    run(&lock);
    run(&trylock);
    run(&timedlock);
    run(&unlock);
}

static void try_types(int flags)
{
    static const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP};
    struct worker *other = new_worker(flags);

    for (size_t i = 0; i < COUNT_OF(types); i++)
        try_type(other, types[i], flags);
    end_worker(other);
}

static void mutex_types(void)
{
    static const int flags[] = {0, SHARED, ROBUST, INHERIT, ROBUST | INHERIT | SHARED};

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        try_types(flags[i]);
}

/* Without a real-time policy, only a thread's first attempt fails: a retry would hide it. */
static void mutex_ceiling_refused(void)
{
    init_mutex(PTHREAD_MUTEX_NORMAL, PROTECT);
    for (int i = 0; i < 2; i++) {
        if (run(&lock) == 0)
            run(&unlock);
    }
}

static void mutex_ceiling(void)
{
    if (SHOW(pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1})) == 0)
        try_types(PROTECT);
}

static void owner_dies(int flags, const struct call *locker, bool waiting, bool repair)
{
    init_mutex(PTHREAD_MUTEX_ERRORCHECK, ROBUST | flags);
    struct worker *owner = new_worker(flags), *heir = new_worker(flags);

    call_on(owner, &lock);
    if (waiting)
        block_in(heir, locker);
    end_worker(owner);
    if (!waiting)
        begin(heir, locker);
    collect(heir);
    run(&trylock);
    if (repair)
        call_on(heir, &consistent);
    call_on(heir, &unlock);
    for (int i = 0; i < 2; i++) {
        /* A trylock that finds the mutex unrecoverable can leave it locked, so we make none. */
        block_in(heir, locker);
        if (heir->call)
            die(EXIT_FAILURE, "a mutex that nobody holds is locked");
        call_on(heir, &unlock);
        run(locker);
        run(&unlock);
    }
    end_worker(heir);
    if (run(&trylock) == 0)
        run(&unlock);
    run(&destroy);
}

static void owners_die(bool repair)
{
    static const int flags[] = {0, INHERIT, SHARED, INHERIT | SHARED};

    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        for (size_t j = 0; j < COUNT_OF(lockers); j++) {
            owner_dies(flags[i], lockers[j], false, repair);
            owner_dies(flags[i], lockers[j], true, repair);
        }
    }
}

static void robust_repaired(void)
{
    owners_die(true);
}

static void robust_unrecoverable(void)
{
    owners_die(false);
}

/* The kernel finds a dead owner's mutexes in the robust list, which every lock call must update. */
static void robust_heirs_die(void)
{
    for (int flags = ROBUST; flags <= (ROBUST | INHERIT); flags += INHERIT) {
        init_mutex(PTHREAD_MUTEX_RECURSIVE, flags);
        for (size_t i = 0; i < 2 * COUNT_OF(lockers); i++) {
            struct worker *heir = new_thread(NULL);

            call_on(heir, lockers[i % COUNT_OF(lockers)]);
            call_on(heir, &lock);
            end_worker(heir);
        }
        struct worker *last = new_thread(NULL), *waiter = new_thread(NULL);

        call_on(last, &lock);
        call_on(last, &consistent);
        block_in(waiter, &lock);
        end_worker(last);
        collect(waiter);
        end_worker(waiter);
    }
}

static void try_rwlock(int kind, int flags)
{
    static const struct call *const calls[] = {&timedrdlock, &clockrdlock, &timedwrlock,
                                               &clockwrlock, &rdlock,      &wrlock};
    const size_t timed_calls = 4;
    struct worker *other = new_worker(flags);
    pthread_rwlockattr_t attributes;

    note("-- kind %d, flags %d\n", kind, flags);
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, kind);
    pthread_rwlockattr_setpshared(&attributes, (flags & SHARED) != 0);
    SHOW(pthread_rwlock_init(&at->rwlock, &attributes));
    for (size_t i = 0; i < timed_calls; i++) {
        each_deadline(calls[i], &rwunlock);
        call_on(other, &rdlock);
        each_deadline(calls[i], &rwunlock);
        call_on(other, &rwunlock);
        call_on(other, &wrlock);
        each_deadline(calls[i], &rwunlock);
        call_on(other, &rwunlock);
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        run(&wrlock);
        run(calls[i]);
        run(&tryrdlock);
        run(&trywrlock);
        block_in(other, calls[i]);
        run(&rwunlock);
        collect(other);
        call_on(other, &rwunlock);
    }
    note("a reader behind a waiting writer\n");
    run(&rdlock);
    block_in(other, &wrlock);
    if (run(&tryrdlock) == 0)
        run(&rwunlock);
    each_deadline(&timedrdlock, &rwunlock);
    run(&rwunlock);
    collect(other);
    call_on(other, &rwunlock);
    end_worker(other);
    SHOW(pthread_rwlock_destroy(&at->rwlock));
}

static void rwlocks(void)
{
    try_rwlock(PTHREAD_RWLOCK_PREFER_READER_NP, 0);
    try_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NP, SHARED);
    try_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP, 0);
}

static void spinlock(void)
{
    struct worker *other = new_thread(NULL);
    clockid_t clock;

    SHOW(pthread_spin_init(&at->spin, PTHREAD_PROCESS_PRIVATE));
    SHOW(pthread_spin_trylock(&at->spin));
    SHOW(pthread_spin_trylock(&at->spin));
    pthread_getcpuclockid(other->thread, &clock);
    begin(other, &spin_lock);
    /* A spinner never sleeps, so its processor time is the sign that it waits. */
    for (const int64_t start = clock_ns(clock); clock_ns(clock) - start < MILLISECOND;)
        nap();
    SHOW(other->call != NULL);
    run(&spin_unlock);
    collect(other);
    call_on(other, &spin_unlock);
    run(&spin_lock);
    run(&spin_unlock);
    SHOW(pthread_spin_destroy(&at->spin));
    end_worker(other);
}

static void c11_mutexes(void)
{
    static const int types[] = {mtx_plain, mtx_timed, mtx_timed | mtx_recursive};
    struct worker *other = new_thread(NULL);

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        SHOW(mtx_init(&at->mtx, types[i]));
        each_deadline(&mtx_timed_acquire, &mtx_release);
        run(&mtx_acquire);
        if (SHOW(mtx_trylock(&at->mtx)) == thrd_success)
            run(&mtx_release);
        each_deadline(&mtx_timed_acquire, &mtx_release);
        block_in(other, i ? &mtx_timed_acquire : &mtx_acquire);
        run(&mtx_release);
        collect(other);
        SHOW(mtx_trylock(&at->mtx));
        if (types[i] & mtx_recursive)
            run(&mtx_release);
        call_on(other, &mtx_release);
        SHOW(mtx_destroy(&at->mtx), 0);
        run(&mtx_acquire);
    }
    end_worker(other);
}

const struct scenario lock_cases[] = {
    {"mutex-types", mutex_types},
    {"mutex-ceiling", mutex_ceiling},
    {"mutex-ceiling-refused", mutex_ceiling_refused},
    {"robust-repaired", robust_repaired},
    {"robust-unrecoverable", robust_unrecoverable},
    {"robust-heirs-die", robust_heirs_die},
    {"rwlocks", rwlocks},
    {"spinlock", spinlock},
    {"c11-mutexes", c11_mutexes},
    {NULL, NULL},
};

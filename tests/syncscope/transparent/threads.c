/* Once, joins, and how threads start and end. */
#include "transcript.h"

#include <limits.h>

extern const struct call cancel_self;

static const struct call *in_once;

static void routine(void)
{
    note("    the routine starts with errno %d\n", errno);
    run(in_once);
    errno = ERANGE;
}

static void inner_routine(void)
{
    note("    the inner routine runs\n");
}

static long nest(void)
{
    static pthread_once_t inner = PTHREAD_ONCE_INIT;
    static once_flag c11_inner = ONCE_FLAG_INIT;

    call_once(&c11_inner, inner_routine);
    return pthread_once(&inner, inner_routine) + run(&take);
}

static long block_asynchronously(void)
{
    /* NOLINTNEXTLINE(cert-pos47-c): it is what the case is about */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    pthread_mutex_lock(&at->mutex);
    return 0;
}

CALL(once, pthread_once(&at->once, routine));
CALL(c11_once, (call_once(&at->flag, routine), 0));
CALL(nested, nest());
CALL(lock_asynchronously, block_asynchronously());

/* The first caller either finishes the routine, or is cancelled so that the second one runs it. */
static void try_once(const struct call *call, const struct call *body, bool cancel)
{
    struct worker *first = new_thread(NULL), *second = new_thread(NULL);

    memset(&at->once, 0, sizeof at->once);
    memset(&at->flag, 0, sizeof at->flag);
    in_once = body;
    block_in(first, call);
    in_once = &take;
    block_in(second, call);
    if (cancel) {
        SHOW(pthread_cancel(first->thread));
        collect(first);
    }
    run(&post);
    collect(first);
    collect(second);
    end_worker(first);
    end_worker(second);
    run(call);
}

static void onces(void)
{
    run(&lock);
    for (int c11 = 0; c11 < 2; c11++) {
        try_once(c11 ? &c11_once : &once, &nested, false);
        try_once(c11 ? &c11_once : &once, &take, true);
        try_once(c11 ? &c11_once : &once, &lock_asynchronously, true);
    }
}

static pthread_t target;
static void *joined;

CALL(join, pthread_join(target, &joined));
CALL(tryjoin, pthread_tryjoin_np(target, &joined));
CALL(timedjoin, pthread_timedjoin_np(target, &joined, &at->deadline));
CALL(clockjoin, pthread_clockjoin_np(target, &joined, at->clock, &at->deadline));

static const struct call *const joiners[] = {&join, &timedjoin, &clockjoin, &tryjoin};
static _Atomic pid_t target_tid;

static void *wait_for_post(void *result)
{
    target_tid = gettid();
    sem_wait(&at->sem);
    return result;
}

static void start_target(bool ended)
{
    target_tid = 0;
    target = start_thread(wait_for_post, (void *)42);
    at->other_page = target;
    joined = NULL;
    while (!target_tid)
        nap();
    if (ended) {
        sem_post(&at->sem);
        await_gone(target_tid);
    }
}

CALL(replace_target, (note("joined %ld\n", (long)joined), start_target(true), 0));

static void joins(void)
{
    struct worker *other = new_thread(NULL);

    for (size_t i = 0; i < COUNT_OF(joiners); i++) {
        target = pthread_self();
        run(joiners[i]);
        start_target(false);
        block_in(other, joiners[i]);
        sem_post(&at->sem);
        collect(other);
        note("joined %ld\n", (long)joined);
    }
    run(&join);
    start_target(true);
    each_deadline(&timedjoin, &replace_target);
    each_deadline(&clockjoin, &replace_target);
    run(&tryjoin);

    /* Invalid nanoseconds are not tried, because glibc then spins until the thread ends. */
    start_target(false);
    at->deadline = (struct timespec){1, 0};
    run(&timedjoin);
    run(&clockjoin);
    at->clock = CLOCK_PROCESS_CPUTIME_ID;
    run(&clockjoin);
    at->clock = CLOCK_MONOTONIC;
    SHOW(pthread_detach(target));
    for (size_t i = 0; i < COUNT_OF(joiners); i++)
        run(joiners[i]);
    note("joined %ld\n", (long)joined);
    end_worker(other);
}

static void join_cancel(void)
{
    enum {
        WHILE_BLOCKED,
        PENDING,
        PENDING_AND_ENDED,
    };

    for (size_t i = 0; i < COUNT_OF(joiners); i++) {
        for (int when = WHILE_BLOCKED; when <= PENDING_AND_ENDED; when++) {
            struct worker *cancelled = new_thread(NULL);

            start_target(when == PENDING_AND_ENDED);
            if (when != WHILE_BLOCKED)
                call_on(cancelled, &cancel_self);
            block_in(cancelled, joiners[i]);
            if (cancelled->call && !cancelled->unwound)
                SHOW(pthread_cancel(cancelled->thread));
            collect(cancelled);
            end_worker(cancelled);
            if (when != PENDING_AND_ENDED)
                sem_post(&at->sem);
            if (!joined)
                run(&join);
            note("joined %ld\n", (long)joined);
        }
    }
}

static int c11_returns(void *result)
{
    return (int)(intptr_t)result;
}

static int c11_exits(void *result)
{
    thrd_exit((int)(intptr_t)result);
}

static void c11_threads(void)
{
    static const intptr_t results[] = {0, 7, -1, INT_MIN, INT_MAX};
    thrd_t thread;

    for (size_t i = 0; i < 2 * COUNT_OF(results); i++) {
        const thrd_start_t function = i % 2 ? c11_exits : c11_returns;
        int result[2] = {1, 1};

        SHOW(thrd_create(&thread, function, (void *)results[i / 2]));
        SHOW(thrd_join(thread, result));
        SHOW(thrd_create(&thread, function, (void *)results[i / 2]));
        SHOW(pthread_join(thread, &joined));
        note("results %d %d %ld\n", result[0], result[1], (long)joined);
    }
    SHOW(thrd_create(&thread, c11_returns, NULL));
    SHOW(thrd_join(thread, NULL));
    SHOW(thrd_join(thrd_current(), NULL));
}

static long inspect(void)
{
    int state, type;

    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    note("cancellation %d %d, ", state, type);
    show_mask();
    return 0;
}

CALL(inspect_self, inspect());

static void *first_errno(void *unused)
{
    (void)unused;
    return (void *)(intptr_t)errno;
}

static void thread_start(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t mask;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    sigaddset(&mask, SIGUSR2);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &mask);
    for (int i = 0; i < 2; i++) {
        struct worker *other = new_thread(i ? &attributes : NULL);

        call_on(other, &inspect_self);
        block_in(other, &take);
        run(&post);
        collect(other);
        call_on(other, &inspect_self);
        end_worker(other);
    }
    contend(NULL);
    run(&inspect_self);
    SHOW(join_thread(start_thread(first_errno, NULL)));
    /* All the program's threads block this, so only a thread of the agent's could die of it. */
    kill(getpid(), SIGUSR1);
    SHOW(sigtimedwait(&mask, NULL, &(struct timespec){0, 0}));
    /* glibc signals every thread to repeat this call, and hangs if one blocks that signal. */
    SHOW(setgid(getgid()));
    pthread_attr_setstacksize(&attributes, SIZE_MAX / 4);
    SHOW(pthread_create(&thread, &attributes, first_errno, NULL));
}

static long lock_deep_in_stack(void)
{
    volatile char used[4096];

    used[0] = 0;
    return pthread_mutex_lock(&at->mutex) + used[0];
}

CALL(deep_lock, lock_deep_in_stack());

static void small_stacks(void)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    SHOW(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
    struct worker *other = new_thread(&attributes);
    run(&lock);
    block_in(other, &deep_lock);
    run(&unlock);
    collect(other);
    call_on(other, &unlock);
    end_worker(other);
    contend(&attributes);
}

static pthread_key_t key;

/* It sets its key again, so that it also runs after any other destructor's last round. */
static void destructor(void *round)
{
    note("    destructor, round %ld\n", (long)round);
    run(&lock);
    run(&unlock);
    run(&take);
    pthread_setspecific(key, (char *)round + 1);
}

CALL(set_key, pthread_setspecific(key, (void *)1));
CALL(just_exit, (pthread_exit((void *)3), 0));

static void key_destructors(void)
{
    struct worker *other = new_thread(NULL);

    pthread_key_create(&key, destructor);
    call_on(other, &set_key);
    run(&lock);
    begin(other, &just_exit);
    await_sleep(other->tid);
    run(&unlock);
    for (int i = 0; i < PTHREAD_DESTRUCTOR_ITERATIONS; i++) {
        await_sleep(other->tid);
        run(&post);
    }
    end_worker(other);
}

static void at_exit(void)
{
    run(&lock);
    run(&unlock);
    note("no newline, so only exit's flush prints this");
}

static void *outlive(void *main_thread)
{
    SHOW(pthread_join((pthread_t)main_thread, &joined));
    note("main gave %ld\n", (long)joined);
    contend(NULL);
    return NULL;
}

static int c11_outlive(void *main_thread)
{
    outlive(main_thread);
    return 9;
}

static void main_exits_last(void)
{
    (void)atexit(at_exit);
    contend(NULL);
    pthread_exit(NULL);
}

static void main_exits_first(void)
{
    (void)atexit(at_exit);
    contend(NULL);
    pthread_detach(start_thread(outlive, (void *)pthread_self()));
    pthread_exit((void *)5);
}

static void c11_main_exits_first(void)
{
    thrd_t thread;

    (void)atexit(at_exit);
    if (thrd_create(&thread, c11_outlive, (void *)pthread_self()) == thrd_success)
        (void)thrd_detach(thread);
    thrd_exit(-5);
}

static void main_cancelled(void)
{
    (void)atexit(at_exit);
    contend(NULL);
    start_thread(outlive, (void *)pthread_self());
    pthread_cancel(pthread_self());
    sem_wait(&at->sem);
}

static void contend_at_exit(void)
{
    contend(NULL);
    block_in(new_thread(NULL), &take);
    at_exit();
}

static void exit_handlers(void)
{
    (void)atexit(contend_at_exit);
}

const struct scenario thread_cases[] = {
    {"once", onces},
    {"joins", joins},
    {"join-cancel", join_cancel},
    {"c11-threads", c11_threads},
    {"thread-start", thread_start},
    {"small-stacks", small_stacks},
    {"key-destructors", key_destructors},
    {"main-exits-last", main_exits_last},
    {"main-exits-first", main_exits_first},
    {"c11-main-exits-first", c11_main_exits_first},
    {"main-cancelled", main_cancelled},
    {"exit-handlers", exit_handlers},
    {NULL, NULL},
};

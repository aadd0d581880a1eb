/* Semaphores. Their timeouts, signals, cancellation and sharing are with the other objects'. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

static int value(void)
{
    int result;

    OK(sem_getvalue(semaphore, &result));
    return result;
}

static void counts_permits(void)
{
    OK(sem_destroy(semaphore));
    OK(sem_init(semaphore, variant_is(SHARED), 2));
    release();
    EXPECT(3, value());
    errno = EDOM;
    OK(pass());
    OK(sem_trywait(semaphore));
    OK(pass());
    EXPECT(EDOM, errno);
    EXPECT(0, value());
    EXPECT(EAGAIN, ERROR_OF(sem_trywait(semaphore)));
}

static void the_value_has_a_limit(void)
{
    EXPECT(EINVAL, ERROR_OF(sem_init(semaphore, false, SEM_VALUE_MAX + 1U)));
    OK(sem_init(semaphore, false, SEM_VALUE_MAX));
    EXPECT(EOVERFLOW, ERROR_OF(sem_post(semaphore)));
    OK(pass());
    EXPECT(SEM_VALUE_MAX - 1, value());
}

static void posts_in_a_row_wake_as_many_waiters(void)
{
    struct task *waiters[3];

    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start_blocked(pass);
    EXPECT(0, value());
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        release();
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        OK(finish(waiters[i]));
    EXPECT(0, value());
}

static void a_named_semaphore_wakes_another_process(void)
{
    char name[64];

    (void)snprintf(name, sizeof name, "/libsync-test-%d", getpid());
    semaphore = sem_open(name, O_CREAT | O_EXCL, 0600, 1);
    CHECK(semaphore != SEM_FAILED);

    const sem_t *again = sem_open(name, 0);
    OK(sem_unlink(name));
    CHECK(again == semaphore);
    OK(pass());

    const pid_t child = start_process(pass);
    await_process_blocked(child);
    release();
    OK(finish_process(child));
    OK(sem_close(semaphore));
}

enum {
    THREADS = 4,
    ROUNDS = 5000
};
static volatile int total;

static int increment(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        OK(pass());
        total++;
        release();
    }
    return 0;
}

static void one_permit_excludes(void)
{
    release();
    in_threads(THREADS, increment);
    EXPECT(THREADS * ROUNDS, total);
    EXPECT(1, value());
}

int main(int argc, char **argv)
{
    const unsigned waits = ON_SEMAPHORE | ALL_FORMS;

    ADD(counts_permits, waits | ALL_SHARING);
    ADD(the_value_has_a_limit, ON_SEMAPHORE);
    ADD(posts_in_a_row_wake_as_many_waiters, waits | ALL_SHARING);
    ADD(a_named_semaphore_wakes_another_process, waits);
    ADD(one_permit_excludes, waits);
    return run_cases(argc, argv);
}

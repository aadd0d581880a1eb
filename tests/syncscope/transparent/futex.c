/* Calls through syscall(). */
#include "transcript.h"

#include <linux/futex.h>

#define WORD (&at->words[0])
#define OTHER (&at->words[1])
#define PRIVATE FUTEX_PRIVATE_FLAG
#define ANY FUTEX_BITSET_MATCH_ANY
#define UNMAPPED ((void *)8)

static long futex(void *word, int operation, long value, const void *time, void *other, long bits)
{
    return syscall(SYS_futex, word, operation, value, time, other, bits);
}

CALL(word_wait, futex(WORD, FUTEX_WAIT | PRIVATE, 0, NULL, NULL, 0));
CALL(word_wait_until,
     futex(WORD, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME | PRIVATE, 0, &at->deadline, NULL, 2));
CALL(word_wait_for_pi, futex(WORD, FUTEX_WAIT_REQUEUE_PI | PRIVATE, 0, NULL, OTHER, 0));
CALL(pi_lock, futex(OTHER, FUTEX_LOCK_PI | PRIVATE, 0, &at->deadline, NULL, 0));
CALL(pi_trylock, futex(OTHER, FUTEX_TRYLOCK_PI | PRIVATE, 0, NULL, NULL, 0));
CALL(pi_unlock, futex(OTHER, FUTEX_UNLOCK_PI | PRIVATE, 0, NULL, NULL, 0));

/* A wrapper that reads the word or the timeout itself crashes where the kernel gives EFAULT. */
static void futex_errors(void)
{
    SHOW(futex(WORD, FUTEX_WAIT, 1, NULL, NULL, 0));
    SHOW(futex(WORD, FUTEX_WAIT, 0, &(struct timespec){0, 1000}, NULL, 0));
    SHOW(futex(WORD, FUTEX_WAIT, 1, &(struct timespec){0, -1}, NULL, 0));
    SHOW(futex(WORD, FUTEX_WAIT, 0, UNMAPPED, NULL, 0));
    SHOW(futex(UNMAPPED, FUTEX_WAIT | PRIVATE, 0, NULL, NULL, 0));
    SHOW(futex(NULL, FUTEX_WAIT, 0, NULL, NULL, 0));
    SHOW(futex((char *)WORD + 1, FUTEX_WAIT, 0, NULL, NULL, 0));
    SHOW(futex(WORD, FUTEX_WAIT_BITSET, 0, NULL, NULL, 0));
    SHOW(futex(UNMAPPED, FUTEX_WAKE | PRIVATE, 1, UNMAPPED, UNMAPPED, 0));
    SHOW(futex(UNMAPPED, FUTEX_WAKE, 1, NULL, NULL, 0));
    SHOW(futex(UNMAPPED, FUTEX_LOCK_PI | PRIVATE, 0, NULL, NULL, 0));
    SHOW(futex(WORD, FUTEX_CMP_REQUEUE, 1, (void *)1, OTHER, 1));
    SHOW(futex(WORD, 99, 0, NULL, NULL, 0));
    each_deadline(&word_wait_until, NULL);
    run(&pi_unlock);
}

static void ignore(int number)
{
    (void)number;
}

static void futex_waits(void)
{
    struct worker *waiter = new_thread(NULL);

    block_in(waiter, &word_wait_until);
    SHOW(futex(WORD, FUTEX_WAKE_BITSET | PRIVATE, 1, NULL, NULL, 1));
    SHOW(futex(WORD, FUTEX_WAKE_BITSET | PRIVATE, 1, NULL, NULL, ANY));
    collect(waiter);
    block_in(waiter, &word_wait);
    SHOW(futex(WORD, FUTEX_CMP_REQUEUE | PRIVATE, 0, (void *)1, OTHER, 0));
    SHOW(futex(WORD, FUTEX_WAKE | PRIVATE, 1, NULL, NULL, 0));
    SHOW(futex(WORD, FUTEX_WAKE_OP | PRIVATE, 1, (void *)1, OTHER,
               FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)));
    collect(waiter);
    SHOW(*OTHER);
    *OTHER = 0;

    run(&pi_lock);
    run(&pi_lock);
    call_on(waiter, &pi_trylock);
    block_in(waiter, &pi_lock);
    run(&pi_unlock);
    collect(waiter);
    each_deadline(&pi_lock, NULL);
    call_on(waiter, &pi_unlock);
    block_in(waiter, &word_wait_for_pi);
    SHOW(futex(WORD, FUTEX_CMP_REQUEUE_PI | PRIVATE, 1, NULL, OTHER, 0));
    collect(waiter);
    call_on(waiter, &pi_unlock);

    handle(SIGUSR1, ignore, 0);
    block_in(waiter, &word_wait);
    pthread_kill(waiter->thread, SIGUSR1);
    collect(waiter);
    /* syscall() is not a cancellation point. */
    pthread_cancel(waiter->thread);
    block_in(waiter, &word_wait);
    SHOW(futex(WORD, FUTEX_WAKE | PRIVATE, 1, NULL, NULL, 0));
    collect(waiter);
    end_worker(waiter);
}

static void other_syscalls(void)
{
    const long page = sysconf(_SC_PAGESIZE);
    const int file = memfd_create("pages", 0);
    off_t from = page, to = 0;

    SHOW(pwrite(file, "x", 1, page) == 1);
    /* Each of these depends on its sixth argument, and the first on all 64 bits of its result. */
    const long mapped = syscall(SYS_mmap, NULL, page, PROT_READ, MAP_SHARED, file, page);
    SHOW(mapped == -1 ? -1 : *(const char *)mapped);
    SHOW(syscall(SYS_mmap, NULL, page, PROT_READ, MAP_SHARED, file, 1L));
    SHOW(syscall(SYS_copy_file_range, file, &from, file, &to, 1L, 1L));
    SHOW(syscall(SYS_copy_file_range, file, &from, file, &to, 1L, 0L));
    SHOW(to);
    SHOW(syscall(SYS_getpid) == getpid());
    SHOW(syscall(SYS_close, -1));
    SHOW(syscall(-1));
}

const struct scenario futex_cases[] = {
    {"futex-errors", futex_errors},
    {"futex-waits", futex_waits},
    {"other-syscalls", other_syscalls},
    {NULL, NULL},
};

/* Races with no call between their accesses, and missing fences. */
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bugs.h"

static volatile int counter, mirror;

static void run_guarded(void (*function)(void))
{
    if (is_fixed)
        LOCKED(&mutex, function());
    else
        function();
}

static void add_one(void)
{
    counter++;
}

static void count(void)
{
    run_guarded(add_one);
}

static void plain_increment(void)
{
    RUN(count, count);
    REQUIRE(counter == 2);
}

static void set_pair(void)
{
    counter = 1;
    mirror = 1;
}

static void compare_pair(void)
{
    const int first = counter;

    REQUIRE(mirror >= first);
}

static void write_pair(void)
{
    run_guarded(set_pair);
}

static void read_pair(void)
{
    run_guarded(compare_pair);
}

static void torn_pair(void)
{
    RUN(write_pair, read_pair);
}

static atomic_int references = 2;
static atomic_int frees;

static void drop_reference(void)
{
    const int before = references--;

    frees += is_fixed ? before == 1 : references == 0;
}

static void freed_twice(void)
{
    RUN(drop_reference, drop_reference);
    REQUIRE(frees == 1);
}

static atomic_uint flags[2];
static bool saw[2];

static void raise_flag(int own)
{
    atomic_store_explicit(&flags[own], 1, memory_order_release);
}

static void look_at_other(int own)
{
    saw[own] = atomic_load_explicit(&flags[!own], memory_order_acquire);
}

static void enter_fenced(void)
{
    raise_flag(0);
    atomic_thread_fence(memory_order_seq_cst);
    look_at_other(0);
}

static void enter_perhaps_fenced(void)
{
    raise_flag(1);
    if (is_fixed)
        atomic_thread_fence(memory_order_seq_cst);
    look_at_other(1);
}

static void missing_fence(void)
{
    RUN(enter_fenced, enter_perhaps_fenced);
    REQUIRE(saw[0] || saw[1]);
}

static void enter_lightly(void)
{
    raise_flag(0);
    atomic_signal_fence(memory_order_seq_cst);
    look_at_other(0);
}

static void enter_heavily(void)
{
    raise_flag(1);
    if (is_fixed)
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    else
        atomic_thread_fence(memory_order_seq_cst);
    look_at_other(1);
}

static void missing_membarrier(void)
{
    REQUIRE(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0);
    RUN(enter_lightly, enter_heavily);
    REQUIRE(saw[0] || saw[1]);
}

static void sleep_until_flag(void)
{
    flags[0] = 1;
    while (!flags[1])
        syscall(SYS_futex, &flags[1], FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void wake_if_asleep(void)
{
    enter_perhaps_fenced();
    if (saw[1])
        syscall(SYS_futex, &flags[1], FUTEX_WAKE_PRIVATE, 1);
}

static void unfenced_waker(void)
{
    RUN(sleep_until_flag, wake_if_asleep);
}

/* If the other thread is not asleep, the load is the last step before this thread ends. */
static void wake_if_asleep_and_end(void)
{
    raise_flag(1);
    if (is_fixed)
        atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&flags[0], memory_order_relaxed))
        syscall(SYS_futex, &flags[1], FUTEX_WAKE_PRIVATE, 1);
}

static void unfenced_to_the_end(void)
{
    RUN(sleep_until_flag, wake_if_asleep_and_end);
}

static void wake_if_asleep_and_yield(void)
{
    wake_if_asleep_and_end();
    sched_yield();
}

static void unfenced_to_a_yield(void)
{
    RUN(sleep_until_flag, wake_if_asleep_and_yield);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void wake_if_asleep_and_start_thread(void)
{
    static pthread_t thread;

    wake_if_asleep_and_end();
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
}

static void unfenced_to_a_start(void)
{
    RUN(sleep_until_flag, wake_if_asleep_and_start_thread);
}

/* A stack of the nodes 1 to 3. The corrected version keeps a change count in the upper bits. */
static atomic_uint top = 1;
static atomic_uint below[] = {0, 2, 3, 0};
static atomic_int owners[4];

static bool swap_top(unsigned *old, unsigned node)
{
    return atomic_compare_exchange_strong(&top, old, (is_fixed ? (*old & ~3U) + 4 : 0) | node);
}

static unsigned pop(void)
{
    unsigned old = top;

    while (!swap_top(&old, below[old & 3])) {
    }
    REQUIRE(owners[old & 3]++ == 0);
    return old & 3;
}

static void pop_one(void)
{
    (void)pop();
}

static void pop_two_and_push_one(void)
{
    const unsigned node = pop();
    unsigned old = (pop_one(), top);

    owners[node]--;
    do
        below[node] = old & 3;
    while (!swap_top(&old, node));
}

static void stack_with_aba(void)
{
    RUN(pop_one, pop_two_and_push_one);
    pop_one();
}

const struct bug access_bugs[] = {
    {"plain-increment", "data-race", plain_increment},
    {"torn-pair", "data-race", torn_pair},
    {"freed-twice", "crash", freed_twice},
    {"missing-fence", "crash", missing_fence},
    {"missing-membarrier", "crash", missing_membarrier},
    {"unfenced-waker", "stuck-wait", unfenced_waker},
    {"unfenced-to-the-end", "stuck-wait", unfenced_to_the_end},
    {"unfenced-to-a-yield", "stuck-wait", unfenced_to_a_yield},
    {"unfenced-to-a-start", "stuck-wait", unfenced_to_a_start},
    {"stack-with-aba", "crash", stack_with_aba},
    {0},
};

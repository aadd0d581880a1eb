/* Atomicity and order violations, and cycles of locks. */
#include <stdatomic.h>
#include <threads.h>
#include <unistd.h>

#include <sync/membarrier.h>
#include <sync/mutex.h>

#include "bugs.h"

static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t third = PTHREAD_MUTEX_INITIALIZER;
static int balance = 100;
static int value, copy;

/* The buggy version briefly unlocks the mutex here, and the corrected one does not. */
static void gap(void)
{
    if (is_fixed)
        return;
    pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex);
}

static void withdraw(void)
{
    pthread_mutex_lock(&mutex);
    if (balance >= 100) {
        gap();
        balance -= 100;
    }
    pthread_mutex_unlock(&mutex);
}

static void check_then_act(void)
{
    RUN(withdraw, withdraw);
    REQUIRE(balance == 0);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void fill_cache(void)
{
    pthread_rwlock_rdlock(&rwlock);

    const bool was_empty = value == 0;
    pthread_rwlock_unlock(&rwlock);
    pthread_rwlock_wrlock(&rwlock);
    value += is_fixed ? value == 0 : was_empty;
    pthread_rwlock_unlock(&rwlock);
}

static void stale_after_upgrade(void)
{
    RUN(fill_cache, fill_cache);
    REQUIRE(value == 1);
}

static mtx_t c11_mutex;

static void initialize_lazily(void)
{
    static atomic_bool is_ready;

    if (is_ready)
        return;
    (void)mtx_lock(&c11_mutex);
    value += !is_fixed || !is_ready;
    is_ready = true;
    (void)mtx_unlock(&c11_mutex);
}

static void checked_only_once(void)
{
    (void)mtx_init(&c11_mutex, mtx_plain);
    RUN(initialize_lazily, initialize_lazily);
    REQUIRE(value == 1);
}

static void use_after_unlock(void)
{
    int seen = 1;

    pthread_mutex_lock(&mutex);

    const bool is_open = balance != 0;
    if (is_open && is_fixed)
        seen = balance;
    pthread_mutex_unlock(&mutex);
    if (is_open && !is_fixed)
        seen = balance;
    REQUIRE(seen != 0);
}

static void close_account(void)
{
    LOCKED(&mutex, balance = 0);
}

static void used_after_unlock(void)
{
    RUN(use_after_unlock, close_account);
}

static void write_both(void)
{
    pthread_mutex_lock(&mutex);
    value = 1;
    if (!is_fixed)
        pthread_mutex_unlock(&mutex);
    LOCKED(&second, copy = 1);
    if (is_fixed)
        pthread_mutex_unlock(&mutex);
}

static void compare_both(void)
{
    int seen;

    LOCKED(&mutex, seen = value);
    LOCKED(&second, REQUIRE(copy >= seen));
}

static void be_innocent(void)
{
    LOCKED(&mutex, balance++);
    LOCKED(&second, (void)0);
}

static void one_guilty_in_a_hundred(void)
{
    pthread_t threads[100];

    for (int i = 0; i < 100; i++)
        threads[i] = spawn(i == 37 ? write_both : i == 99 ? compare_both : be_innocent);
    for (int i = 0; i < 100; i++)
        join(threads[i]);
}

static void take_turns(int first_digit)
{
    pthread_mutex_lock(&mutex);
    for (int digit = first_digit; digit <= 6; digit += 2) {
        value = 10 * value + digit;
        gap();
    }
    pthread_mutex_unlock(&mutex);
}

static void take_odd_turns(void)
{
    take_turns(1);
}

static void take_even_turns(void)
{
    take_turns(2);
}

static void four_preemptions(void)
{
    RUN(take_odd_turns, take_even_turns);
    REQUIRE(value != 123456);
}

static void compute(void)
{
    LOCKED(&mutex, value = 1);
}

static void sleep_for_a_join(void)
{
    const pthread_t worker = spawn(compute);

    if (is_fixed)
        join(worker);
    else
        usleep(100000);
    LOCKED(&mutex, REQUIRE(value == 1));
}

static void use_setting_later(void)
{
    usleep(20000);
    LOCKED(&mutex, REQUIRE(value == 1));
}

static void set_up_after_start(void)
{
    value = is_fixed;

    const pthread_t worker = spawn(use_setting_later);
    compute();
    join(worker);
}

static atomic_bool is_published;

static void publish(void)
{
    is_published = !is_fixed;
    compute();
    is_published = true;
}

static void spin_for_it(void)
{
    while (!is_published) {
    }
    LOCKED(&mutex, REQUIRE(value == 1));
}

static void published_early(void)
{
    RUN(publish, spin_for_it);
}

static void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    const bool swaps = is_fixed && outer > inner;

    LOCKED(swaps ? inner : outer, LOCKED(swaps ? outer : inner, (void)0));
}

static void first_then_second(void)
{
    nest(&mutex, &second);
}

static void second_then_first(void)
{
    nest(&second, &mutex);
}

static void second_then_third(void)
{
    nest(&second, &third);
}

static void third_then_first(void)
{
    nest(&third, &mutex);
}

static void cycle_of_two(void)
{
    RUN(first_then_second, second_then_first);
}

static void cycle_of_three(void)
{
    RUN(first_then_second, second_then_third, third_then_first);
}

static pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void read_twice_over(void)
{
    pthread_rwlock_t *lock = is_fixed ? &rwlock : &fair;

    pthread_rwlock_rdlock(lock);
    pthread_rwlock_rdlock(lock);
    pthread_rwlock_unlock(lock);
    pthread_rwlock_unlock(lock);
}

static void write_once(void)
{
    pthread_rwlock_wrlock(is_fixed ? &rwlock : &fair);
    pthread_rwlock_unlock(is_fixed ? &rwlock : &fair);
}

static void writer_between_reads(void)
{
    RUN(read_twice_over, write_once);
}

static sync_mutex_t biased;

/* The uninstrumented build can switch threads only at a call, so there is one in each stretch. */
static void withdraw_under_bias(void)
{
    sync_mutex_lock(&biased);

    const bool is_covered = balance >= 100;
    LOCKED(&mutex, (void)0);
    if (!is_fixed) {
        sync_mutex_unlock(&biased);
        LOCKED(&mutex, (void)0);
        sync_mutex_lock(&biased);
    }
    balance -= is_covered ? 100 : 0;
    sync_mutex_unlock(&biased);
}

static void withdraw_later(void)
{
    usleep(2000);
    withdraw_under_bias();
}

/* The other thread has to revoke the bias, perhaps while its owner holds the mutex. */
static void check_then_act_biased(void)
{
    while (sync_membarrier_is_enabled() && !(biased.impl_state & SYNC_IMPL_MUTEX_BIASED)) {
        sync_mutex_lock(&biased);
        sync_mutex_unlock(&biased);
    }

    const pthread_t revoker = spawn(withdraw_later);
    withdraw_under_bias();
    join(revoker);
    REQUIRE(balance == 0);
}

const struct bug lock_bugs[] = {
    {"check-then-act", "crash", check_then_act},
    {"check-then-act-biased", "crash", check_then_act_biased},
    {"stale-after-upgrade", "crash", stale_after_upgrade},
    {"checked-only-once", "crash", checked_only_once},
    {"used-after-unlock", "crash", used_after_unlock},
    {"one-guilty-in-a-hundred", "crash", one_guilty_in_a_hundred},
    {"four-preemptions", "crash", four_preemptions},
    {"sleep-for-a-join", "crash", sleep_for_a_join},
    {"set-up-after-start", "crash", set_up_after_start},
    {"published-early", "crash", published_early},
    {"cycle-of-two", "deadlock", cycle_of_two},
    {"cycle-of-three", "deadlock", cycle_of_three},
    {"writer-between-reads", "deadlock", writer_between_reads},
    {0},
};

/* Read-write locks: who is let in while a writer waits, and the liberties that glibc allows. */
#include "tests/pthread/harness/objects.h"

static int read_lock(void)
{
    return pthread_rwlock_rdlock(rwlock);
}

static int write_lock(void)
{
    return pthread_rwlock_wrlock(rwlock);
}

static int unlock_rwlock(void)
{
    return pthread_rwlock_unlock(rwlock);
}

static int arrivals;

/* These two return their place in the order in which threads got the lock. */
static int read_once(void)
{
    OK(read_lock());

    const int place = count_up(&arrivals);
    OK(unlock_rwlock());
    return place;
}

static int write_once(void)
{
    OK(write_lock());

    const int place = count_up(&arrivals);
    OK(unlock_rwlock());
    return place;
}

static void is_the_implementation_under_test(void)
{
    check_implements_default("pthread_rwlock_rdlock");
}

static void readers_share_and_writers_exclude(void)
{
    OK(read_lock());
    OK(in_other_thread(try_read));
    EXPECT(EBUSY, in_other_thread(try_write));
    EXPECT(EBUSY, try_write());
    OK(unlock_rwlock());

    OK(write_lock());
    EXPECT(EBUSY, in_other_thread(try_read));
    EXPECT(EBUSY, in_other_thread(try_write));
    OK(unlock_rwlock());
    OK(in_other_thread(try_write));
    OK(pthread_rwlock_destroy(rwlock));
}

static void blocks_others_until_unlocked(void)
{
    check_blocks_until_released();
}

static void the_writer_cannot_lock_again(void)
{
    OK(write_lock());
    EXPECT(EDEADLK, block());
    EXPECT(EBUSY, try_read());
    EXPECT(EBUSY, try_write());
    OK(unlock_rwlock());
    OK(pthread_rwlock_trywrlock(rwlock));
    EXPECT(EDEADLK, block());
    OK(unlock_rwlock());
    OK(pass());
}

static void a_reader_that_asks_to_write_times_out(void)
{
    const struct timespec time = time_after(CLOCK_REALTIME, MILLISECOND);

    OK(read_lock());
    EXPECT(ETIMEDOUT, pthread_rwlock_timedwrlock(rwlock, &time));
    OK(in_other_thread(try_read));
    OK(unlock_rwlock());
    OK(try_write());
}

static void read_locks_go_deep(void)
{
    enum {
        DEPTH = 100000
    };

    for (int i = 0; i < DEPTH; i++)
        OK(i % 2 ? pthread_rwlock_tryrdlock(rwlock) : read_lock());

    struct task *writer = start_blocked(write_once);
    for (int i = 1; i < DEPTH; i++)
        OK(unlock_rwlock());
    await_blocked(writer);
    OK(unlock_rwlock());
    EXPECT(1, finish(writer));
}

/* The holder itself may read again, and so may a thread that it is waiting for. */
static void readers_pass_a_waiting_writer(void)
{
    OK(read_lock());

    struct task *writer = start_blocked(write_once);
    OK(pass());
    OK(try_read());
    OK(in_other_thread(pass));
    OK(in_other_thread(try_read));
    await_blocked(writer);
    OK(unlock_rwlock());
    EXPECT(1, finish(writer));
}

static void a_waiting_writer_keeps_readers_out(void)
{
    OK(read_lock());

    struct task *writer = start_blocked(write_once);
    EXPECT(EBUSY, in_other_thread(try_read));

    struct task *reader = start_blocked(read_once);
    OK(unlock_rwlock());
    EXPECT(1, finish(writer));
    EXPECT(2, finish(reader));
}

static void static_initializers_give_the_kind(void)
{
    static pthread_rwlock_t plain = PTHREAD_RWLOCK_INITIALIZER;
    static pthread_rwlock_t nonrecursive = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

    rwlock = variant_is(PREFER_READER) ? &plain : &nonrecursive;
    if (variant_is(PREFER_READER))
        readers_pass_a_waiting_writer();
    else
        a_waiting_writer_keeps_readers_out();
}

static void no_attributes_prefer_readers(void)
{
    OK(pthread_rwlock_destroy(rwlock));
    OK(pthread_rwlock_init(rwlock, NULL));
    readers_pass_a_waiting_writer();
}

/* The side that is preferred is the second to come. One round could come out right by chance. */
static void check_write_unlock_prefers(int (*preferred)(void), int (*other)(void))
{
    for (int round = 0; round < 20; round++) {
        arrivals = 0;
        OK(write_lock());

        struct task *earlier = start_blocked(other);
        struct task *later = start_blocked(preferred);
        OK(unlock_rwlock());
        EXPECT(1, finish(later));
        EXPECT(2, finish(earlier));
    }
}

static void a_write_unlock_prefers_a_waiting_writer(void)
{
    check_write_unlock_prefers(write_once, read_once);
}

enum {
    READERS = 16
};

static int read_until_all_do(void)
{
    OK(read_lock());
    count_up(&arrivals);
    await_count(&arrivals, READERS);
    return unlock_rwlock();
}

static void a_write_unlock_lets_in_every_reader(void)
{
    struct task *readers[READERS];

    OK(write_lock());
    for (int i = 0; i < READERS; i++)
        readers[i] = start_blocked(read_until_all_do);
    OK(unlock_rwlock());
    for (int i = 0; i < READERS; i++)
        OK(finish(readers[i]));
    OK(try_write());
}

static int write_and_unlock(void)
{
    OK(write_lock());
    return unlock_rwlock();
}

/* The readers would wait for each other for ever if the writer kept the later ones out. */
static void a_writer_does_not_split_the_waiting_readers(void)
{
    struct task *waiters[READERS + 1];

    OK(write_lock());
    for (int i = 0; i <= READERS; i++)
        waiters[i] = start_blocked(i == READERS / 2 ? write_and_unlock : read_until_all_do);
    OK(unlock_rwlock());
    for (int i = 0; i <= READERS; i++)
        OK(finish(waiters[i]));
}

static int try_both_repeatedly(void)
{
    for (int i = 0; i < 5000; i++) {
        EXPECT(EBUSY, try_write());
        OK(try_read());
    }
    return 0;
}

static void a_failed_try_to_write_keeps_no_reader_out(void)
{
    OK(read_lock());
    in_threads(3, try_both_repeatedly);
    OK(unlock_rwlock());
    OK(try_write());
}

static int write_briefly_in_vain(void)
{
    const struct timespec time = time_after(CLOCK_REALTIME, 10 * MILLISECOND);

    return pthread_rwlock_timedwrlock(rwlock, &time);
}

static void a_writer_that_times_out_lets_readers_in(void)
{
    OK(read_lock());

    struct task *writer = start(write_briefly_in_vain);
    while (!count_of(&writer->has_returned) && try_read() == 0)
        sched_yield();
    EXPECT(1, in_other_thread(read_once));
    EXPECT(ETIMEDOUT, finish(writer));
    OK(unlock_rwlock());
    OK(try_write());
}

/* The same is not true of a write lock: glibc takes that unlock for a reader's, and breaks. */
static void another_thread_may_unlock_a_read_lock(void)
{
    OK(read_lock());

    struct task *writer = start_blocked(write_once);
    OK(in_other_thread(unlock_rwlock));
    EXPECT(1, finish(writer));

    OK(in_other_thread(read_lock));
    EXPECT(EBUSY, try_write());
    OK(unlock_rwlock());
    OK(try_write());
}

static void a_read_lock_outlives_its_thread(void)
{
    OK(in_other_thread(read_lock));

    struct task *writer = start_blocked(write_once);
    OK(in_other_thread(unlock_rwlock));
    EXPECT(1, finish(writer));
}

static int write_with_past_time(void)
{
    return pthread_rwlock_timedwrlock(rwlock, &(struct timespec){0, 0});
}

static void a_thread_on_a_dead_writers_stack_is_not_the_writer(void)
{
    static _Alignas(4096) char stack[256 * 1024];

    OK(finish(start_on_stack(write_lock, stack, sizeof stack)));
    EXPECT(ETIMEDOUT, finish(start_on_stack(write_with_past_time, stack, sizeof stack)));
}

static pthread_rwlock_t many[100];

static int count_read_locked(void)
{
    int held = 0;

    for (size_t i = 0; i < COUNT_OF(many); i++) {
        rwlock = &many[i];
        held += try_write() == EBUSY;
    }
    return held;
}

static void a_thread_may_read_many_at_once(void)
{
    for (size_t i = 0; i < COUNT_OF(many); i++) {
        init_rwlock(rwlock = &many[i]);
        read_in_streak();
    }
    for (size_t i = 0; i < COUNT_OF(many); i++)
        OK(pthread_rwlock_rdlock(&many[i]));
    EXPECT(COUNT_OF(many), in_other_thread(count_read_locked));
    for (size_t i = 0; i < COUNT_OF(many); i++)
        OK(pthread_rwlock_unlock(&many[i]));
    EXPECT(0, in_other_thread(count_read_locked));
}

/* libuv and others abort if this fails, and destructors that run at exit destroy a lock in use. */
static void destroying_does_nothing(void)
{
    obstruct();
    OK(pthread_rwlock_destroy(rwlock));
    release();
    OK(pthread_rwlock_destroy(rwlock));
    check_blocks_until_released();
}

static void initializing_a_held_lock_frees_it(void)
{
    obstruct();
    init_rwlock(rwlock);
    OK(try_write());
    read_in_streak();
    readers_share_and_writers_exclude();
}

enum {
    THREADS = 4,
    ROUNDS = 10000,
    WRITE_EVERY = 50
};
static volatile int first_copy, second_copy;

static int read_and_write(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (i % WRITE_EVERY == 0) {
            OK(write_lock());
            first_copy++;
            second_copy++;
        } else {
            OK(read_lock());
            if (!variant_is(PREFER_WRITER_NONRECURSIVE))
                OK(pass());
            EXPECT(first_copy, second_copy);
        }
        OK(unlock_rwlock());
    }
    return 0;
}

static void excludes(void)
{
    in_threads(THREADS, read_and_write);
    EXPECT(THREADS * ROUNDS / WRITE_EVERY, first_copy);
}

int main(int argc, char **argv)
{
    const unsigned recursive = ON_READ | ORDINARY | ALL_SHARING | PREFER_READER | PREFER_WRITER;
    const unsigned nonrecursive = ON_READ | ORDINARY | ALL_SHARING | PREFER_WRITER_NONRECURSIVE;
    const unsigned any = recursive | nonrecursive;

    ADD(is_the_implementation_under_test, 0);
    ADD(readers_share_and_writers_exclude, any);
    ADD(blocks_others_until_unlocked, any | ON_WRITE | ALL_FORMS);
    ADD(the_writer_cannot_lock_again, ON_RWLOCK | ALL_KINDS | ALL_FORMS);
    ADD(a_reader_that_asks_to_write_times_out, any);
    ADD(read_locks_go_deep, any);
    ADD(readers_pass_a_waiting_writer, recursive | ALL_FORMS);
    ADD(a_waiting_writer_keeps_readers_out, nonrecursive);
    ADD(static_initializers_give_the_kind, ON_READ | PREFER_READER | PREFER_WRITER_NONRECURSIVE);
    ADD(no_attributes_prefer_readers, any);
    ADD(a_write_unlock_prefers_a_waiting_writer, nonrecursive);
    ADD(a_write_unlock_lets_in_every_reader, any);
    ADD(a_writer_does_not_split_the_waiting_readers, recursive);
    ADD(a_failed_try_to_write_keeps_no_reader_out, any);
    ADD(a_writer_that_times_out_lets_readers_in, nonrecursive);
    ADD(another_thread_may_unlock_a_read_lock, any);
    ADD(a_read_lock_outlives_its_thread, any);
    ADD(a_thread_on_a_dead_writers_stack_is_not_the_writer, ON_WRITE | ALL_KINDS);
    ADD(a_thread_may_read_many_at_once, ON_READ | ORDINARY);
    ADD(destroying_does_nothing, any | ON_WRITE);
    ADD(initializing_a_held_lock_frees_it, any | ON_WRITE);
    ADD(excludes, any);
    return run_cases(argc, argv);
}

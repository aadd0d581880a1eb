/* Process-shared objects, between a parent and its child, and with a program on plain glibc. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/pthread/peer.h"

static void blocks_another_process(void)
{
    obstruct();

    const pid_t child = start_process(pass);
    await_process_blocked(child);
    release();
    OK(finish_process(child));
}

static int signal_cond(void)
{
    return pthread_cond_signal(cond);
}

static void another_process_wakes_a_waiter_that_has_a_private_mutex(void)
{
    struct task *waiter = start_blocked(pass);

    OK(finish_process(start_process(signal_cond)));
    OK(finish(waiter));
}

static void waiters_in_two_processes_have_private_mutexes(void)
{
    struct task *waiter = start_blocked(pass);
    const pid_t child = start_process(pass);

    await_process_blocked(child);
    OK(pthread_cond_broadcast(cond));
    OK(finish(waiter));
    OK(finish_process(child));
}

static void a_child_is_not_its_parents_thread(void)
{
    OK(lock());
    EXPECT(EBUSY, finish_process(start_process(try_mutex)));
    EXPECT(EPERM, finish_process(start_process(unlock)));
    OK(unlock());
}

/* The memory of a private object that was never destroyed may be used again. */
static void replaces_a_private_object(void)
{
    OK(pthread_mutex_init(mutex, NULL));
    OK(pthread_cond_init(cond, NULL));
    OK(pthread_rwlock_init(rwlock, NULL));
    OK(pthread_barrier_init(barrier, NULL, 2));
    check_blocks_until_released();
    init_mutex(mutex);
    init_cond(cond);
    init_rwlock(rwlock);
    init_barrier(barrier, 2);
    blocks_another_process();
}

static int file;

static pid_t start_peer(const char *command)
{
    const pid_t peer = start_child();

    if (peer == 0) {
        OK(unsetenv("LD_PRELOAD"));
        EXPECT(STDIN_FILENO, dup2(file, STDIN_FILENO));
        OK(execl(PEER_PATH, PEER_PATH, command, (char *)NULL));
    }
    return peer;
}

static void play_with_peer(bool peer_initializes)
{
    file = memfd_create("shared", 0);
    OK(ftruncate(file, sizeof(struct shared_memory)));

    struct shared_memory *memory = map_shared_memory(file);
    if (peer_initializes)
        OK(finish_process(start_peer("init")));
    else
        init_shared_memory(memory);

    const pid_t peer = start_peer("play");
    take_turns(memory, 0);
    OK(finish_process(peer));
    EXPECT(2 * PEER_ROUNDS, memory->turn);
    EXPECT(2 * PEER_ROUNDS, memory->writes);
    OK(pthread_mutex_destroy(&memory->mutex));
    OK(pthread_cond_destroy(&memory->cond));
    OK(pthread_rwlock_destroy(&memory->rwlock));
    OK(pthread_barrier_destroy(&memory->barrier));
}

static void plain_glibc_uses_our_objects(void)
{
    play_with_peer(false);
}

static void we_use_plain_glibcs_objects(void)
{
    play_with_peer(true);
}

int main(int argc, char **argv)
{
    ADD(blocks_another_process, ON_MUTEX | SHARED_MUTEX | ALL_TYPES | ALL_FORMS);
    ADD(blocks_another_process, ON_COND | SHARED_MUTEX | SHARED | ALL_FORMS);
    ADD(blocks_another_process, ON_RWLOCK | ON_SEMAPHORE | ON_BARRIER | SHARED | ALL_FORMS);
    ADD(another_process_wakes_a_waiter_that_has_a_private_mutex, ON_COND | SHARED | ALL_FORMS);
    ADD(waiters_in_two_processes_have_private_mutexes, ON_COND | SHARED | ORDINARY);
    ADD(a_child_is_not_its_parents_thread, SHARED_MUTEX | RECURSIVE | ERRORCHECK);
    ADD(replaces_a_private_object, ON_COND | SHARED_MUTEX | SHARED);
    ADD(replaces_a_private_object, ON_RWLOCK | ON_BARRIER | SHARED);
    ADD(plain_glibc_uses_our_objects, 0);
    ADD(we_use_plain_glibcs_objects, 0);
    return run_cases(argc, argv);
}

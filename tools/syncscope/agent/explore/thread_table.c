#include "agent/explore/thread_table.h"

struct thread_table thread_table;
AGENT_THREAD_LOCAL struct explored_thread *current_thread;

static struct explored_thread entries[MAX_EXPLORED_THREADS];

struct explored_thread *thread_table_add(void)
{
    struct result *result = &control_block->result;

    if (result->thread_count == MAX_EXPLORED_THREADS)
        return NULL;

    struct explored_thread *thread = &entries[result->thread_count];
    thread->number = result->thread_count++;
    thread_table.alive[thread_table.count++] = thread;
    return thread;
}

void thread_table_remove(struct explored_thread *thread)
{
    uint32_t at = 0;

    thread->ended = true;
    while (thread_table.alive[at] != thread)
        at++;
    for (thread_table.count--; at < thread_table.count; at++)
        thread_table.alive[at] = thread_table.alive[at + 1];
}

struct explored_thread *thread_table_entry(uint32_t number)
{
    return &entries[number];
}

struct explored_thread *thread_table_find_latest(pthread_t handle)
{
    for (uint32_t count = control_block->result.thread_count; count > 0; count--) {
        if (entries[count - 1].handle == handle)
            return &entries[count - 1];
    }
    return NULL;
}

struct explored_thread *thread_table_find_number(uint32_t number)
{
    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (thread_table.alive[i]->number == number)
            return thread_table.alive[i];
    }
    return NULL;
}

struct explored_thread *thread_table_find_handle(pthread_t handle)
{
    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (thread_table.alive[i]->handle == handle)
            return thread_table.alive[i];
    }
    return NULL;
}

struct explored_thread *thread_table_find_kernel_id(pid_t id)
{
    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (thread_kernel_id(thread_table.alive[i]) == id)
            return thread_table.alive[i];
    }
    return NULL;
}

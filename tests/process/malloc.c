/* This program's malloc is guarded by a micro-lock, so any allocation by libsync would deadlock. */
#include <stdlib.h>
#include <string.h>

#include "tests/harness/harness.h"

static sync_microlock_t heap_lock;
static _Alignas(16) char heap[1 << 22];
static size_t used;
static size_t allocations;

void *calloc(size_t nmemb, size_t size)
{
    const size_t rounded = (nmemb * size + 15) / 16 * 16;

    SYNC_MICROLOCK_GUARD(&heap_lock);
    if (rounded > sizeof heap - used)
        return NULL;
    allocations++;
    used += rounded;
    return heap + used - rounded;
}

void *malloc(size_t size)
{
    return calloc(1, size);
}

void *realloc(void *ptr, size_t size)
{
    void *grown = malloc(size);

    return ptr && grown ? memmove(grown, ptr, size) : grown;
}

void free(void *ptr)
{
    (void)ptr;
}

static void allocate_when_resumed(struct task *task)
{
    stop_here();
    task->object = malloc(1);
}

TEST(a_thread_sleeps_and_wakes_inside_malloc)
{
    struct task allocator = {.body = allocate_when_resumed};

    start(&allocator);
    await_stopped(&allocator);
    sync_microlock_lock(&heap_lock);
    const size_t before = allocations;
    resume(&allocator);
    await_asleep(&allocator);
    sync_microlock_unlock(&heap_lock);
    finish(&allocator);
    assert_int_equal(allocations - before, 1);
    assert_non_null(allocator.object);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_thread_sleeps_and_wakes_inside_malloc),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

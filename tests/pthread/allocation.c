/* No call allocates, and so an allocator may use them. This program's own takes a mutex. */
#include <stdlib.h>
#include <string.h>

#include "tests/pthread/harness/objects.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

static pthread_mutex_t heap_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

/* The compiler assumes that malloc() changes no variable of the program's. */
static _Thread_local volatile int heap_calls;

static void count_heap_call(void)
{
    OK(pthread_mutex_lock(&heap_mutex));
    heap_calls++;
    OK(pthread_mutex_unlock(&heap_mutex));
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
void *malloc(size_t size)
{
    count_heap_call();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    count_heap_call();
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    count_heap_call();
    return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    count_heap_call();
    return __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = aligned_alloc(alignment, size);
    return *memory ? 0 : ENOMEM;
}

void free(void *memory)
{
    count_heap_call();
    __libc_free(memory);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void calls_from_a_library_are_counted(void)
{
    char *(*volatile duplicate)(const char *) = strdup;
    const int before = heap_calls;

    free(duplicate("text"));
    EXPECT(before + 2, heap_calls);
}

static int pass_without_heap(void)
{
    OK(pass());
    return heap_calls;
}

static void blocking_and_waking_do_not_allocate(void)
{
    int before = heap_calls;

    obstruct();
    EXPECT(before, heap_calls);

    struct task *waiter = start_blocked(pass_without_heap);
    before = heap_calls;
    release();
    EXPECT(before, heap_calls);
    OK(finish(waiter));
}

static int use_new_objects_without_heap(void)
{
    set_variant(variant_is(SHARED) ? SHARED_MUTEX | SHARED : RECURSIVE);
    create_objects();
    take_in_streak(mutex);
    OK(try_mutex());
    OK(try_read());
    OK(try_write());
    OK(pthread_cond_broadcast(cond));
    OK(pthread_mutex_destroy(mutex));
    OK(pthread_cond_destroy(cond));
    OK(pthread_rwlock_destroy(rwlock));
    OK(pthread_barrier_destroy(barrier));
    return heap_calls;
}

static void other_calls_do_not_allocate(void)
{
    OK(in_other_thread(use_new_objects_without_heap));
}

int main(int argc, char **argv)
{
    ADD(calls_from_a_library_are_counted, 0);
    ADD(blocking_and_waking_do_not_allocate, ON_ANYTHING | ALL_MUTEXES | ALL_SHARING | ALL_FORMS);
    ADD(other_calls_do_not_allocate, ALL_SHARING);
    return run_cases(argc, argv);
}

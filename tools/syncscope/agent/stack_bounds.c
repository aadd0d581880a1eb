/* Finds the bounds of a thread's stack without pthread_getattr_np(), which calls malloc. */
#include "agent/stack_bounds.h"

#include <pthread.h>
#include <sys/resource.h>

#include "agent/guard.h"

/* Whatever RLIMIT_STACK is, the kernel maps nothing else this close to the main thread's stack. */
enum {
    LARGEST_MAIN_STACK = 128 << 20
};

static AGENT_THREAD_LOCAL struct {
    uintptr_t top, size;
} own_stack;

void stack_note_own(size_t size)
{
    extern void *__libc_stack_end;
    struct rlimit limit;

    /* For every thread but the main one, glibc puts the descriptor at the top of the stack. */
    own_stack.top = size ? pthread_self() : (uintptr_t)__libc_stack_end;
    if (!size && getrlimit(RLIMIT_STACK, &limit) == 0)
        size = limit.rlim_cur < LARGEST_MAIN_STACK ? (size_t)limit.rlim_cur : LARGEST_MAIN_STACK;
    own_stack.size = size;
}

size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 1;

    if (attributes || pthread_attr_init(&defaults) == 0)
        (void)pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    return size;
}

bool stack_is_own(const volatile void *address)
{
    return own_stack.top - (uintptr_t)address < own_stack.size;
}

/*
 * Each of many threads checks that its stack has the default size and guard.
 *
 * With an argument, the last one then writes to the byte below its stack, which must crash.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "crowd.h"

static bool overflows;

struct stack {
    char *bottom;
    size_t size, guard_size;
};

static struct stack own_stack(void)
{
    pthread_attr_t attributes;
    struct stack stack;
    void *bottom;

    if (pthread_getattr_np(pthread_self(), &attributes) != 0 ||
        pthread_attr_getstack(&attributes, &bottom, &stack.size) != 0 ||
        pthread_attr_getguardsize(&attributes, &stack.guard_size) != 0)
        exit(EXIT_FAILURE);
    pthread_attr_destroy(&attributes);
    stack.bottom = bottom;
    return stack;
}

static void *check_stack(void *unused)
{
    const struct stack stack = own_stack();
    pthread_attr_t defaults;
    size_t size, guard_size;

    if (pthread_getattr_default_np(&defaults) != 0 ||
        pthread_attr_getstacksize(&defaults, &size) != 0 ||
        pthread_attr_getguardsize(&defaults, &guard_size) != 0 || stack.size != size ||
        stack.guard_size != guard_size ||
        (uintptr_t)&defaults - (uintptr_t)stack.bottom >= stack.size)
        exit(EXIT_FAILURE);
    pthread_attr_destroy(&defaults);
    *(volatile char *)stack.bottom = 1;
    return unused;
}

static void *check_guard(void *unused)
{
    if (overflows)
        ((volatile char *)own_stack().bottom)[-1] = 1;
    return check_stack(unused);
}

int main(int argc, char **argv)
{
    (void)argv;
    overflows = argc > 1;
    run_crowd(check_stack, check_guard);
}

/* Switching between stacks, in a way that AddressSanitizer and ThreadSanitizer can follow. */
#ifndef EXAMPLES_FIBERS_CONTEXT_H
#define EXAMPLES_FIBERS_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

struct context {
    ucontext_t registers;
    const void *stack;
    size_t stack_size;
    struct context *previous; /* the one that last switched to it */
    void *for_tsan;
};

/* For the calling thread's own stack. */
void context_adopt(struct context *context);

/* `entry` must first call context_enter(), and must never return. */
void context_create(struct context *context, void *stack, size_t size, void (*entry)(void));
void context_enter(struct context *self);
void context_destroy(struct context *context);

/* `is_final` says that nothing will switch back to `from`. */
void context_switch(struct context *from, struct context *to, bool is_final);

#endif

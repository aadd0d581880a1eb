#include "context.h"

#include <stdlib.h>

/* They are NULL unless the program has that sanitizer. */
#define SANITIZER __attribute__((weak, visibility("default")))
SANITIZER void __sanitizer_start_switch_fiber(void **saved, const void *stack, size_t size);
SANITIZER void __sanitizer_finish_switch_fiber(void *saved, const void **stack, size_t *size);
SANITIZER void *__tsan_get_current_fiber(void);
SANITIZER void *__tsan_create_fiber(unsigned flags);
SANITIZER void __tsan_destroy_fiber(void *fiber);
SANITIZER void __tsan_switch_to_fiber(void *fiber, unsigned flags);

void context_adopt(struct context *context)
{
    context->for_tsan = __tsan_get_current_fiber ? __tsan_get_current_fiber() : NULL;
}

void context_create(struct context *context, void *stack, size_t size, void (*entry)(void))
{
    if (getcontext(&context->registers) != 0)
        abort();
    context->registers.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    makecontext(&context->registers, entry, 0);
    context->stack = stack;
    context->stack_size = size;
    context->for_tsan = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL;
}

/* AddressSanitizer tells us where a thread's own stack is. */
static void finish_switch(void *saved, struct context *previous)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, &previous->stack, &previous->stack_size);
}

void context_enter(struct context *self)
{
    finish_switch(NULL, self->previous);
}

void context_destroy(struct context *context)
{
    if (__tsan_destroy_fiber)
        __tsan_destroy_fiber(context->for_tsan);
}

void context_switch(struct context *from, struct context *to, bool is_final)
{
    void *saved = NULL;

    to->previous = from;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(is_final ? NULL : &saved, to->stack, to->stack_size);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(to->for_tsan, 0);
    if (swapcontext(&from->registers, &to->registers) != 0)
        abort();
    finish_switch(saved, from->previous);
}

#include "wait/preloaded.h"

#include "copies/forward.h"
#include "platform/cpu.h"

/* Left to the dynamic linker, so that even a hidden copy of the library finds a preloaded tool. */
#pragma weak sync_preloaded_observer

/* Atomic: the tool's answer plus 1, or 0 if it has not been asked. */
static uintptr_t preloaded_answer;

/* Our constructor asks, unless that of another module has already taken a checked lock. */
const sync_observer_t *sync_preloaded_find(void)
{
    if (!sync_preloaded_observer)
        return NULL;

    /* Pairs with the release below, which publishes the tool's struct. */
    uintptr_t answer = SYNC_IMPL_LOAD(&preloaded_answer, ACQUIRE);
    if (!answer) {
        answer = (uintptr_t)sync_preloaded_observer() + 1;
        SYNC_IMPL_STORE(&preloaded_answer, answer, RELEASE);
    }
    return (const sync_observer_t *)(answer - 1);
}

const struct sync_impl_tool *sync_preloaded_syncscope(void)
{
    const sync_observer_t *observer = sync_preloaded_find();

    return observer && observer->context == SYNC_IMPL_TOOL_MARK
               ? (const struct sync_impl_tool *)observer
               : NULL;
}

SYNC_OUT_OF_LINE void sync_impl_checker_tell(const volatile void *object, uint32_t kind,
                                             enum sync_impl_step step)
{
    SYNC_FORWARD_VOID(sync_impl_checker_tell(object, kind, step));
    const struct sync_impl_tool *tool = sync_preloaded_syncscope();

    if (tool && tool->on_step)
        tool->on_step(object, kind, step, sync_name_get);
}

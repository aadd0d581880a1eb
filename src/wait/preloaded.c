#include "wait/preloaded.h"

#include "copies/forward.h"
#include "platform/cpu.h"
#include "platform/platform.h"
#include "wait/task.h"

#ifdef __ELF__
/* Left to the dynamic linker, so that even a hidden copy of the library finds a preloaded tool. */
#pragma weak sync_preloaded_observer
#else
static const sync_observer_t *(*const sync_preloaded_observer)(void) = NULL;
#endif

/* What `preloaded_answer` holds in place of the address of an observer. */
enum {
    NOT_ASKED,
    BEING_ASKED,
    NO_OBSERVER,
};

static uintptr_t preloaded_answer; /* atomic */

/*
 * The tool is asked once. Our constructor normally does that, but the constructor of another module
 * can take a checked lock before ours has run.
 */
static uintptr_t ask_tool(void)
{
    if (!sync_preloaded_observer)
        return NO_OBSERVER;

    /* Both acquires pair with the release below, which publishes the tool's struct. */
    uintptr_t answer = SYNC_IMPL_LOAD(&preloaded_answer, ACQUIRE);
    if (answer == NOT_ASKED &&
        SYNC_IMPL_CAS(&preloaded_answer, &answer, BEING_ASKED, ACQUIRE, ACQUIRE)) {
        const sync_observer_t *observer = sync_preloaded_observer();

        answer = observer ? (uintptr_t)observer : NO_OBSERVER;
        SYNC_IMPL_STORE(&preloaded_answer, answer, RELEASE);
    }
    return answer;
}

const sync_observer_t *sync_preloaded_find(void)
{
    uintptr_t answer;

    while ((answer = ask_tool()) == BEING_ASKED)
        sync_platform_nap();
    return answer == NO_OBSERVER ? NULL : (const sync_observer_t *)answer;
}

/* It does not wait for the answer, since it may be called from inside the tool's own function. */
const struct sync_impl_tool *sync_preloaded_syncscope(void)
{
    const uintptr_t answer = ask_tool();

    return answer > NO_OBSERVER && ((const sync_observer_t *)answer)->context == SYNC_IMPL_TOOL_MARK
               ? (const struct sync_impl_tool *)answer
               : NULL;
}

const void *sync_preloaded_begin_report(void)
{
    const struct sync_impl_tool *tool = sync_impl_may_be_task() ? sync_preloaded_syncscope() : NULL;
    const void *task = tool ? sync_current_task().handle : NULL;

    if (task)
        tool->on_step(task, 0, SYNC_IMPL_TASK_REPORTS, sync_name_get);
    return task;
}

void sync_preloaded_end_report(const void *task)
{
    if (task)
        sync_preloaded_syncscope()->on_step(task, 0, SYNC_IMPL_TASK_HAS_REPORTED, sync_name_get);
}

SYNC_OUT_OF_LINE void sync_impl_checker_tell(const volatile void *object, uint32_t kind,
                                             enum sync_impl_step step)
{
    SYNC_FORWARD_VOID(sync_impl_checker_tell(object, kind, step));
    const struct sync_impl_tool *tool = sync_preloaded_syncscope();

    if (tool) {
        const void *task = sync_preloaded_begin_report();

        tool->on_step(object, kind, step, sync_name_get);
        sync_preloaded_end_report(task);
    }
}

/*
 * What libsync reports to syncscope, beyond an observer's events. It is not for programs.
 *
 * libsync finds a preloaded tool through one weak symbol, sync_preloaded_observer(). syncscope's
 * definition returns the first member of the struct below, with SYNC_IMPL_TOOL_MARK as its context
 * to show that the rest follows. A static copy of libsync may meet a later syncscope, so add
 * members only at the end.
 */
#ifndef SYNC_IMPL_TOOL_H
#define SYNC_IMPL_TOOL_H

#include <sync/frames.h>
#include <sync/impl/checker.h>
#include <sync/observer.h>

/* The observer's `context`. It is in the last page of the address space, so no object is there. */
#define SYNC_IMPL_TOOL_MARK ((void *)(UINTPTR_MAX - 0x73c))

typedef bool sync_impl_name_get_t(const volatile void *object, char *text);

struct sync_impl_tool {
    sync_observer_t observer;
    bool wants_events; /* if not, the observer is not added */
    /* A step of a checked lock. The tool may call `name_get`, which is sync_name_get(). */
    void (*on_step)(const volatile void *object, uint32_t kind, enum sync_impl_step step,
                    sync_impl_name_get_t *name_get);
    /* The calling thread has switched to these frames, which may be NULL. */
    void (*on_frames_switch)(const sync_frames_t *frames);
};

#endif

#include "agent/explore/libsync_waits.h"

#include <sys/uio.h>
#include <unistd.h>

#include <sync/impl/bias.h>

#include "agent/check/holds.h"
#include "agent/check/objects.h"
#include "agent/explore/trace.h"
#include "analysis/parked.h"

/* The search of a stack may run off its end. It reads word by word, so a good page is remembered.
 */
static bool read_own_memory(void *unused, uint64_t address, void *bytes, size_t size)
{
    static uint64_t readable_page = UINT64_MAX;
    const uint64_t page_size = (uint64_t)getpagesize();
    void *source = (void *)(uintptr_t)address;

    (void)unused;
    if (address / page_size == readable_page && address % page_size + size <= page_size) {
        memcpy(bytes, source, size);
        return true;
    }
    if (process_vm_readv(gettid(), &(struct iovec){bytes, size}, 1, &(struct iovec){source, size},
                         1, 0) != (ssize_t)size)
        return false;
    readable_page = address / page_size;
    return true;
}

/* The layout of the innermost copy of libsync on the stack, or NULL. */
static const struct sync_impl_layout *layout_for(const struct stack *stack)
{
    for (size_t at = stack ? stack_depth(stack) : 0; at-- > 0;) {
        const struct loaded_module *module = stack_frames(stack)[at].module;
        size_t size;
        const int32_t *offset =
            module ? module_note(module, SYNC_IMPL_LAYOUT_NOTE, SYNC_IMPL_LAYOUT_VERSION, &size)
                   : NULL;

        if (offset && size == sizeof *offset)
            return (const void *)((uintptr_t)offset + (uintptr_t)(intptr_t)*offset);
    }
    return NULL;
}

/* A thread may have the pointer of one that has ended, so the newest is taken. NULL if none has. */
static const struct explored_thread *thread_with_pointer(uint64_t pointer)
{
    const uintptr_t offset = SYNC_IMPL_THREAD_ID() - (uintptr_t)pthread_self();

    for (uint32_t number = control_block->result.thread_count; number-- > 0;) {
        const struct explored_thread *thread = thread_table_entry(number);

        if ((((uintptr_t)thread->handle + offset) & SYNC_IMPL_MUTEX_THREAD) == pointer)
            return thread;
    }
    return NULL;
}

/* A thread that ended with no hold on record has given up its record, and is given another. */
static struct checked_thread *record_for(const struct explored_thread *thread)
{
    struct checked_thread *record = threads_first();

    while (record &&
           (record_state(record) == RECORD_FREE || record->who.id != thread_kernel_id(thread)))
        record = record->next;
    if (!record && thread->ended && (record = record_allocate(false))) {
        record->who = trace_identity_of(thread->number);
        record_set_state(record, RECORD_EXITED);
    }
    return record;
}

/* A checked build has recorded the hold already, with its call site. */
static void add_owners_hold(const struct libsync_copy *copy, const struct open_wait *wait,
                            struct known_object *mutex)
{
    const uint64_t pointer = parked_mutex_owner(copy, (uintptr_t)wait->address);
    const struct explored_thread *owner = pointer ? thread_with_pointer(pointer) : NULL;
    struct checked_thread *record =
        owner && !find_holder(mutex, &(struct hold){0}) ? record_for(owner) : NULL;

    if (record)
        (void)holds_add(record, &(struct hold){wait->address, mutex, .serial = object_serial(mutex),
                                               .mode = {.kind = KIND_SYNC_MUTEX}});
}

/* The wait's token is in the wrapper's frame, and so lies below libsync's frames. */
static void resolve(const struct checked_thread *thread, struct open_wait *wait, const void *token)
{
    const struct sync_impl_layout *layout = layout_for(wait->stack);

    if (!layout)
        return;

    const struct libsync_copy copy = {*layout, .read = read_own_memory};
    const struct futex_sleeper sleeper = {thread->handle, (uintptr_t)token,
                                          (uintptr_t)wait->address};
    struct parked_wait parked;
    if (!parked_find_wait(&copy, sleeper, &parked))
        return;
    wait->address = (const void *)(uintptr_t)parked.address;
    wait->mode = (struct lock_mode){(uint8_t)parked.kind, parked.bit, .reads = parked.reads};

    struct known_object *object = object_get(wait->address, tag_of(wait->mode), NULL);
    char name[SYNC_NAME_SIZE];
    if (object && layout->name_get(wait->address, name))
        object_set_name(object, name);
    if (object && parked.kind == KIND_SYNC_MUTEX)
        add_owners_hold(&copy, wait, object);
}

void libsync_waits_resolve(void)
{
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        const struct open_wait *wait = thread_innermost_wait(thread);

        if (wait && wait->mode.kind == KIND_FUTEX) {
            const unsigned level = wait_stack_top(&thread->wait_stack);

            resolve(thread, &thread->waits[level], thread->wait_stack.tokens[level]);
        }
    }
}

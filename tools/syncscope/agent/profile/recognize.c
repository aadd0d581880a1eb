#include "agent/profile/recognize.h"

#include <linux/futex.h>

#include "agent/profile/abseil.h"
#include "agent/profile/own_memory.h"
#include "agent/profile/python.h"

/* An element of futex_waitv's array. */
struct awaited_futex {
    uint64_t expected, address;
    uint32_t flags, reserved;
};

/* The wait is listed under the first futex that could be a held lock, or else under the first. */
static void recognize_vector(struct wait *wait, struct alias_list *aliases)
{
    struct awaited_futex futexes[MAX_ALIASES + 1];
    const size_t count = wait->vector_size <= MAX_ALIASES ? wait->vector_size : MAX_ALIASES + 1;
    size_t chief = 0;

    if (!own_memory_read((uintptr_t)wait->object.address, futexes, count * sizeof *futexes)) {
        wait->object.address = NULL;
        return;
    }
    while (chief < count && futexes[chief].expected == 0)
        chief++;
    chief %= count;
    wait->object.address = (const void *)(uintptr_t)futexes[chief].address;
    wait->object.shared = !(futexes[chief].flags & FUTEX_PRIVATE_FLAG);
    wait->expected = (uint32_t)futexes[chief].expected;
    for (size_t i = 0; i < count; i++) {
        if (futexes[i].address != futexes[chief].address)
            aliases_add(aliases, (const void *)(uintptr_t)futexes[i].address, &wait->object);
    }
}

static void replace_object(struct wait *wait, const volatile void *lock, enum kind kind,
                           struct alias_list *aliases)
{
    const volatile void *word = wait->object.address;

    if (!lock)
        return;
    *wait = (struct wait){.object = {.address = lock, .kind = kind}};
    if (lock != word)
        aliases_add(aliases, word, &wait->object);
}

void recognize_wait(const void *token, struct wait *wait, const struct stack **stack,
                    struct alias_list *aliases)
{
    const struct stack *native = *stack;

    if (wait->vector_size) {
        recognize_vector(wait, aliases);
    } else if (wait->object.kind == KIND_FUTEX) {
        const struct object awaited = abseil_awaited_object(token, wait);

        replace_object(wait, awaited.address, awaited.kind, aliases);
    } else if (wait->object.kind == KIND_SEMAPHORE) {
        *stack = python_frames_or(native);
        replace_object(wait, python_awaited_lock(native, *stack, token, wait), KIND_PYTHON_LOCK,
                       aliases);
    } else if (wait->object.kind == KIND_CONDVAR && python_awaits_gil(native, wait)) {
        *stack = python_frames_or(native);
        replace_object(wait, wait->object.address, KIND_PYTHON_GIL, aliases);
    }
}

const struct stack *capture_holder(const struct release *release)
{
    const enum kind kind = release->object.kind;
    const struct stack *native = stack_capture(release->taken_at);

    return kind == KIND_CONDVAR || kind == KIND_SEMAPHORE || kind == KIND_PYTHON_LOCK
               ? python_frames_or(native)
               : native;
}

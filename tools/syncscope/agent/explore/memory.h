/*
 * The memory model: it decides which value each atomic load of instrumented code returns.
 *
 * The program's real memory always has the newest value of every location, because each store is
 * also done for real. The model may give a load an older value. So nothing is ever written late,
 * into memory that may have been freed and reused.
 *
 * Each function describes an operation of the calling thread, which has already passed its
 * scheduling point: no other thread runs during the call. `order` is an __ATOMIC_ constant, or
 * ORDER_PLAIN. An atomic access has 1, 2, 4 or 8 bytes.
 *
 * store_buffer.c implements this interface. No other file may depend on how.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_MEMORY_H
#define SYNCSCOPE_AGENT_EXPLORE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A non-atomic access, of any size. The model is told that it happens, and never sees its value. */
enum {
    ORDER_PLAIN = -1
};

/*
 * Returns the value that the thread reads, or 0 for a plain access. If that is not the newest
 * value, it sets the thread's `has_read_stale`. It may make an OP_PICK_VALUE choice.
 */
uint64_t memory_load(const volatile void *address, size_t size, int order);

/* Call it just before the real store. */
void memory_store(const volatile void *address, size_t size, uint64_t value, int order);

/*
 * Call it just after the real operation, which read `before`: a read-modify-write always reads the
 * newest value. A compare-and-swap that failed counts as one that wrote the same value back.
 */
void memory_read_modify_write(const volatile void *address, size_t size, uint64_t before,
                              int order);

enum fence_scope {
    FENCE_THREAD,
    FENCE_PROCESS, /* a fence in every thread at once, as with membarrier(2) */
};

void memory_fence(enum fence_scope scope, int order);

/* Whether a seq_cst fence in the calling thread could change what another thread reads. */
bool memory_fence_has_effect(void);

/*
 * Synchronization that is not an access, such as a TSan annotation: a thread that acquires an
 * address sees everything that any thread stored before it released that address.
 */
void memory_release(const volatile void *address);
void memory_acquire(const volatile void *address);

/* The value in real memory. This is not an operation of the model. */
static inline uint64_t newest_value(const volatile void *address, size_t size)
{
    switch (size) {
    case 1:
        return *(const volatile uint8_t *)address;
    case 2:
        return *(const volatile uint16_t *)address;
    case 4:
        return *(const volatile uint32_t *)address;
    default:
        return *(const volatile uint64_t *)address;
    }
}

#endif

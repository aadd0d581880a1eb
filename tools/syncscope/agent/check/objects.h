/*
 * The table of the locks, condvars, semaphores and barriers that the program has used, by address.
 * Call these inside the guard, except for objects_may_be_in().
 *
 * The table is a radix tree over the address space. So a free() finds the objects in its block with
 * no lock, and in a few loads if there are none.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_OBJECTS_H
#define SYNCSCOPE_AGENT_CHECK_OBJECTS_H

#include <sync/observer.h>

#include "agent/check/object.h"
#include "agent/stack.h"
#include "model/finding_message.h"

/* A lookup that takes no lock. It may miss the object, and always misses an abandoned lock. */
struct known_object *object_peek(const volatile void *address, uint16_t tag);

/* An exact lookup. NULL if there is no such object. */
struct known_object *object_find(const volatile void *address, uint16_t tag);

/*
 * Finds or adds the object. NULL if there is no memory.
 *
 * `embedded` is NULL, or the word of a mutex or rwlock in which to embed the serial. If that word
 * does not match the record, the lock has been initialized again, and gets a new record.
 */
struct known_object *object_get(const volatile void *address, uint16_t tag, uint64_t *embedded);

/*
 * Whether the lock's memory has been unmapped, or no longer has its embedded serial. It makes a
 * system call.
 */
bool object_is_stale(const struct known_object *object);

/* Removes the object and its lock-order edges, unless the record no longer has that serial. */
void object_forget(struct known_object *object, uint64_t serial);

bool objects_may_be_in(uintptr_t start, size_t size);

/* Forgets the objects that begin in the range. `last_look` sees each first, with no lock held. */
void objects_forget_range(uintptr_t start, size_t size,
                          void (*last_look)(void *context, struct known_object *object),
                          void *context);

/* What only some objects need, and so is allocated separately. All zero means none. */
struct details {
    char name[SYNC_NAME_SIZE];
    struct last_wake {
        const struct stack *site;
        struct thread_identity who;
        bool woke_nobody;
    } wake;
    /* A condvar's signals, with a broadcast counted as 2^32, or a barrier's arrivals. */
    uint64_t event_count;
};

struct details object_details(const volatile void *address, uint16_t tag);
void object_set_name(struct known_object *object, const char *name);

#define UNKNOWN_COUNT UINT64_MAX

/*
 * Adds to `event_count`, and records `wake` unless it is NULL. Returns the earlier count, or
 * UNKNOWN_COUNT if the object has gone or there is no memory.
 */
uint64_t object_count_events(struct known_object *object, uint64_t more,
                             const struct last_wake *wake);

/* In a child of fork. */
void objects_after_fork(void);

#endif

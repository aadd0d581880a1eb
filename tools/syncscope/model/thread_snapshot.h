/*
 * What a set of threads held and waited for at one moment. It is the only input of analysis/.
 *
 * A snapshot has no pointer into the program: addresses are integers, and threads and stacks are
 * ids that mean something only to whoever filled it. So the agent can fill one from its records,
 * and a process outside from /proc, the program's memory or a core file.
 *
 * To fill one, add every thread and then the holds. The analysis believes each hold. A filler that
 * only guesses some owners can analyse the certain holds first, then add the guesses and analyse
 * again.
 */
#ifndef SYNCSCOPE_MODEL_THREAD_SNAPSHOT_H
#define SYNCSCOPE_MODEL_THREAD_SNAPSHOT_H

#include <stdbool.h>

#include "base/table.h"
#include "model/kinds.h"

/* Something that can be waited for. Two are the same if all their fields are equal. */
struct resource {
    uint64_t address; /* for KIND_JOIN, the pthread_t of the thread to join. 0 for no resource */
    uint32_t space;   /* tells apart the address spaces of a snapshot that spans processes */
    uint16_t kind;    /* enum kind */
    uint16_t bit;     /* of a bit lock */
};

static inline bool resource_is_pthread_lock(struct resource resource)
{
    return resource.kind == KIND_MUTEX || resource.kind == KIND_RWLOCK ||
           resource.kind == KIND_SPINLOCK;
}

struct snapshot_wait {
    uint64_t id; /* differs from that of the thread's other waits. 0 if it is not waiting */
    struct resource object;
    struct resource mutex; /* the one that a pthread condvar's waiter must retake */
    uint64_t stack;        /* 0 if it is not known */

    /*
     * Threads are read one after another, so two waits in a snapshot may never have overlapped. A
     * wait is stable if it is known to have lasted, with its thread's holds unchanged, through a
     * moment that all other stable waits share. The analysis ignores the rest.
     */
    bool is_stable;
    bool has_deadline;
    bool reads;            /* it wants an rwlock for reading */
    bool yields_to_writer; /* as a reader it queues behind waiting writers */
    bool destroys;         /* it is destroying a condvar or a barrier, and waits for the waiters */
    bool may_be_shared;    /* another process may be able to release the object */

    /* It is in a signal handler that interrupted a call which may have been on the same lock. */
    bool interrupts_lock_call;
    /* The rwlock's state shows an owner other than its readers, for which there may be no hold. */
    bool has_unseen_writer;
    /*
     * Several threads hold the object, each with a hold for reading. Either all of them must let go
     * of it, or any one can end the wait, as any of a pipe's writers can.
     */
    enum snapshot_quorum {
        QUORUM_BY_KIND,
        QUORUM_ALL,
        QUORUM_ANY
    } quorum;
    int32_t owner_id; /* the thread id that the lock's memory names as its owner, or 0 */
};

enum liveness {
    THREAD_IS_ALIVE,
    THREAD_HAS_EXITED,
    THREAD_LOST_IN_FORK, /* it was a thread of the parent, and this is the child */
};

/* A thread that is alive, or that is gone and has left a lock held. */
struct snapshot_thread {
    uint64_t key; /* unique in the snapshot, and otherwise up to the filler */
    int32_t id;   /* the kernel's; 0 if it is not known; negative for a fiber */
    enum liveness liveness;
    struct resource handle; /* what a thread that joins it waits for */
    struct snapshot_wait wait;
};

struct snapshot_hold {
    struct snapshot_hold_key {
        struct resource lock;
        uint32_t thread; /* a row of `threads` */
        uint32_t reads;
    } key;
};

struct thread_snapshot {
    struct table threads; /* of struct snapshot_thread */
    struct table holds;   /* of struct snapshot_hold */
    struct table needed;  /* of struct resource: each that snapshot_wait_needs() gives */
    /* The process is a child of fork that lost threads, and has started none since. */
    bool is_fork_survivor;
};

struct thread_snapshot thread_snapshot_empty(void);
void thread_snapshot_free(struct thread_snapshot *snapshot);

/* Threads get rows from 0, in the order of these calls. Returns false if there is no memory. */
bool thread_snapshot_add_thread(struct thread_snapshot *snapshot,
                                const struct snapshot_thread *thread);

/*
 * A hold on a lock that no thread needs is dropped, so that a million held locks cost no memory.
 * Returns false if there is no memory.
 */
bool thread_snapshot_add_hold(struct thread_snapshot *snapshot, uint32_t thread,
                              struct resource lock, bool reads);

uint32_t thread_snapshot_count_alive(const struct thread_snapshot *snapshot);

static inline struct snapshot_thread *snapshot_thread_at(const struct thread_snapshot *snapshot,
                                                         uint32_t row)
{
    return table_row(&snapshot->threads, row);
}

/*
 * The lock or thread that must be released or must exit before the wait can end. For a pthread
 * condvar that is its mutex. A wait for an event, such as a semaphore's post, needs no resource.
 */
struct resource snapshot_wait_needs(const struct snapshot_wait *wait);

#endif

/*
 * What syncscope needs to read the parking lot from memory alone. It is not for programs.
 *
 * Each copy of libsync has an ELF note, which survives stripping and is in every core file. The
 * note's type is the version, and its descriptor is a 32-bit offset from itself to this struct.
 * Raise the version if the struct changes other than at its end, or if a field that it describes
 * or the word in sync/impl/bias.h changes its meaning.
 */
#ifndef SYNC_IMPL_LAYOUT_H
#define SYNC_IMPL_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#define SYNC_IMPL_LAYOUT_NOTE "libsync-layout"
#define SYNC_IMPL_LAYOUT_VERSION 2

struct sync_impl_layout {
    const uintptr_t *biases; /* sync_impl_biases */

    /* Offsets in a waiter, which lies on its thread's stack. */
    uint16_t waiter_word;    /* the futex word of its wakeup */
    uint16_t waiter_leader;  /* a pointer to the word on which its thread sleeps instead, or NULL */
    uint16_t waiter_thread;  /* a pthread_t */
    uint16_t waiter_address; /* of the object */
    uint16_t waiter_kind;    /* 32 bits */
    uint16_t waiter_deadline; /* 64 bits, and INT64_MAX for none */
    uint16_t waiter_ticket;   /* 64 bits, which differ from one wait to the next */
    uint16_t waiter_queued;   /* a bool */
    uint16_t waiter_cell;     /* a pointer, which is not NULL if it was posted in an inbox */

    uint32_t kind_mask;    /* the bits of a waiter's kind that are a SYNC_PARK_KIND_ */
    uint32_t on_word_flag; /* the bit for a thread that sleeps on the object's own word */

    /* sync_name_get(), for a tool inside the process. A static copy need not export it. */
    bool (*name_get)(const volatile void *object, char *text);

    /* The rest leads to the tasks that are parked, which no system call shows. */
    const uint8_t *has_had_parker;
    const void *buckets;
    uint32_t bucket_count;
    uint16_t bucket_size;
    uint16_t bucket_chain; /* a pointer to the first node of its first queue, or NULL */
    uint16_t bucket_inbox; /* an array of cells */
    uint16_t cell_count, cell_size;
    uint16_t cell_waiter; /* a pointer, which may be stale */

    /* A node is a waiter, or else a record, which has only these, an address, a kind and `queued`.
     */
    uint16_t node_next_queue; /* in a queue's first node: the first of the next queue, or NULL */
    uint16_t node_next;       /* a queue is circular */
    uint32_t record_flag;     /* the bit of a record's kind */

    uint32_t task_is_parked; /* the value of a wakeup's word for as long as a task parks on it */
    uint16_t wakeup_parked;  /* from that word: a pointer to a record with the next two */
    uint16_t parked_task;    /* what the parker's current_task() gave */
    uint16_t parked_frame;   /* the frame pointer of the function that has called the parker */
};

#endif

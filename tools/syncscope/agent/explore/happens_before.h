/*
 * Keeps each thread's vector clock across everything that synchronizes, other than an atomic access
 * (see store_history.h). Unless it says otherwise, a function describes the calling thread.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HAPPENS_BEFORE_H
#define SYNCSCOPE_AGENT_EXPLORE_HAPPENS_BEFORE_H

#include "agent/explore/shadow.h"
#include "agent/explore/thread_table.h"

static inline bool order_acquires(int order)
{
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

static inline bool order_releases(int order)
{
    return order >= __ATOMIC_RELEASE;
}

/*
 * What came before a release of an address happens before what follows a later acquire of it. The
 * readers of an rwlock are `shared`, and are not ordered with one another.
 */
void hb_release(const volatile void *address, bool shared);
void hb_acquire(const volatile void *address, bool shared);
bool hb_was_released(const volatile void *address);

/* What the thread has done so far happens before whatever `other` does next. */
void hb_hand_over(struct explored_thread *other);

/* atomic_thread_fence(), with an __ATOMIC_ constant. */
void hb_fence(int order);

/*
 * The full barrier inside a system call. It limits what loads may read as a seq_cst fence does, but
 * the language does not know of it, so it makes nothing happen before anything.
 */
void hb_kernel_fence(void);

/* membarrier(2): what any thread has done so far happens before what any thread does next. */
void hb_fence_all_threads(void);

/* The thread has run code that is not instrumented, and which may have synchronized in any way. */
void hb_unseen_code(void);

/* Such code may acquire this later, in any thread. */
void hb_release_to_unseen_code(const struct vector_clock *released);

/*
 * Adds to `clock` all that a write by such code may have released. With `may_be_hidden`, that
 * includes threads that were not seen to call it.
 */
void hb_join_unseen_writers(struct vector_clock *clock, bool may_be_hidden);

/* Begins a seq_cst access, and returns its number. They are totally ordered as they are made. */
uint32_t hb_seq_cst_access(void);

/* What is visible to the next seq_cst access or fence, in any thread. */
const struct vector_clock *hb_seq_cst_clock(void);

/* The memory has a new use, so the objects that were in it are gone. */
void hb_forget(struct granule *granule);

#endif

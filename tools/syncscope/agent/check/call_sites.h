/*
 * Each thread's cache of the call sites at which it locks, so that it need not unwind its stack for
 * every lock call. Call these inside the guard, for the calling thread.
 *
 * `slot` is the caller's return_slot(), and `hint` is any number that tends to differ between
 * sites.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_CALL_SITES_H
#define SYNCSCOPE_AGENT_CHECK_CALL_SITES_H

#include "agent/check/threads.h"

/* The entry in which the site is looked for first. It may be that of another site. */
static inline struct call_site *call_site_entry(struct checked_thread *thread,
                                                const uintptr_t *slot, uintptr_t hint)
{
    return &thread->call_sites[sync_impl_hash((const char *)slot + hint, CALL_SITE_BITS)];
}

/* Finds or makes the entry of the current site. Its `hold.site` is the site's stack. */
struct call_site *call_site_find(struct checked_thread *thread, const uintptr_t *slot,
                                 uintptr_t hint);

#endif

/* The lookup in a thread's call-site cache. */
#include "agent/check/call_sites.h"

enum {
    MAX_REHASHES = 2
};

/*
 * If the program has a lock function of its own, all its callers have the same slot and hint. To
 * give each an entry, hash again with the first return address that differs from the cached stack.
 */
struct call_site *call_site_find(struct checked_thread *thread, const uintptr_t *slot,
                                 uintptr_t hint)
{
    struct call_site *entry = call_site_entry(thread, slot, hint);
    uintptr_t difference = site_key_match(&entry->site_key, slot);

    for (int rehashes = 0; difference > SITE_DIFFERS && rehashes < MAX_REHASHES; rehashes++) {
        hint = 3 * hint + difference;
        entry = call_site_entry(thread, slot, hint);
        difference = site_key_match(&entry->site_key, slot);
    }
    if (difference == SITE_MATCHES)
        return entry;
    entry->is_usable = false;
    entry->hold.site = stack_capture_site(slot, &entry->site_key);
    /*
     * The stack had to be unwound. The thread may have a new name, and a system call adds little.
     */
    if (!site_key_is_set(&entry->site_key))
        thread_refresh_name(thread);
    return entry;
}

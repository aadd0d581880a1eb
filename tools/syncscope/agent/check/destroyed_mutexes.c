/* Remembers where mutexes were destroyed, and reports the use of one. */
#include "agent/check/destroyed_mutexes.h"

#include "agent/check/call_sites.h"
#include "agent/check/emit.h"

enum {
    DESTROYED_BITS = 10
};

/* The latest destruction for each hash of an address. Losing one only makes a report less full. */
static struct destroyed_mutex {
    sync_microlock_t lock; /* never waited for */
    struct destruction {
        const volatile void *mutex;
        const struct stack *site;
        struct thread_identity who;
    } last;
} destroyed[1 << DESTROYED_BITS];

void remember_destroyed_mutex(struct checked_thread *thread, const volatile void *mutex,
                              const uintptr_t *slot)
{
    struct destroyed_mutex *entry = &destroyed[sync_impl_hash(mutex, DESTROYED_BITS)];

    if (!sync_microlock_trylock(&entry->lock))
        return;
    entry->last =
        (struct destruction){mutex, call_site_find(thread, slot, 0)->hold.site, thread->who};
    sync_microlock_unlock(&entry->lock);
}

void report_use_after_destroy(struct checked_thread *thread, const volatile void *mutex)
{
    struct destroyed_mutex *entry = &destroyed[sync_impl_hash(mutex, DESTROYED_BITS)];
    const struct stack *stack = stack_capture(0);
    const struct lock_mode mode = {.kind = KIND_MUTEX};
    struct destruction last = {0};
    struct finding_builder finding;

    if (sync_microlock_trylock(&entry->lock)) {
        last = entry->last.mutex == mutex ? entry->last : last;
        sync_microlock_unlock(&entry->lock);
    }
    /* The key is not this call's stack, so that a lock call and its unlock are one finding. */
    if (!finding_open(&finding, FINDING_USE_AFTER_DESTROY, CAUSE_USUAL,
                      last.mutex ? key_of_stacks(last.site, NULL) : (uintptr_t)mutex))
        return;
    finding_add_thread(&finding, thread, NULL);
    finding_add_event(&finding, EVENT_USES, mutex, mode, stack, (struct thread_identity){0});
    if (last.mutex) {
        finding_begin_thread(&finding, EVENT_THREAD, last.who);
        finding_add_event(&finding, EVENT_DESTROYS, mutex, mode, last.site,
                          (struct thread_identity){0});
    }
    finding_send(&finding);
}

/* Which of the library's atomic accesses the search leaves out, and why that is safe. */
#include <string.h>

#include <sync/impl/reader_shards.h>

#include "copies/forward.h"
#include "microlock/handoff.h"
#include "model.h"
#include "parkinglot/slot.h"

enum treatment {
    IN_FULL,
    AS_HINT,
    ADDS_AS_HINTS,
    UNPREEMPTED,
    RELAXED_UNPREEMPTED,
    UNPREEMPTED_IF_SET_UP, /* unless the scenario has VOLATILE_SETUP */
};

static bool is_one_of(const char *function, const char *const *names)
{
    while (*names && strcmp(function, *names) != 0)
        names++;
    return *names != NULL;
}

#define IS_ONE_OF(function, ...) is_one_of(function, (const char *const[]){__VA_ARGS__, NULL})

static enum treatment judge(struct model_site site)
{
    /* The times of offers, a thread's own callouts, and counts that matter only to fork. */
    if (strstr(site.file, "wait/offer.c") || strstr(site.file, "wait/callout.c") ||
        IS_ONE_OF(site.function, "sync_bucket_mark_used", "sync_bucket_was_used", "count_offer",
                  "end_offer", "current_epoch", "count_run", "uncount_run", "first_shard"))
        return AS_HINT;
    /* The count of membarrier calls. */
    if (IS_ONE_OF(site.function, "sync_membarrier_call_anyway"))
        return ADDS_AS_HINTS;
    /* Nobody else can see the waiter yet, or its bucket is locked. */
    if (IS_ONE_OF(site.function, "sync_node_init", "sync_wakeup_init", "sync_waiter_init",
                  "sync_node_key", "condvar_enter", "choose"))
        return UNPREEMPTED;
    /* A ticket goes with the post, and a filter with the access to the slot. */
    if (IS_ONE_OF(site.function, "sync_ticket_issue", "sync_bucket_release", "sync_slot_publish"))
        return RELAXED_UNPREEMPTED;
    /* These come just before a read of the waiter's state or of an entry, where we do preempt. */
    if (IS_ONE_OF(site.function, "sync_wakeup_prepare", "revoke_expired_leases", "order_by_futex",
                  "sync_rw_read_last_tier"))
        return UNPREEMPTED;
    if (IS_ONE_OF(site.function, "lock_own_bucket", "sync_membarrier_enter",
                  "sync_membarrier_leave", "sync_sleep_wrapper") ||
        strncmp(site.function, "sync_registry_", strlen("sync_registry_")) == 0)
        return UNPREEMPTED_IF_SET_UP;
    return IN_FULL;
}

/* To compare the names at every access would take a third of the search's time. */
static enum treatment recall(struct model_site site)
{
    static struct verdict {
        const char *function;
        enum treatment treatment;
    } verdicts[4093];
    struct verdict *verdict =
        &verdicts[(uintptr_t)site.function % (sizeof verdicts / sizeof *verdicts)];

    if (verdict->function != site.function)
        *verdict = (struct verdict){site.function, judge(site)};
    return verdict->treatment;
}

static bool is_buckets_hint(uintptr_t address)
{
    const uintptr_t offset = address - (uintptr_t)sync_buckets;
    const uintptr_t field = offset % sizeof *sync_buckets;

    return (offset < sizeof sync_buckets && field == offsetof(struct sync_bucket, length)) ||
           address - (uintptr_t)sync_woken_waiters < sizeof sync_woken_waiters;
}

/* It goes with the access to the cell's ticket. */
static bool is_cells_key(uintptr_t address)
{
    const uintptr_t offset = address - (uintptr_t)sync_buckets;
    const uintptr_t in_inbox = offset % sizeof *sync_buckets - offsetof(struct sync_bucket, inbox);

    return offset < sizeof sync_buckets && in_inbox < sizeof sync_buckets->inbox &&
           in_inbox % sizeof(struct sync_cell) != offsetof(struct sync_cell, ticket);
}

/*
 * A thread's choice of shard, or an entry's `thread`, in which a thread looks only for its own id.
 */
static bool is_shard_hint(uintptr_t address)
{
    const uintptr_t offset = address - (uintptr_t)&sync_impl_shards;

    return offset < sizeof sync_impl_shards && (offset >= sizeof sync_impl_shards.entries ||
                                                offset % sizeof(struct sync_impl_shard_entry) != 0);
}

/* The thread of a bias record, in which likewise a thread looks only for its own id. */
static bool is_records_thread(uintptr_t address)
{
    const uintptr_t offset = address - (uintptr_t)sync_impl_biases;

    return offset < sizeof sync_impl_biases &&
           offset % (SYNC_IMPL_BIAS_RECORD_SIZE * sizeof *sync_impl_biases) == 0;
}

bool model_is_hint(enum model_operation operation, const volatile void *address,
                   struct model_site site)
{
    return recall(site) == AS_HINT || (recall(site) == ADDS_AS_HINTS && operation == MODEL_ADD) ||
           address == &sync_is_primary || address == &sync_impl_has_tasks ||
           address == &sync_impl_fences_inline || is_buckets_hint((uintptr_t)address) ||
           is_shard_hint((uintptr_t)address) || is_records_thread((uintptr_t)address);
}

bool model_is_interesting(const volatile void *address, int order, struct model_site site)
{
    return recall(site) != UNPREEMPTED && !is_cells_key((uintptr_t)address) &&
           (recall(site) != RELAXED_UNPREEMPTED || order != __ATOMIC_RELAXED) &&
           (model_has(VOLATILE_SETUP) ||
            (address != &sync_membarrier_flags && address != &sync_impl_bias_stopped &&
             recall(site) != UNPREEMPTED_IF_SET_UP));
}

#include "parkinglot/table.h"

enum {
    BUCKETS_PER_FLAG = 16
};

struct sync_bucket sync_buckets[SYNC_SLOT_COUNT];
static uint8_t used_buckets[(SYNC_SLOT_COUNT + BUCKETS_PER_FLAG - 1) / BUCKETS_PER_FLAG];

void sync_bucket_mark_used(const struct sync_bucket *bucket)
{
    const size_t slot = (size_t)(bucket - sync_buckets);

    if (!sync_bucket_was_used(slot))
        SYNC_IMPL_STORE(&used_buckets[slot / BUCKETS_PER_FLAG], true, RELAXED);
}

bool sync_bucket_was_used(size_t slot)
{
    return SYNC_IMPL_LOAD(&used_buckets[slot / BUCKETS_PER_FLAG], RELAXED);
}

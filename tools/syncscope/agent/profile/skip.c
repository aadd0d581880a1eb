/* Each thread's runs of skips, in a small direct-mapped table. */
#include "agent/profile/skip.h"

#include <string.h>

#include "model/profile.h"

enum {
    /* This is well within the time for which a record keeps its stride while no wait joins. */
    SKIP_LIFETIME = 10000000,
    SKIP_BITS = 4,
    /*
     * A thread joins several times in a row, since the first join may be too late for the release.
     */
    JOINS_BETWEEN_SKIPS = 5,
};

static AGENT_THREAD_LOCAL struct skip {
    const volatile void *address;
    struct known_lock *lock;
    int64_t expires;
    uint32_t waits_left;
} skips[1 << SKIP_BITS];

static AGENT_THREAD_LOCAL unsigned joins;

static struct skip *skip_for(const struct object *object)
{
    return &skips[sync_impl_hash(object->address, SKIP_BITS)];
}

bool skip_is_due(void)
{
    return ++joins % JOINS_BETWEEN_SKIPS == 0;
}

/* The run has a random length, so that the sample cannot fall into step with the program. */
void skip_start(const struct object *object, struct known_lock *lock, uint32_t stride, int64_t now)
{
    const uint32_t random = (uint32_t)(hash_bytes(&now, sizeof now) >> 32);

    *skip_for(object) = (struct skip){object->address, lock, now + SKIP_LIFETIME,
                                      random % (2 * JOINS_BETWEEN_SKIPS * (stride - 1) + 1)};
    lock_set_flag(lock, LOCK_SAMPLED);
}

struct known_lock *skip_find(const struct object *object)
{
    const struct skip *skip = skip_for(object);

    if (skip->address != object->address || !skip->waits_left)
        return NULL;

    const struct lock_identity *identity = lock_identity(skip->lock);
    return identity->kind == object->kind && identity->bit == object->bit ? skip->lock : NULL;
}

bool skip_take(const struct object *object, int64_t now)
{
    struct skip *skip = skip_for(object);
    const bool valid = now <= skip->expires;

    skip->waits_left = valid ? skip->waits_left - 1 : 0;
    return valid;
}

void skips_after_fork(void)
{
    memset(skips, 0, sizeof skips);
}

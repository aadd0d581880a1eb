#include "agent/profile/pass.h"

#include <string.h>

#include "model/profile.h"

enum {
    /* Well within the time for which a ledger keeps its stride with nobody joining. */
    PASS_LIFE = 10000000,
    PASS_BITS = 4,
    /* A thread joins several times in a row, since the first may come too late for the release. */
    JOINS_BETWEEN_PASSES = 5,
};

static AGENT_THREAD_LOCAL struct pass {
    const volatile void *address;
    struct known_lock *lock;
    int64_t expires;
    uint32_t waits_left;
} passes[1 << PASS_BITS];

static AGENT_THREAD_LOCAL unsigned joins;

static struct pass *pass_for(const struct object *object)
{
    return &passes[sync_impl_hash(object->address, PASS_BITS)];
}

bool pass_is_due(void)
{
    return ++joins % JOINS_BETWEEN_PASSES == 0;
}

/* Of random length, so as not to fall in step with the program. */
void pass_grant(const struct object *object, struct known_lock *lock, uint32_t stride, int64_t now)
{
    const uint32_t random = (uint32_t)(hash_bytes(&now, sizeof now) >> 32);

    *pass_for(object) = (struct pass){object->address, lock, now + PASS_LIFE,
                                      random % (2 * JOINS_BETWEEN_PASSES * (stride - 1) + 1)};
    lock_set_flag(lock, LOCK_SAMPLED);
}

struct known_lock *pass_find(const struct object *object)
{
    const struct pass *pass = pass_for(object);

    if (pass->address != object->address || !pass->waits_left)
        return NULL;

    const struct lock_identity *identity = lock_identity(pass->lock);
    return identity->kind == object->kind && identity->bit == object->bit ? pass->lock : NULL;
}

bool pass_use(const struct object *object, int64_t now)
{
    struct pass *pass = pass_for(object);
    const bool valid = now <= pass->expires;

    pass->waits_left = valid ? pass->waits_left - 1 : 0;
    return valid;
}

void passes_forget(void)
{
    memset(passes, 0, sizeof passes);
}

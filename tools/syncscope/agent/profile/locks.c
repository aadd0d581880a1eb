/* Interns lock identities, and merges a stack's excess locks into a pool. */
#include "agent/profile/locks.h"

#include <string.h>

static struct intern_set locks;

/* How many locks each stack was the first to wait for. The key is the address of the stack. */
static struct intern_set quotas;

struct quota {
    struct interned interned;
    _Atomic uint32_t used;
};

/* The name comes last in the key, so that most of it can be left out for an unnamed lock. */
static size_t size_of(const struct lock_identity *identity)
{
    return offsetof(struct lock_identity, name) + (identity->name[0] ? sizeof identity->name : 8);
}

static bool take_quota(const struct stack *stack)
{
    const uintptr_t key = (uintptr_t)stack;
    struct quota *quota = intern_add(&quotas, &(struct quota){0}, sizeof *quota, &key, sizeof key);

    /* The load keeps the count of an exhausted quota from growing until it wraps. */
    return quota && atomic_load_explicit(&quota->used, memory_order_relaxed) < LOCKS_PER_STACK &&
           atomic_fetch_add_explicit(&quota->used, 1, memory_order_relaxed) < LOCKS_PER_STACK;
}

static struct known_lock *find_or_add(const struct wait *wait, const struct stack *stack)
{
    const struct object *object = &wait->object;
    struct lock_identity identity = {
        .address = (uintptr_t)object->address,
        .module = modules_epoch() ? module_at((uintptr_t)object->address) : NULL,
        .kind = object->kind,
        .bit = object->bit,
    };

    if (object->name)
        memcpy(identity.name, object->name, strnlen(object->name, sizeof identity.name - 1));

    struct known_lock *known = intern_find(&locks, &identity, size_of(&identity));
    if (known)
        return known;
    if (!identity.address || !take_quota(stack))
        identity = (struct lock_identity){.pool = stack, .kind = object->kind};

    const struct known_lock fresh = {.module = module_at(identity.address),
                                     .expected = wait->expected};
    return intern_add(&locks, &fresh, sizeof fresh, &identity, size_of(&identity));
}

struct known_lock *lock_identify(const struct wait *wait, const struct stack *stack)
{
    struct known_lock *lock = find_or_add(wait, stack);

    if (lock && wait->object.kind == KIND_FUTEX &&
        (wait->expected == 0 || wait->expected != lock->expected))
        lock_set_flag(lock, LOCK_VALUE_VARIED);
    return lock;
}

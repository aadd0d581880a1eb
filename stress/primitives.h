/*
 * Each primitive in the role of a lock, so that one scenario can drive them all. primitives.c uses
 * nothing but libsync, because it is also the whole of the module that scenarios/copies.c loads.
 */
#ifndef STRESS_PRIMITIVES_H
#define STRESS_PRIMITIVES_H

#include <sync/all.h>

enum primitive {
    MICROLOCK,
    BITLOCK,
    RELOCK,    /* a micro-lock whose holders signal a condvar, and so its waiters have to relock */
    SEMAPHORE, /* with one permit */
    WRITER,    /* of an rwlock */
    MONITOR,   /* a flag that is waited for with a condvar */
    TOKEN,     /* a flag that is waited for with an atomic wait */
    MUTEX,
    MUTEX_RELOCK, /* as RELOCK, with a mutex */
    PRIMITIVE_COUNT,
};

struct lockable {
    union {
        sync_microlock_t lock;
        sync_mutex_t mutex;
        uint32_t word;
        sync_semaphore_t semaphore;
        sync_rwlock_t rwlock;
    };
    sync_condvar_t condvar;
    bool is_taken;
};

struct primitives {
    void (*take)(enum primitive primitive, struct lockable *object);
    /* `fair` asks for a fair unlock, a broadcast or a notify_all, where there is one. */
    void (*give)(enum primitive primitive, struct lockable *object, bool fair);
    /* By the holder of an object that relocks(), which has it again afterwards. */
    void (*wait)(enum primitive primitive, struct lockable *object, sync_deadline_t deadline);
    /* For the object of a WRITER. */
    void (*read_lock)(struct lockable *object);
    void (*read_unlock)(struct lockable *object);
};

extern const struct primitives primitives;

static inline bool relocks(enum primitive primitive)
{
    return primitive == RELOCK || primitive == MUTEX_RELOCK;
}

static inline bool is_mutex(enum primitive primitive)
{
    return primitive == MUTEX || primitive == MUTEX_RELOCK;
}

static inline struct lockable free_object(enum primitive primitive)
{
    return primitive == SEMAPHORE ? (struct lockable){.semaphore = SYNC_SEMAPHORE_INIT(1)}
                                  : (struct lockable){.mutex = SYNC_MUTEX_INIT};
}

#endif

#include "stress/primitives.h"

#define AS_BIT(object) SYNC_BITLOCK(&(object)->word, 5)

static void take_flag(struct lockable *object)
{
    SYNC_MICROLOCK_GUARD(&object->lock);
    while (object->is_taken)
        sync_condvar_wait(&object->condvar, &object->lock);
    object->is_taken = true;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void take(enum primitive primitive, struct lockable *object)
{
    switch (primitive) {
    case MICROLOCK:
    case RELOCK:
        sync_microlock_lock(&object->lock);
        break;
    case MUTEX:
    case MUTEX_RELOCK:
        sync_mutex_lock(&object->mutex);
        break;
    case BITLOCK:
        sync_bitlock_lock(AS_BIT(object));
        break;
    case SEMAPHORE:
        sync_semaphore_acquire(&object->semaphore);
        break;
    case WRITER:
        sync_rwlock_write_lock(&object->rwlock);
        break;
    case MONITOR:
        take_flag(object);
        break;
    default:
        while (__atomic_exchange_n(&object->word, 1, __ATOMIC_ACQUIRE))
            sync_atomic_wait_u32(&object->word, 1);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void signal_and_unlock(struct lockable *object, bool all)
{
    (all ? sync_condvar_broadcast : sync_condvar_signal)(&object->condvar);
    sync_microlock_unlock(&object->lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void give(enum primitive primitive, struct lockable *object,
                                                bool fair)
{
    switch (primitive) {
    case MICROLOCK:
        (fair ? sync_microlock_unlock_fair : sync_microlock_unlock)(&object->lock);
        break;
    case BITLOCK:
        (fair ? sync_bitlock_unlock_fair : sync_bitlock_unlock)(AS_BIT(object));
        break;
    case MUTEX:
        (fair ? sync_mutex_unlock_fair : sync_mutex_unlock)(&object->mutex);
        break;
    case MUTEX_RELOCK:
        (fair ? sync_condvar_broadcast : sync_condvar_signal)(&object->condvar);
        sync_mutex_unlock(&object->mutex);
        break;
    case RELOCK:
        signal_and_unlock(object, fair);
        break;
    case SEMAPHORE:
        (void)sync_semaphore_release(&object->semaphore, 1);
        break;
    case WRITER:
        sync_rwlock_write_unlock(&object->rwlock);
        break;
    case MONITOR:
        sync_microlock_lock(&object->lock);
        object->is_taken = false;
        signal_and_unlock(object, fair);
        break;
    default:
        __atomic_store_n(&object->word, 0, __ATOMIC_RELEASE);
        (fair ? sync_atomic_notify_all : sync_atomic_notify_one)(&object->word);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void
wait_and_relock(enum primitive primitive, struct lockable *object, sync_deadline_t deadline)
{
    if (primitive == MUTEX_RELOCK)
        (void)sync_condvar_wait_mutex_until(&object->condvar, &object->mutex, deadline);
    else
        (void)sync_condvar_wait_until(&object->condvar, &object->lock, deadline);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_lock(struct lockable *object)
{
    sync_rwlock_read_lock(&object->rwlock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_unlock(struct lockable *object)
{
    sync_rwlock_read_unlock(&object->rwlock);
}

const struct primitives primitives = {take, give, wait_and_relock, read_lock, read_unlock};

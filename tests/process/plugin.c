#include "plugin.h"

static SYNC_NO_THREAD_SAFETY_ANALYSIS void *pass(void *lock)
{
    sync_microlock_lock(lock);
    sync_microlock_unlock(lock);
    return lock;
}

static void *pass_mutex(void *mutex)
{
    SYNC_MUTEX_GUARD(mutex);
    return mutex;
}

static void *cross_barrier(void *barrier)
{
    return sync_barrier_wait(barrier) ? barrier : NULL;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool can_write(sync_rwlock_t *lock)
{
    const bool taken = sync_rwlock_write_trylock(lock);

    if (taken)
        sync_rwlock_write_unlock(lock);
    return taken;
}

static void *await_byte(void *byte)
{
    sync_atomic_wait_u8(byte, 0);
    return byte;
}

/*
 * Too large for glibc's reserve, which one initial-exec variable would make the whole module use.
 */
static char *own_thread_locals(void)
{
    static _Thread_local char buffer[4096];

    return buffer;
}

const struct plugin *get_plugin(void)
{
    static const struct plugin plugin = {
        .lock = sync_microlock_lock,
        .unlock = sync_microlock_unlock,
        .pass = pass,
        .list = sync_parkinglot_list,
        .slots = sync_impl_slots,
        .fences_inline = &sync_impl_fences_inline,
        .lock_mutex = sync_mutex_lock_recursive,
        .unlock_mutex = sync_mutex_unlock,
        .holds_mutex = sync_mutex_is_held_by_caller,
        .pass_mutex = pass_mutex,
        .cross_barrier = cross_barrier,
        .disable_membarrier = sync_membarrier_disable,
        .has_membarrier = sync_membarrier_is_enabled,
        .read_lock = sync_rwlock_read_lock,
        .read_unlock = sync_rwlock_read_unlock,
        .can_write = can_write,
        .await_byte = await_byte,
        .notify = sync_atomic_notify_all,
        .attach = sync_safepoint_attach,
        .detach = sync_safepoint_detach,
        .own_thread_locals = own_thread_locals,
    };

    return &plugin;
}

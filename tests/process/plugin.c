#include "plugin.h"

static SYNC_NO_THREAD_SAFETY_ANALYSIS void *pass(void *lock)
{
    sync_microlock_lock(lock);
    sync_microlock_unlock(lock);
    return lock;
}

const struct plugin *get_plugin(void)
{
    static const struct plugin plugin = {
        sync_microlock_lock,   sync_microlock_unlock,  pass, sync_parkinglot_list, sync_impl_slots,
        sync_rwlock_read_lock, sync_rwlock_read_unlock};

    return &plugin;
}

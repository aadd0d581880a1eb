/* A plugin's own view of libsync, whichever way it was linked. */
#ifndef TESTS_PROCESS_PLUGIN_H
#define TESTS_PROCESS_PLUGIN_H

#include <sync/all.h>

struct plugin {
    void (*lock)(sync_microlock_t *lock);
    void (*unlock)(sync_microlock_t *lock);
    void *(*pass)(void *lock);
    size_t (*list)(sync_parked_thread_t *threads, size_t capacity);
    const uint32_t *slots;
    const uint32_t *fences_inline;
    void (*lock_mutex)(sync_mutex_t *mutex);
    void (*unlock_mutex)(sync_mutex_t *mutex);
    bool (*holds_mutex)(const sync_mutex_t *mutex);
    void *(*pass_mutex)(void *mutex);
    void *(*cross_barrier)(void *barrier);
    void (*disable_membarrier)(void);
    bool (*has_membarrier)(void);
    void (*read_lock)(sync_rwlock_t *lock);
    void (*read_unlock)(sync_rwlock_t *lock);
    bool (*can_write)(sync_rwlock_t *lock);
    void *(*await_byte)(void *byte);
    void (*notify)(const volatile void *address);
    bool (*attach)(sync_safepoint_group_t *group, sync_safepoint_thread_t *self);
    void (*detach)(sync_safepoint_thread_t *self);
    char *(*own_thread_locals)(void);
};

__attribute__((visibility("default"))) const struct plugin *get_plugin(void);

#endif

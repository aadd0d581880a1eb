/* With libsync.so there is one table. Static copies are wholly separate. */
#include <dlfcn.h>
#include <sched.h>

#include "tests/harness/harness.h"
#include "tests/process/plugin.h"

static char **paths; /* two shared plugins, then two static ones */

static const struct plugin *open_plugin(int index, int scope, void **handle)
{
    *handle = dlopen(paths[index], RTLD_NOW | scope);
    assert_non_null(*handle);
    return ((__typeof__(get_plugin) *)dlsym(*handle, "get_plugin"))();
}

static pthread_t park_in(const struct plugin *plugin, sync_microlock_t *lock)
{
    const pthread_t thread = start_thread(plugin->pass, lock);

    while (plugin->list(NULL, 0) == 0)
        sched_yield();
    return thread;
}

TEST(local_plugins_share_one_table_and_one_can_be_unloaded)
{
    static sync_microlock_t lock;
    void *handles[2];
    const struct plugin *a = open_plugin(0, RTLD_LOCAL, &handles[0]);
    const struct plugin *b = open_plugin(1, RTLD_LOCAL, &handles[1]);

    assert_true(a->slots == sync_impl_slots && b->slots == sync_impl_slots);
    a->lock(&lock);
    const pthread_t waiter = park_in(b, &lock);
    assert_int_equal(parked_count(), 1);
    assert_int_equal(dlclose(handles[0]), 0);
    assert_null(dlopen(paths[0], RTLD_NOW | RTLD_NOLOAD));
    sync_microlock_unlock(&lock);
    join_thread(waiter);
    dlclose(handles[1]);
}

/* The second hold is in the thread's lane, which the modules must agree on. */
TEST(a_read_hold_outlives_the_plugin_that_took_it)
{
    static sync_rwlock_t lock;
    void *handles[2];
    const struct plugin *a = open_plugin(0, RTLD_LOCAL, &handles[0]);
    const struct plugin *b = open_plugin(1, RTLD_LOCAL, &handles[1]);

    a->read_lock(&lock);
    sync_rwlock_read_unlock(&lock);
    a->read_lock(&lock);
    assert_int_equal(dlclose(handles[0]), 0);
    assert_false(sync_rwlock_write_trylock(&lock));
    b->read_unlock(&lock);
    assert_true(sync_rwlock_write_trylock(&lock));
    sync_rwlock_write_unlock(&lock);
    dlclose(handles[1]);
}

/* Even in the global scope, beside libsync.so. */
TEST(static_copies_are_never_half_merged)
{
    static sync_microlock_t locks[2];
    const struct plugin *plugins[2];
    pthread_t waiters[2];
    void *handles[2];

    for (int i = 0; i < 2; i++) {
        plugins[i] = open_plugin(2 + i, RTLD_GLOBAL, &handles[i]);
        assert_ptr_not_equal(plugins[i]->slots, sync_impl_slots);
        plugins[i]->lock(&locks[i]);
        waiters[i] = park_in(plugins[i], &locks[i]);
    }
    assert_ptr_not_equal(plugins[0]->slots, plugins[1]->slots);
    assert_int_equal(parked_count(), 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(plugins[i]->list(NULL, 0), 1);
        plugins[i]->unlock(&locks[i]);
        join_thread(waiters[i]);
        dlclose(handles[i]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_plugins_share_one_table_and_one_can_be_unloaded),
        cmocka_unit_test(a_read_hold_outlives_the_plugin_that_took_it),
        cmocka_unit_test(static_copies_are_never_half_merged),
    };

    CHECK(argc == 5);
    paths = argv + 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

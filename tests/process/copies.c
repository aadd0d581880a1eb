/* Several copies of libsync act as one. It is built with no copy, a static one and libsync.so. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/harness/harness.h"
#include "tests/process/plugin.h"

enum kind {
    SHARED,
    STATIC,
    OTHER_STATIC,
    OTHER_VERSION,
    KIND_COUNT,
};

/* A sanitizer's runtime keeps a record of each module that has ever been loaded. */
#ifdef IS_SANITIZED
#define RELOADS 100
#else
#define RELOADS 10000
#endif

static char **paths;

struct module {
    void *handle;
    const struct plugin *calls;
};

static struct module load_file(const char *path, int scope)
{
    void *handle = dlopen(path, RTLD_NOW | scope);

    if (!handle)
        die(1, "%s", dlerror());
    return (struct module){handle, ((__typeof__(get_plugin) *)dlsym(handle, "get_plugin"))()};
}

static struct module load(enum kind kind)
{
    return load_file(paths[kind], RTLD_LOCAL);
}

static bool is_loaded(enum kind kind)
{
    void *handle = dlopen(paths[kind], RTLD_NOW | RTLD_NOLOAD);

    if (handle)
        dlclose(handle);
    return handle != NULL;
}

static pthread_t park(void *(*wait)(void *), void *object, const struct plugin *witness)
{
    const pthread_t thread = start_thread(wait, object);

    while (witness->list(NULL, 0) == 0)
        sched_yield();
    return thread;
}

static void assert_act_as_one(const struct plugin *one, const struct plugin *other)
{
    static sync_microlock_t lock;
    static sync_rwlock_t rwlock;
    uint8_t byte = 0;

    one->lock(&lock);
    pthread_t waiter = park(other->pass, &lock, one);
    one->unlock(&lock);
    join_thread(waiter);

    waiter = park(other->await_byte, &byte, one);
    __atomic_store_n(&byte, 1, __ATOMIC_RELEASE);
    one->notify(&byte);
    join_thread(waiter);

    /* The second hold leaves no trace in the word. */
    one->read_lock(&rwlock);
    one->read_unlock(&rwlock);
    one->read_lock(&rwlock);
    assert_false(other->can_write(&rwlock));
    other->read_unlock(&rwlock);
    assert_true(other->can_write(&rwlock));
}

static void assert_share_a_mutex(const struct plugin *one, const struct plugin *other,
                                 sync_mutex_t *mutex)
{
    one->lock_mutex(mutex);
    other->lock_mutex(mutex);
    one->unlock_mutex(mutex);
    assert_true(one->holds_mutex(mutex) && other->holds_mutex(mutex));
    other->unlock_mutex(mutex);
    assert_false(one->holds_mutex(mutex) || other->holds_mutex(mutex));

    other->lock_mutex(mutex);
    const pthread_t waiter = park(one->pass_mutex, mutex, other);
    other->unlock_mutex(mutex);
    join_thread(waiter);
}

static void assert_share_a_bias_and_a_barrier(const struct plugin *one, const struct plugin *other)
{
    sync_mutex_t mutex = SYNC_MUTEX_INIT;
    sync_barrier_t barrier = SYNC_BARRIER_INIT(2);

    assert_share_a_mutex(one, other, &mutex);
    while (one->has_membarrier() && !(mutex.impl_state & SYNC_IMPL_MUTEX_BIASED))
        one->pass_mutex(&mutex);
    assert_share_a_mutex(one, other, &mutex);

    const pthread_t waiter = park(other->cross_barrier, &barrier, one);
    assert_non_null(one->cross_barrier(&barrier));
    assert_null(join_thread(waiter));
}

static void assert_pair_acts_as_one(enum kind first_kind, enum kind second_kind, int scope)
{
    const struct module first = load_file(paths[first_kind], scope);
    const struct module second = load_file(paths[second_kind], scope);

    assert_ptr_not_equal(first.calls->slots, second.calls->slots);
    assert_act_as_one(first.calls, second.calls);
    assert_act_as_one(second.calls, first.calls);
#if HOST_HAS_COPY
    assert_act_as_one(get_plugin(), second.calls);
    assert_act_as_one(first.calls, get_plugin());
#endif
    assert_true(dlclose(first.handle) == 0 && dlclose(second.handle) == 0);
    assert_false(is_loaded(first_kind) || is_loaded(second_kind));
}

TEST(any_two_copies_share_objects)
{
    for (enum kind first = SHARED; first <= OTHER_STATIC; first++) {
        for (enum kind second = SHARED; second <= OTHER_STATIC; second++) {
            if (first == second)
                continue;
            assert_pair_acts_as_one(first, second, RTLD_LOCAL);
            assert_pair_acts_as_one(first, second, RTLD_GLOBAL);
        }
    }
}

TEST(a_mutex_is_one_mutex_to_both_copies_with_a_bias_or_without)
{
    const struct module first = load(STATIC), second = load(SHARED);

    assert_share_a_bias_and_a_barrier(first.calls, second.calls);
    assert_share_a_bias_and_a_barrier(second.calls, first.calls);
    assert_true(dlclose(first.handle) == 0 && dlclose(second.handle) == 0);
}

/* A secondary's slots are all zero, so an unlock that trusted them would wake nobody. */
TEST(without_membarrier_a_secondary_still_unlocks_through_the_primary)
{
    const struct module first = load(STATIC), second = load(OTHER_STATIC);

    second.calls->disable_membarrier();
    assert_int_equal(*second.calls->fences_inline, 0);
    assert_int_equal(*first.calls->fences_inline, !HOST_HAS_COPY);
    assert_act_as_one(second.calls, first.calls);
    assert_share_a_bias_and_a_barrier(first.calls, second.calls);
    assert_true(dlclose(first.handle) == 0 && dlclose(second.handle) == 0);
}

TEST(holds_and_sleepers_outlive_the_first_copy)
{
    static sync_microlock_t lock;
    static sync_rwlock_t rwlock;
    const struct module first = load(STATIC), second = load(OTHER_STATIC);

    first.calls->lock(&lock);
    first.calls->read_lock(&rwlock);
    const pthread_t waiter = park(second.calls->pass, &lock, first.calls);
    assert_int_equal(dlclose(first.handle), 0);

    const struct module third = load(SHARED);
    assert_false(third.calls->can_write(&rwlock));
    second.calls->read_unlock(&rwlock);
    third.calls->unlock(&lock);
    join_thread(waiter);
    assert_true(dlclose(second.handle) == 0 && dlclose(third.handle) == 0);
    assert_false(is_loaded(STATIC));
}

TEST(a_copy_of_another_version_is_named)
{
    const struct module ours = load(STATIC);
    const int errors = memfd_create("errors", 0), saved = dup(STDERR_FILENO);
    char said[1024] = "";

    dup2(errors, STDERR_FILENO);
    const struct module stranger = load(OTHER_VERSION);
    dup2(saved, STDERR_FILENO);
    assert_true(pread(errors, said, sizeof said - 1, 0) > 0);
    assert_true(strstr(said, paths[OTHER_VERSION]) && strstr(said, "cannot share locks"));
    assert_non_null(strstr(said, HOST_HAS_COPY ? "(version " : paths[STATIC]));
    assert_act_as_one(stranger.calls, stranger.calls);
    assert_true(dlclose(stranger.handle) == 0 && dlclose(ours.handle) == 0);
    close(errors);
    close(saved);
}

TEST(a_hundred_plugins_with_thread_locals_load_at_once)
{
    struct module modules[100];
    int files[COUNT_OF(modules)];
    const int original = open(paths[STATIC], O_RDONLY);

    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        char path[64];

        files[i] = memfd_create("plugin", 0);
        assert_true(sendfile(files[i], original, &(off_t){0}, INT32_MAX) > 0);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", files[i]);
        modules[i] = load_file(path, RTLD_LOCAL);
        *modules[i].calls->own_thread_locals() = 1;
        assert_act_as_one(modules[i].calls, modules[i / 2].calls);
    }
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        assert_true(dlclose(modules[i].handle) == 0 && close(files[i]) == 0);
    close(original);
}

static bool can_attach(const struct plugin *plugin)
{
    sync_safepoint_group_t group = {0};
    sync_safepoint_thread_t self = {0};

    if (!plugin->attach(&group, &self))
        return false;
    plugin->detach(&self);
    return true;
}

/* glibc has 1,024 thread keys. */
TEST(reloading_uses_nothing_up)
{
    for (int i = 0; i < RELOADS; i++) {
        const struct module module = load(i % 2 ? STATIC : SHARED);

        assert_true(can_attach(module.calls));
        assert_int_equal(dlclose(module.handle), 0);
    }
}

static void *attach_and_unload(void *unused)
{
    static sync_safepoint_group_t group;
    static sync_safepoint_thread_t self;
    const struct module module = load(STATIC);

    (void)unused;
    return module.calls->attach(&group, &self) && dlclose(module.handle) == 0 ? &self : NULL;
}

TEST(an_attached_thread_can_end_after_its_plugin_has_gone)
{
    assert_non_null(join_thread(start_thread(attach_and_unload, NULL)));
    assert_false(is_loaded(STATIC));
}

static const struct plugin *at_exit_plugin;
static sync_safepoint_group_t exit_group;
static sync_safepoint_thread_t exit_member;

/* exit() flushes streams after all destructors. A detach needs the key that the attach had. */
static ssize_t detach_and_attach(void *unused, const char *text, size_t size)
{
    (void)unused, (void)text, (void)size;
    at_exit_plugin->detach(&exit_member);
    _exit(can_attach(at_exit_plugin) ? 0 : 1);
}

TEST(safepoints_still_work_while_the_process_exits)
{
    const pid_t child = start_child();
    int status;

    if (child == 0) {
        at_exit_plugin = load(SHARED).calls;
        CHECK(at_exit_plugin->attach(&exit_group, &exit_member));
        (void)fputc('x',
                    fopencookie(NULL, "w", (cookie_io_functions_t){.write = detach_and_attach}));
        exit(2);
    }
    assert_true(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_two_copies_share_objects),
        cmocka_unit_test(a_mutex_is_one_mutex_to_both_copies_with_a_bias_or_without),
        cmocka_unit_test(holds_and_sleepers_outlive_the_first_copy),
        cmocka_unit_test(a_copy_of_another_version_is_named),
        cmocka_unit_test(a_hundred_plugins_with_thread_locals_load_at_once),
        cmocka_unit_test(reloading_uses_nothing_up),
        cmocka_unit_test(an_attached_thread_can_end_after_its_plugin_has_gone),
        cmocka_unit_test(safepoints_still_work_while_the_process_exits),
        cmocka_unit_test(without_membarrier_a_secondary_still_unlocks_through_the_primary),
    };

    CHECK(argc == 1 + KIND_COUNT);
    paths = argv + 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

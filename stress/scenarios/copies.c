/* Several copies of libsync: the program's own, and those of modules that link libsync.a. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stress/stress.h"

/* The program carries the module's file, so that it works wherever it is installed or moved. */
extern const char module_start[], module_end[];

struct module {
    char path[48];
    void *handle;
    const struct primitives *calls;
};

/* The loader takes each file for another module. */
static void create_file(struct module *module)
{
    const size_t size = (uintptr_t)module_end - (uintptr_t)module_start;
    const int file = memfd_create("module", 0);

    REQUIRE(file >= 0 && write(file, module_start, size) == (ssize_t)size,
            "cannot write a module: %s", strerror(errno));
    (void)snprintf(module->path, sizeof module->path, "/proc/self/fd/%d", file);
}

static void load(struct module *module)
{
    module->handle = dlopen(module->path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(module->handle, "cannot load a module: %s", dlerror());
    module->calls = dlsym(module->handle, "primitives");
    REQUIRE(module->calls, "a module lacks its table: %s", dlerror());
}

static void unload(struct module *module)
{
    REQUIRE(dlclose(module->handle) == 0, "cannot unload a module: %s", dlerror());
    REQUIRE(!dlopen(module->path, RTLD_NOW | RTLD_NOLOAD), "a module stayed loaded");
}

static struct module lasting[2], passing;
static struct lockable objects[PRIMITIVE_COUNT];
static struct guarded guarded[PRIMITIVE_COUNT];

static const struct primitives *any_copy(struct worker *worker)
{
    const uint32_t which = roll(worker, COUNT_OF(lasting) + 1);

    return which < COUNT_OF(lasting) ? lasting[which].calls : &primitives;
}

static void read_across_copies(struct worker *worker)
{
    any_copy(worker)->read_lock(&objects[WRITER]);

    const uint64_t visits = guarded[WRITER].visits;
    dawdle(worker);
    REQUIRE(!guarded[WRITER].occupied && guarded[WRITER].visits == visits,
            "a writer got in beside a reader");
    any_copy(worker)->read_unlock(&objects[WRITER]);
}

/* One copy takes the object, and any copy gives it up. */
static void copies_step(struct worker *worker)
{
    const enum primitive primitive = (enum primitive)roll(worker, PRIMITIVE_COUNT);

    any_copy(worker)->take(primitive, &objects[primitive]);
    bias_if_mutex(primitive, &objects[primitive]);
    if (relocks(primitive))
        any_copy(worker)->wait(primitive, &objects[primitive], soon(worker));
    visit(worker, &guarded[primitive]);
    any_copy(worker)->give(primitive, &objects[primitive], roll(worker, 16) == 0);
    read_across_copies(worker);
}

/* The hold, and the threads that wait for it, outlive the copy that took it. */
static void take_and_unload(struct worker *worker, const pthread_t *workers)
{
    const enum primitive primitive = (enum primitive)roll(worker, PRIMITIVE_COUNT);

    (void)workers;
    load(&passing);
    passing.calls->take(primitive, &objects[primitive]);
    unload(&passing);
    visit(worker, &guarded[primitive]);
    any_copy(worker)->give(primitive, &objects[primitive], false);
}

void stress_copies(const struct trial *trial)
{
    for (enum primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++)
        objects[primitive] = free_object(primitive);
    create_file(&passing);
    for (size_t i = 0; i < COUNT_OF(lasting); i++) {
        create_file(&lasting[i]);
        load(&lasting[i]);
    }

    const uint64_t made = run_workers(trial, NULL, copies_step, take_and_unload);
    require_visits(sum_visits(guarded, PRIMITIVE_COUNT), made);
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        unload(&lasting[i]);
}

/* Programs that cut themselves off from the world, or hold the loader's lock. */
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>

#include "faults.h"

NAMED void invert(void)
{
    nest(&first, &second);
    nest(&second, &first);
}

static void allow_no_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0});
}

static void invert_without_descriptors(void)
{
    allow_no_descriptors();
    run_thread("inverter", invert);
}

NAMED void idle(void)
{
    lock(&first);
    for (;;)
        pthread_cond_wait(&condvar, &first);
}

/* The agent cannot open /proc, so the command has to confirm the hang. */
static void hang_without_descriptors(void)
{
    allow_no_descriptors();
    run_thread("worker", idle);
}

/* Where the system allows no namespaces, this is a plain inversion. */
static void invert_in_namespaces(void)
{
    if (unshare(CLONE_NEWNET | CLONE_NEWIPC) != 0)
        (void)unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWIPC);
    run_thread("inverter", invert);
}

static int lock_in_callback(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    meet();
    lock(&first);
    unlock(&first);
    return 1;
}

static void visit_modules(void)
{
    dl_iterate_phdr(lock_in_callback, NULL);
}

/* An unwinder that wanted the loader's lock would wait here for ever. */
static void unwind_under_loaders_lock(void)
{
    lock(&first);

    const pthread_t visitor = spawn("visitor", visit_modules);
    meet();
    nest(&second, &third);
    unlock(&first);
    join_thread(visitor);
}

const struct fault isolation_faults[] = {
    {"invert-without-descriptors", "lock-order", invert_without_descriptors},
    {"hang-without-descriptors", "stuck-wait", hang_without_descriptors},
    {"invert-in-namespaces", "lock-order", invert_in_namespaces},
    {"unwind-under-loaders-lock", "clean", unwind_under_loaders_lock},
    {0},
};

/* Calls that come while the dynamic linker is at work, before any constructor, or during exit. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

static void (*in_constructor)(void);

void run_in_constructor(void)
{
    in_constructor();
    in_constructor = NULL;
}

static void load_plugin(void (*function)(void))
{
    in_constructor = function;
    CHECK(dlopen(PLUGIN_PATH, RTLD_NOW) && !in_constructor);
}

/* A library's constructor may start a worker, and wait until that is ready. */
static void a_thread_blocks_while_a_constructor_waits_for_it(void)
{
    load_plugin(check_blocks_until_released);
}

static int create_shared_objects(void)
{
    set_variant(SHARED_MUTEX | SHARED);
    create_objects();
    return try_mutex() || try_write();
}

static void create_in_other_thread(void)
{
    OK(in_other_thread(create_shared_objects));
}

static void a_thread_creates_objects_while_a_constructor_waits_for_it(void)
{
    load_plugin(create_in_other_thread);
}

static int pass_before_dlerror(void)
{
    CHECK(!dlsym(RTLD_DEFAULT, "no such symbol"));
    OK(pass());
    CHECK(dlerror());
    return 0;
}

static void a_wait_leaves_dlerror_alone(void)
{
    obstruct();

    struct task *waiter = start_blocked(pass_before_dlerror);
    release();
    OK(finish(waiter));
}

static void use_each_object(void)
{
    static const unsigned waits[] = {ON_MUTEX, ON_COND,      ON_READ,
                                     ON_WRITE, ON_SEMAPHORE, ON_BARRIER};

    for (size_t i = 0; i < 2 * COUNT_OF(waits); i++) {
        set_variant(waits[i / 2] | UNTIMED | (i % 2 ? SHARED | SHARED_MUTEX : STREAK));
        create_objects();
        check_blocks_until_released();
    }
}

static struct task *early_waiter;

/* It leaves a waiter asleep, for main() to wake. */
static void use_before_constructors(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[1], "early") != 0)
        return;
    use_each_object();
    set_variant(ON_MUTEX | UNTIMED | STREAK | RECURSIVE);
    create_objects();
    obstruct();
    early_waiter = start_blocked(pass);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(int, char **) = use_before_constructors;

static void objects_work_before_any_constructor(void)
{
    OK(execl("/proc/self/exe", "loader", "early", (char *)NULL));
}

static ssize_t use_after_destructors(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    (void)text;
    (void)size;
    use_each_object();
    _exit(0);
}

/* exit() flushes the streams last of all. */
static void objects_work_after_every_destructor(void)
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = use_after_destructors});

    CHECK(stream && fputc('x', stream) != EOF);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    const unsigned waits = ON_ANYTHING | FRESH | ROBUST | ALL_SHARING | UNTIMED | TIMED;

    if (early_waiter) {
        release();
        return finish(early_waiter);
    }
    ADD(a_thread_blocks_while_a_constructor_waits_for_it, waits);
    ADD(a_thread_creates_objects_while_a_constructor_waits_for_it, 0);
    ADD(a_wait_leaves_dlerror_alone, waits);
    ADD(objects_work_before_any_constructor, 0);
    ADD(objects_work_after_every_destructor, 0);
    return run_cases(argc, argv);
}

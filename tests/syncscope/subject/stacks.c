/* Stacks of unusual shapes. Each case holds plain_mutex, and makes a wait for it that times out. */
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>

#include "subject.h"

static NAMED void leaf(void)
{
    WAIT_AND_TIME_OUT(&plain_mutex);
    STAY_ON_STACK();
}

/* NOLINTBEGIN(misc-no-recursion) */
static NAMED void recurse(long depth)
{
    if (depth == 1) {
        leaf();
    } else if (depth % 3) {
        recurse(depth - 1);
        __asm__ volatile("# from one line");
    } else {
        recurse(depth - 1);
        __asm__ volatile("# or from another");
    }
    STAY_ON_STACK();
}

static NAMED void pong(long depth);

static NAMED void ping(long depth)
{
    depth ? pong(depth - 1) : leaf();
    STAY_ON_STACK();
}

static NAMED void pong(long depth)
{
    ping(depth);
    STAY_ON_STACK();
}
/* NOLINTEND(misc-no-recursion) */

static void recursion(const char *depth)
{
    pthread_mutex_lock(&plain_mutex);
    recurse(strtol(depth, NULL, 10));
}

static void mutual_recursion(const char *depth)
{
    pthread_mutex_lock(&plain_mutex);
    ping(strtol(depth, NULL, 10));
}

static void many_stacks(const char *count)
{
    pthread_mutex_lock(&plain_mutex);
    for (long depth = strtol(count, NULL, 10); depth > 0; depth--)
        ping(depth);
}

/* The two have frames of one size, so only a return address tells their stacks apart. */
static NAMED void twin_a(void)
{
    leaf();
    __asm__ volatile("# a");
}

static NAMED void twin_b(void)
{
    leaf();
    __asm__ volatile("# b");
}

static NAMED void with_alloca(size_t size)
{
    __asm__ volatile("" : : "r"(alloca(size)));
    leaf();
    STAY_ON_STACK();
}

static NAMED void in_handler(int number)
{
    (void)number;
    leaf();
    STAY_ON_STACK();
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
    leaf(); /* the tests look for this line */
}

static NAMED void shapes(const char *unused)
{
    (void)unused;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    pthread_mutex_lock(&plain_mutex);
    for (size_t i = 0; i < 300; i++) {
        (i % 3 ? twin_a : twin_b)();
        with_alloca(16 * (1 + i % 7));
        inlined_helper();
        (void)raise(SIGUSR1);
    }
}

void without_unwind_tables(void (*callee)(void));

static void incomplete(const char *unused)
{
    (void)unused;
    pthread_mutex_lock(&plain_mutex);
    without_unwind_tables(leaf);
    leaf();
}

/* Has a return address that points nowhere, as the first frame of a coroutine may. */
static NAMED void return_nowhere(const char *unused)
{
    volatile uintptr_t *slot = (uintptr_t *)__builtin_frame_address(0) + 1;
    const uintptr_t caller = *slot;

    (void)unused;
    pthread_mutex_lock(&plain_mutex);
    *slot = 0x1234;
    leaf();
    *slot = caller;
}

/* The second plugin is usually mapped at the address that the first one had. */
static void plugins(const char *folder)
{
    pthread_mutex_lock(&plain_mutex);
    if (chdir(folder) != 0)
        die(EXIT_FAILURE, "no such folder");
    for (int i = 0; i < 4; i++) {
        void *plugin = dlopen(i % 2 ? "./plugin_b.so" : "./plugin_a.so", RTLD_NOW);

        if (!plugin)
            die(EXIT_FAILURE, "%s", dlerror());
        ((void (*)(void (*)(void)))dlsym(plugin, "enter"))(leaf);
        dlclose(plugin);
    }
}

const struct subject_case stack_cases[] = {
    {"recursion", recursion},     {"mutual-recursion", mutual_recursion},
    {"many-stacks", many_stacks}, {"shapes", shapes},
    {"incomplete", incomplete},   {"dead-end", return_nowhere},
    {"plugins", plugins},         {0},
};

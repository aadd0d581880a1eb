#include "pthread/glibc.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include <sync/impl/atomic.h>

#include "platform/platform.h"
#include "pthread/export.h"

#define GLIBC_NAME(name) #name,
static const char *const glibc_names[] = {SYNC_GLIBC_FUNCTIONS(GLIBC_NAME)};

static uintptr_t glibc_addresses[SYNC_GLIBC_COUNT]; /* atomic */

/*
 * Before glibc 2.36, dlsym(RTLD_NEXT) finds the oldest version, which for these is another condvar.
 */
static bool has_old_version(const char *name)
{
    return strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0 && !strstr(name, "clock");
}

static uintptr_t look_up(const char *name)
{
    const int saved_errno = errno;
    const void *address =
        has_old_version(name) ? dlvsym(RTLD_NEXT, name, GLIBC_CONDVAR) : dlsym(RTLD_NEXT, name);

    errno = saved_errno;
    return (uintptr_t)address;
}

uintptr_t sync_glibc_function(enum sync_glibc_function function)
{
    uintptr_t address = SYNC_IMPL_LOAD(&glibc_addresses[function], RELAXED);

    if (!address)
        address = look_up(glibc_names[function]);
    if (!address)
        sync_platform_die(glibc_names[function], NULL, -1,
                          "libc must come after libsync-pthread.so in the search order");
    return address;
}

/*
 * A lookup takes the loader's lock, which a thread can hold while it waits for another, and clears
 * dlerror(). So after the start of the program there must be none.
 */
__attribute__((constructor(101))) static void look_up_glibc(void)
{
    for (size_t function = 0; function < SYNC_GLIBC_COUNT; function++)
        SYNC_IMPL_STORE(&glibc_addresses[function], look_up(glibc_names[function]), RELAXED);
}

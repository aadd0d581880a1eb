#include "pthread/glibc.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "platform/platform.h"
#include "pthread/export.h"

/*
 * Before glibc 2.36, dlsym(RTLD_NEXT) finds the oldest version, which for these is another condvar.
 */
static bool has_old_version(const char *name)
{
    return strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0 && !strstr(name, "clock");
}

uintptr_t sync_glibc_find(uintptr_t *found, const char *name)
{
    const int saved_errno = errno;
    const uintptr_t address =
        (uintptr_t)(has_old_version(name) ? dlvsym(RTLD_NEXT, name, GLIBC_CONDVAR)
                                          : dlsym(RTLD_NEXT, name));

    if (!address)
        sync_platform_die(name, NULL, -1,
                          "libc must come after libsync-pthread.so in the search order");
    SYNC_IMPL_STORE(found, address, RELAXED);
    errno = saved_errno;
    return address;
}

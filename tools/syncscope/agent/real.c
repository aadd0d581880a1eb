#include "agent/real.h"

#include <gnu/libc-version.h>

#include "agent/bypass.h"

any_function_t *_Atomic real_functions[REAL_COUNT];

#define X(name) #name,
static const char *const names[REAL_COUNT] = {REAL_FUNCTIONS(X) OLD_FUNCTIONS(X)};
#undef X

/* The symbol version to ask for. It is given only where an older version behaves differently. */
static const char *const current_versions[REAL_COUNT] = {
#define X(name) [REAL_##name] = "GLIBC_2.3.2",
    OLD_FUNCTIONS(X)
#undef X
        [REAL_posix_spawn] = "GLIBC_2.15",
    [REAL_timer_create] = "GLIBC_2.34",
    [REAL_timer_delete] = "GLIBC_2.34",
    [REAL_sched_getaffinity] = "GLIBC_2.3.4",
    [REAL_sched_setaffinity] = "GLIBC_2.3.4",
    [REAL_pthread_getaffinity_np] = "GLIBC_2.3.4",
    [REAL_pthread_setaffinity_np] = "GLIBC_2.3.4",
    [REAL_pthread_kill] = "GLIBC_2.34",
    [REAL_posix_spawnp] = "GLIBC_2.15",
};

static bool share_module(const void *one, const void *other)
{
    struct dl_find_object first;
    struct dl_find_object second;

    return _dl_find_object((void *)one, &first) == 0 &&
           _dl_find_object((void *)other, &second) == 0 &&
           first.dlfo_link_map == second.dlfo_link_map;
}

static void *find(enum real_function which)
{
    const bool is_old = which >= REAL_old_pthread_cond_wait;
    void *next = bypass_find(names[which], is_old);

    if (next)
        return next;
    next = dlsym(RTLD_NEXT, names[which]);
#ifdef OLDEST_VERSION
    if (is_old)
        return dlvsym(RTLD_NEXT, names[which], OLDEST_VERSION);
    /*
     * Before glibc 2.36, dlsym(RTLD_NEXT) returns the oldest version. But dlvsym would skip a
     * sanitizer's unversioned definition, so it is used only if the next definition is libc's.
     */
    if (current_versions[which] && share_module(next, gnu_get_libc_version()))
        return dlvsym(RTLD_NEXT, names[which], current_versions[which]);
#else
    (void)current_versions;
#endif
    return next;
}

any_function_t *real_look_up(enum real_function which)
{
    const int saved_errno = errno;
    any_function_t *function = (any_function_t *)(uintptr_t)find(which);

    atomic_store_explicit(&real_functions[which], function, memory_order_relaxed);
    errno = saved_errno;
    return function;
}

void real_look_up_all(void)
{
    for (enum real_function which = 0; which < REAL_COUNT; which++)
        (void)real_function(which);
}

bool real_share_module(enum real_function one, enum real_function other)
{
    return share_module((void *)(uintptr_t)real_function(one),
                        (void *)(uintptr_t)real_function(other));
}

bool real_is_libcs(enum real_function which)
{
    return share_module((void *)(uintptr_t)real_function(which), gnu_get_libc_version());
}

/*
 * glibc's own functions, for the objects that stay glibc's: those that are process-shared, robust
 * or have a priority protocol, which need the kernel's help or a layout that other processes know.
 */
#ifndef SYNC_PTHREAD_GLIBC_H
#define SYNC_PTHREAD_GLIBC_H

#include <stdint.h>

#include <sync/impl/atomic.h>

/* Finds the default version of the function in libc, and keeps it in *found. */
uintptr_t sync_glibc_find(uintptr_t *found, const char *name);

/*
 * For example, GLIBC(pthread_mutex_lock)(mutex). The function is looked up at its first use, since
 * that can come before any constructor, and most programs need none.
 */
#define GLIBC(name)                                                                \
    __extension__({                                                                \
        static uintptr_t found;                                                    \
        const uintptr_t address = SYNC_IMPL_LOAD(&found, RELAXED);                 \
        (__typeof__(&(name)))(address ? address : sync_glibc_find(&found, #name)); \
    })

#endif

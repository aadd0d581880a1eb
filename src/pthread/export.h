/*
 * Exports a function under glibc's name and symbol versions. Unversioned symbols would serve most
 * programs, but dlvsym() passes over them. A tool that wraps these functions would then pair our
 * mutex with glibc's condvar.
 */
#ifndef SYNC_PTHREAD_EXPORT_H
#define SYNC_PTHREAD_EXPORT_H

#include "pthread/calls.h"

/* The oldest version on this architecture, and that of the present condvar. */
#if defined(__x86_64__)
#define GLIBC_FIRST "GLIBC_2.2.5"
#define GLIBC_CONDVAR "GLIBC_2.3.2"
#define HAS_OLD_CONDVAR 1
#elif defined(__aarch64__)
#define GLIBC_FIRST "GLIBC_2.17"
#define GLIBC_CONDVAR "GLIBC_2.17"
#define HAS_OLD_CONDVAR 0
#else
#error "the symbol versions of glibc on this architecture are not known"
#endif

#define GLIBC_C11 "GLIBC_2.28"
#define GLIBC_CLOCK_CALLS "GLIBC_2.30"

/* sync-stress calls the private names, so that a sanitizer does not take over the calls. */
#ifdef SYNC_PTHREAD_NO_EXPORTS
#define EXPORT_AS(function, symbol) _Static_assert(sizeof &(function), symbol)
#else
#define EXPORT_AS(function, symbol) __asm__(".symver " #function ", " symbol)
#endif

/* A function that has only ever had one version. */
#define EXPORT(function, name, version) EXPORT_AS(function, #name "@@" version)

/* A version that only old programs use. */
#define EXPORT_OLD(function, name, version) EXPORT_AS(function, #name "@" version)

/* A function that got a second version when libpthread was merged into libc. */
#define EXPORT_MERGED(function, name, first) \
    EXPORT_OLD(function, name, first);       \
    EXPORT(function, name, "GLIBC_2.34")

#endif

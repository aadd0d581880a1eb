/* Per-thread variables. Like the atomics layer, the model check replaces these. */
#ifndef SYNC_IMPL_THREAD_LOCAL_H
#define SYNC_IMPL_THREAD_LOCAL_H

#include <stdint.h> /* for __GLIBC__ */

#ifndef SYNC_IMPL_THREAD_LOCAL

/* In a library opened with dlopen, glibc would otherwise allocate them on first use. */
#ifdef __GLIBC__
#define SYNC_IMPL_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define SYNC_IMPL_THREAD_LOCAL __thread
#endif

/* Every use goes through this. */
#define SYNC_IMPL_MINE(variable) (variable)

#endif

#endif

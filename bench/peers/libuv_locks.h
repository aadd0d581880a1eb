#ifndef BENCH_PEERS_LIBUV_LOCKS_H
#define BENCH_PEERS_LIBUV_LOCKS_H

#include <stdbool.h>

/* Whether libuv has really called the functions that replace its locks. */
bool libuv_uses_libsync(void);

#endif

/*
 * What sync-bench asks of a contestant. Each is a module of its own, loaded into a fresh process
 * for each measurement, with the timed loops inside it so that its fast paths are inlined.
 * peers/parking_lot/src/lib.rs repeats these layouts.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BENCH_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define BENCH_EXPORT __attribute__((visibility("default")))
#endif

/* A unit of work is one dependent multiply and add. */
#define WORK_MULTIPLIER UINT64_C(6364136223846793005)
#define WORK_INCREMENT UINT64_C(1442695040888963407)

struct job {
    void *object;        /* the lock, the first of the objects, or the byte to wait on */
    uint64_t *guarded;   /* what the work inside the lock advances */
    const uint32_t *end; /* becomes nonzero when the time is up */
    uint64_t limit;      /* on operations */
    uint64_t inside;     /* units of work */
    uint64_t outside;
    uint64_t writes;     /* in a hundred operations */
    uint64_t index;      /* of the thread */
    uint64_t state;      /* the thread's own work, and its random numbers */
    uint64_t operations; /* result */
    int64_t longest;     /* result, in nanoseconds */
};

enum {
    SCATTER_BITS = 24
};

/* An object for the scattered cell: a lock, then a 32-bit counter, in a multiple of 8 bytes. */
#define COUNTER_OFFSET(lock_size) (((lock_size) + 3) / 4 * 4)
#define OBJECT_SIZE(lock_size) ((COUNTER_OFFSET(lock_size) + 4 + 7) / 8 * 8)

/* A module exports one of these as `bench_lock`. Zeroed memory is a free lock of every peer. */
struct lock_peer {
    size_t size;
    void (*lock)(void *lock);
    void (*unlock)(void *lock);
    void (*repeat)(struct job *job);       /* lock, work, unlock, work */
    void (*repeat_timed)(struct job *job); /* the same, timing each wait */
    void (*scatter)(struct job *job);      /* count in a random one of 2^SCATTER_BITS objects */
};

/* A module exports one of these as `bench_wait`. */
struct wait_peer {
    void (*notify)(struct job *job); /* store and notify, with nobody waiting */
    void (*serve)(struct job *job);  /* ping-pong: counts round trips */
    void (*answer)(struct job *job); /* ping-pong: the other side */
};

/* Defines a loop that a cell asks for by name. It keeps its own objects, and checks its results. */
#define BENCH_LOOP(name) BENCH_EXPORT void bench_##name(struct job *job)

/* For peers/select_loops.h. Events 0 and 1 are the two threads' own. */
enum {
    EVENT_END = 2,
    EVENT_COUNT,
};

#endif

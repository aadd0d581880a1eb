/*
 * Memory from mmap, for code that runs inside another program's malloc or signal handler.
 * No call blocks, so a thread that is suspended or lost to fork in one holds up no other.
 */
#ifndef SYNCSCOPE_BASE_ARENA_H
#define SYNCSCOPE_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and aligned to a cache line. NULL if the system or the limit refuses. */
void *arena_allocate(size_t size);

/* `size` is the one that was asked for. NULL is ignored. */
void arena_free(void *block, size_t size);

/* The most that may be mapped at once. There is no limit at first. */
void arena_set_limit(size_t bytes);
size_t arena_mapped(void);

/*
 * For the calling thread: a report must get out even when the memory for recording has run out.
 * Returns the former setting.
 */
bool arena_ignore_limit(bool ignore);

/* In a child of fork, whose other threads may have been in arena_allocate(). */
void arena_after_fork(void);

#endif

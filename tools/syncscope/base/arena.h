/*
 * An allocator over mmap, for code that may run inside another program's malloc or signal handler.
 * No call blocks, so a thread that is suspended in one, or is lost in a fork, holds up no other.
 */
#ifndef SYNCSCOPE_BASE_ARENA_H
#define SYNCSCOPE_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/*
 * The block is zeroed and aligned to a cache line. Returns NULL if mmap fails or the limit is
 * reached.
 */
void *arena_allocate(size_t size);

/* `size` must be the size that was allocated. A NULL block is ignored. */
void arena_free(void *block, size_t size);

/* Limits the bytes that may be mapped at once. At first there is no limit. */
void arena_set_limit(size_t bytes);
size_t arena_mapped(void);

/*
 * Exempts the calling thread from the limit, or ends that, and returns the previous setting. A
 * report must be sent even when the memory for recording has run out.
 */
bool arena_ignore_limit(bool ignore);

/* Call in a child of fork, since another thread of the parent may have been in arena_allocate(). */
void arena_after_fork(void);

#endif

/*
 * The arena. Small blocks come in power-of-two sizes. They are cut from large mapped chunks, and
 * when freed they go on a free list for their size. Chunks that are in use are never unmapped.
 */
#include "base/arena.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <sync/microlock.h>

#include "base/sanitizers.h"

enum {
    SMALLEST_BLOCK = 64,
    BIN_COUNT = 10,
    LARGEST_BLOCK = SMALLEST_BLOCK << (BIN_COUNT - 1), /* larger ones get a mapping each */
    CHUNK_SIZE = 256 << 10,
};

struct chunk {
    _Alignas(SMALLEST_BLOCK) _Atomic size_t used;
};

struct free_block {
    struct free_block *next;
};

/*
 * A free list. Any thread may push without a lock. Popping takes a trylock, so there is one popper
 * at a time and no ABA problem. A thread that does not get the lock cuts a new block instead.
 */
static struct bin {
    struct free_block *_Atomic top;
    sync_microlock_t popping;
} bins[BIN_COUNT];

static struct chunk *_Atomic current;
static _Atomic size_t mapped;
static _Atomic size_t limit = SIZE_MAX;

static __thread __attribute__((tls_model("initial-exec"))) bool ignores_limit;

static void *map(size_t size)
{
    const size_t before = atomic_fetch_add_explicit(&mapped, size, memory_order_relaxed);
    void *pages = MAP_FAILED;

    if (ignores_limit || before + size <= atomic_load_explicit(&limit, memory_order_relaxed))
        pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED)
        return pages;
    atomic_fetch_sub_explicit(&mapped, size, memory_order_relaxed);
    return NULL;
}

static void unmap(void *pages, size_t size)
{
    ASAN_ALLOW(pages, size);
    (void)munmap(pages, size);
    atomic_fetch_sub_explicit(&mapped, size, memory_order_relaxed);
}

static void *carve(size_t size)
{
    /* Both acquires pair with the release that installs a chunk, below. */
    struct chunk *chunk = atomic_load_explicit(&current, memory_order_acquire);

    for (;;) {
        /* The load keeps the count of a full chunk from growing until it wraps. */
        if (chunk && atomic_load_explicit(&chunk->used, memory_order_relaxed) < CHUNK_SIZE) {
            const size_t at = atomic_fetch_add_explicit(&chunk->used, size, memory_order_relaxed);

            if (at + size <= CHUNK_SIZE)
                return (char *)chunk + at;
        }

        struct chunk *fresh = map(CHUNK_SIZE);
        if (!fresh)
            return NULL;
        atomic_init(&fresh->used, sizeof *fresh);
        ASAN_FORBID(fresh + 1, CHUNK_SIZE - sizeof *fresh);
        if (atomic_compare_exchange_strong_explicit(&current, &chunk, fresh, memory_order_acq_rel,
                                                    memory_order_acquire))
            chunk = fresh;
        else
            unmap(fresh, CHUNK_SIZE);
    }
}

static void *pop(struct bin *bin)
{
    if (!atomic_load_explicit(&bin->top, memory_order_relaxed) ||
        !sync_microlock_trylock(&bin->popping))
        return NULL;

    /* These pair with the release in arena_free(). */
    struct free_block *top = atomic_load_explicit(&bin->top, memory_order_acquire);
    while (top && !atomic_compare_exchange_weak_explicit(
                      &bin->top, &top, top->next, memory_order_acquire, memory_order_acquire)) {
    }
    sync_microlock_unlock(&bin->popping);
    return top;
}

static unsigned bin_of(size_t size)
{
    unsigned bin = 0;

    while ((size_t)SMALLEST_BLOCK << bin < size)
        bin += 1;
    return bin;
}

void *arena_allocate(size_t size)
{
    if (size > LARGEST_BLOCK)
        return map(size);

    const unsigned bin = bin_of(size);
    void *free_block = pop(&bins[bin]);
    void *block = free_block ? free_block : carve((size_t)SMALLEST_BLOCK << bin);

    if (block)
        ASAN_ALLOW(block, size);
    if (free_block)
        memset(free_block, 0, size);
    return block;
}

void arena_free(void *block, size_t size)
{
    if (!block)
        return;
    if (size > LARGEST_BLOCK) {
        unmap(block, size);
        return;
    }

    struct bin *bin = &bins[bin_of(size)];
    struct free_block *free_block = block;

    ASAN_FORBID(block, size);
    ASAN_ALLOW(free_block, sizeof *free_block);
    free_block->next = atomic_load_explicit(&bin->top, memory_order_relaxed);
    /* Pairs with the acquires in pop(). */
    while (!atomic_compare_exchange_weak_explicit(&bin->top, &free_block->next, free_block,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

void arena_after_fork(void)
{
    for (size_t bin = 0; bin < sizeof bins / sizeof *bins; bin++)
        bins[bin].popping = (sync_microlock_t){0};
}

void arena_set_limit(size_t bytes)
{
    atomic_store_explicit(&limit, bytes, memory_order_relaxed);
}

bool arena_ignore_limit(bool ignore)
{
    const bool ignored = ignores_limit;

    ignores_limit = ignore;
    return ignored;
}

size_t arena_mapped(void)
{
    return atomic_load_explicit(&mapped, memory_order_relaxed);
}

/* The lock inside a real allocator, where a call to malloc would recurse or deadlock. */
#include <jemalloc/jemalloc.h>
#include <stdlib.h>
#include <sys/types.h>

#include "stress/stress.h"

static struct room room;
static const struct lock_type *type;
static extent_hooks_t *stock;
static extent_hooks_t hooks;

/* NULL while an arena is being made, which calls the hooks too. */
static _Thread_local struct worker *current;

static void enter(void)
{
    type->lock(&room.lock);
    if (current)
        visit(current, &room.guarded);
}

static void *map_extent(extent_hooks_t *own, void *address, size_t size, size_t alignment,
                        bool *zero, bool *commit, unsigned arena)
{
    (void)own;
    enter();
    void *extent = stock->alloc(stock, address, size, alignment, zero, commit, arena);
    type->unlock(&room.lock);
    return extent;
}

static bool unmap_extent(extent_hooks_t *own, void *address, size_t size, bool committed,
                         unsigned arena)
{
    (void)own;
    enter();
    const bool refused = stock->dalloc(stock, address, size, committed, arena);
    type->unlock(&room.lock);
    return refused;
}

static void control(const char *name, void *old, size_t old_size, void *new, size_t new_size)
{
    REQUIRE(mallctl(name, old, old ? &old_size : NULL, new, new_size) == 0, "mallctl %s failed",
            name);
}

/* An arena a thread, no cache and no decay: every large block then passes through the hooks. */
static void jemalloc_step(struct worker *worker)
{
    const unsigned *arenas = worker->shared;
    const int flags = MALLOCX_ARENA(arenas[worker->index]) | MALLOCX_TCACHE_NONE;
    const size_t size = (size_t)(5 + roll(worker, 60)) * 4096;
    const uint64_t before = worker->count;

    current = worker;
    void *block = mallocx(size, flags);
    REQUIRE(block, "jemalloc is out of memory");
    dallocx(block, flags);
    current = NULL;
    REQUIRE(worker->count > before, "jemalloc did not call the extent hooks");
}

void stress_jemalloc(const struct trial *trial)
{
    unsigned *arenas = allocate((size_t)trial->threads, sizeof *arenas);
    extent_hooks_t *wrapped = &hooks;
    ssize_t no_decay = 0;

    type = trial->type;
    control("arena.0.extent_hooks", (void *)&stock, sizeof(void *), NULL, 0);
    control("arenas.dirty_decay_ms", NULL, 0, &no_decay, sizeof no_decay);
    control("arenas.muzzy_decay_ms", NULL, 0, &no_decay, sizeof no_decay);
    hooks = *stock;
    hooks.alloc = map_extent;
    hooks.dalloc = unmap_extent;
    for (int i = 0; i < trial->threads; i++)
        control("arenas.create", &arenas[i], sizeof *arenas, (void *)&wrapped, sizeof(void *));

    const uint64_t made = run_workers(trial, arenas, jemalloc_step, NULL);
    require_visits(room.guarded.visits, made);
    free(arenas);
}

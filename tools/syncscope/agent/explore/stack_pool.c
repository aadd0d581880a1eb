#include "agent/explore/stack_pool.h"

#include "agent/explore/control_block.h"
#include "agent/modules.h"
#include "agent/real.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102 /* since Linux 6.13 */
#endif

enum {
    /* glibc makes the first stacks. If it reuses one of them, its cache will do better than we. */
    STACKS_FROM_LIBC = 8,
    STACKS_PER_BATCH = 32,
    MAX_BATCHES = 8, /* it bounds the memory that threads keep after they have ended */
};

static struct batch {
    char *start;
    size_t stack_size, guard_size;
    uint32_t used;
} batches[MAX_BATCHES];

/* Only a controlled thread adds a batch, but any thread may look a stack up. */
static _Atomic uint32_t batch_count;

static pthread_t first_handles[STACKS_FROM_LIBC];
static uint32_t first_count;
static bool is_closed;

typedef __typeof__(pthread_getattr_np) getattr_t;

/* The constructor looks it up before any thread can be stopped with the loader's lock held. */
static getattr_t *real_getattr(void)
{
    static getattr_t *_Atomic known;
    getattr_t *real = atomic_load_explicit(&known, memory_order_relaxed);

    if (!real) {
        real = (getattr_t *)(uintptr_t)dlsym(RTLD_NEXT, "pthread_getattr_np");
        atomic_store_explicit(&known, real, memory_order_relaxed);
    }
    return real;
}

/* Its priority puts it before the agent's own constructor, and so before the fork of each run. */
__attribute__((constructor(101))) static void look_up_getattr(void)
{
    (void)real_getattr();
}

static size_t slot_size(const struct batch *batch)
{
    return batch->guard_size + batch->stack_size;
}

static void note_stack_from_libc(pthread_t handle)
{
    if (first_count == STACKS_FROM_LIBC)
        return;
    for (uint32_t i = 0; i < first_count; i++)
        is_closed |= first_handles[i] == handle;
    first_handles[first_count++] = handle;
}

static bool module_needs_executable_stack(const struct loaded_module *module)
{
    for (size_t i = 0; module && i < module->segment_count; i++) {
        if (module->segments[i].p_type == PT_GNU_STACK && (module->segments[i].p_flags & PF_X))
            return true;
    }
    return false;
}

/* glibc makes only its own stacks executable, and a sanitizer changes the size of only those. */
static bool must_leave_stacks_to_libc(void)
{
    struct guard guard;
    bool must = run_is_of_version_1() || !real_is_libcs(REAL_pthread_create);

    if (must || !guard_enter(&guard))
        return true;
    for (const struct link_map *map = _r_debug.r_map; map && !must; map = map->l_next)
        must = module_needs_executable_stack(module_at((uintptr_t)map->l_ld));
    guard_leave(&guard);
    return must;
}

/* Returns a batch of those sizes that has room, or NULL. */
static struct batch *open_batch(size_t stack_size, size_t guard_size)
{
    const uint32_t count = atomic_load_explicit(&batch_count, memory_order_relaxed);
    struct batch *last = count ? &batches[count - 1] : NULL;
    struct batch fresh = {.stack_size = stack_size, .guard_size = guard_size};
    size_t size;

    if (last && (last->stack_size != stack_size || last->guard_size != guard_size))
        return NULL;
    if (last && last->used < STACKS_PER_BATCH)
        return last;
    if (count == MAX_BATCHES || (stack_size | guard_size) % (size_t)getpagesize() != 0 ||
        __builtin_mul_overflow(slot_size(&fresh), STACKS_PER_BATCH, &size) ||
        (count == 0 && must_leave_stacks_to_libc()))
        return NULL;
    fresh.start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (fresh.start == MAP_FAILED)
        return NULL;
    (void)madvise(fresh.start, size, MADV_NOHUGEPAGE);
    batches[count] = fresh;
    /* Pairs with the acquire in pthread_getattr_np(). */
    atomic_store_explicit(&batch_count, count + 1, memory_order_release);
    return &batches[count];
}

/* Gives the attributes a stack of the size that they ask for. Returns false if there is none. */
static bool set_stack(pthread_attr_t *attributes)
{
    size_t stack_size, guard_size;

    if (pthread_attr_getstacksize(attributes, &stack_size) != 0 ||
        pthread_attr_getguardsize(attributes, &guard_size) != 0)
        return false;

    struct batch *batch = open_batch(stack_size, guard_size);
    if (!batch)
        return false;

    /* Unlike mprotect(), a guard region does not split the mapping. */
    char *guard = batch->start + batch->used++ * slot_size(batch);
    return (madvise(guard, guard_size, MADV_GUARD_INSTALL) == 0 ||
            mprotect(guard, guard_size, PROT_NONE) == 0) &&
           pthread_attr_setstack(attributes, guard + guard_size, stack_size) == 0;
}

int stack_pool_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *),
                      void *argument)
{
    pthread_attr_t pooled;

    if (attributes || is_closed || first_count < STACKS_FROM_LIBC ||
        pthread_getattr_default_np(&pooled) != 0) {
        const int error = REAL(pthread_create)(handle, attributes, routine, argument);

        if (!error && !attributes)
            note_stack_from_libc(*handle);
        return error;
    }

    const int saved_errno = errno;
    is_closed = !set_stack(&pooled);
    errno = saved_errno;

    const int error = REAL(pthread_create)(handle, is_closed ? NULL : &pooled, routine, argument);
    (void)pthread_attr_destroy(&pooled);
    return error;
}

/* glibc reports no guard for a stack that it was given. Its descriptor is inside that stack. */
WRAPPER int pthread_getattr_np(pthread_t th, pthread_attr_t *attr)
{
    const int error = real_getattr()(th, attr);
    /* Pairs with the release in open_batch(). */
    const uint32_t count = atomic_load_explicit(&batch_count, memory_order_acquire);

    for (uint32_t i = 0; !error && i < count; i++) {
        if (th - (uintptr_t)batches[i].start < STACKS_PER_BATCH * slot_size(&batches[i]))
            return pthread_attr_setguardsize(attr, batches[i].guard_size);
    }
    return error;
}

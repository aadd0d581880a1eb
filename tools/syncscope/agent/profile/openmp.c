/*
 * Wrappers for the critical sections and locks of OpenMP, in GNU's runtime and in LLVM's. Those
 * spin, and make their system calls themselves, so no other wrapper sees their waits.
 */
#include "agent/foreign_symbols.h"
#include "agent/intern.h"
#include "agent/wrap/wait.h"

#define OPENMP_MODE LOCK_MODE(KIND_OPENMP_LOCK)

/* A critical section cannot be tried, so the agent counts the threads that hold or want each. */
struct section {
    struct interned interned;
    _Alignas(64) _Atomic uint32_t entrants;
};

/* Returns the count before the change. */
static uint32_t count_entrant(const void *name, int change)
{
    static struct intern_set sections;
    struct section *section = intern_find(&sections, &name, sizeof name);
    struct guard guard;

    if (!section && guard_enter(&guard)) {
        section = intern_add(&sections, &(struct section){0}, sizeof *section, &name, sizeof name);
        guard_leave(&guard);
    }
    return section ? atomic_fetch_add_explicit(&section->entrants, (uint32_t)change,
                                               memory_order_relaxed)
                   : 0;
}

/* Every lock function here takes at most four words. */
typedef void lock_call_t(void *first, void *second, uintptr_t third, uintptr_t fourth);

struct arguments {
    void *first, *second;
    uintptr_t third, fourth;
};

static void call(foreign_call_t *function, struct arguments with)
{
    ((lock_call_t *)(any_function_t *)function)(with.first, with.second, with.third, with.fourth);
}

SLOW_PATH void wait_in(foreign_call_t *function, const void *lock, struct arguments with)
{
    const struct wait wait = {.object = {.address = lock, .kind = KIND_OPENMP_LOCK}};

    wait_begins(&wait);
    call(function, with);
    (void)wait_ends(&wait, 0);
}

WRAPPER_INLINE void enter(foreign_call_t *function, const void *name, struct arguments with)
{
    event_lock_begins(name);
    if (count_entrant(name, 1) == 0)
        call(function, with);
    else
        wait_in(function, name, with);
    (void)event_lock_ends(name, OPENMP_MODE, 0);
}

WRAPPER_INLINE void leave(const void *name)
{
    report_release(name, KIND_OPENMP_LOCK);
    (void)count_entrant(name, -1);
}

/* A section that has no variable of its own is known by the runtime's function that enters it. */
#define WRAP_UNNAMED_SECTION(prefix)                                         \
    DEFINE_FOREIGN(wrap_##prefix##_start, #prefix "_start")                  \
    {                                                                        \
        foreign_call_t *start = FOREIGN(#prefix "_start");                   \
                                                                             \
        enter(start, (const void *)(uintptr_t)start, (struct arguments){0}); \
        return 0;                                                            \
    }                                                                        \
                                                                             \
    DEFINE_FOREIGN(wrap_##prefix##_end, #prefix "_end")                      \
    {                                                                        \
        leave((const void *)(uintptr_t)FOREIGN(#prefix "_start"));           \
        return FOREIGN(#prefix "_end")(NULL, NULL, 0);                       \
    }

WRAP_UNNAMED_SECTION(GOMP_critical)
WRAP_UNNAMED_SECTION(GOMP_atomic)

DEFINE_FOREIGN(wrap_named_start, "GOMP_critical_name_start")
{
    enter(FOREIGN("GOMP_critical_name_start"), first, (struct arguments){.first = first});
    return 0;
}

DEFINE_FOREIGN(wrap_named_end, "GOMP_critical_name_end")
{
    leave(first);
    return FOREIGN("GOMP_critical_name_end")(first, NULL, 0);
}

#define WRAP_LLVM_SECTION(function, symbol)                                                       \
    WRAPPER void function(void *place, void *thread, void *name, uintptr_t hint) __asm__(symbol); \
    void function(void *place, void *thread, void *name, uintptr_t hint)                          \
    {                                                                                             \
        enter(FOREIGN(symbol), name, (struct arguments){place, thread, (uintptr_t)name, hint});   \
    }

WRAP_LLVM_SECTION(wrap_llvm_start, "__kmpc_critical")
WRAP_LLVM_SECTION(wrap_llvm_start_with_hint, "__kmpc_critical_with_hint")

DEFINE_FOREIGN(wrap_llvm_end, "__kmpc_end_critical")
{
    leave((const void *)third);
    return FOREIGN("__kmpc_end_critical")(first, second, third);
}

/* The runtime tells the depth of a hold only to a call that deepens it. */
static bool is_held_twice(foreign_call_t *test, foreign_call_t *unset, void *nest_lock)
{
    const int depth = (int)test(nest_lock, NULL, 0);

    if (depth != 0)
        (void)unset(nest_lock, NULL, 0);
    return depth > 2;
}

/* A test gives the depth of the hold, or 0. `suffix` is Fortran's underscore, or nothing. */
#define WRAP_LOCK(type, suffix, nests)                                                             \
    DEFINE_FOREIGN(wrap_set_##type##suffix, "omp_set_" #type #suffix)                              \
    {                                                                                              \
        event_lock_begins(first);                                                                  \
                                                                                                   \
        const int depth = (int)FOREIGN("omp_test_" #type #suffix)(first, NULL, 0);                 \
        if (depth == 0)                                                                            \
            wait_in(FOREIGN("omp_set_" #type #suffix), first, (struct arguments){.first = first}); \
        return depth > 1 ? 0 : (uintptr_t)event_lock_ends(first, OPENMP_MODE, 0);                  \
    }                                                                                              \
                                                                                                   \
    DEFINE_FOREIGN(wrap_unset_##type##suffix, "omp_unset_" #type #suffix)                          \
    {                                                                                              \
        foreign_call_t *unset = FOREIGN("omp_unset_" #type #suffix);                               \
                                                                                                   \
        if (event_release_filter(first, KIND_OPENMP_LOCK) != RELEASES_NONE &&                      \
            !((nests) && is_held_twice(FOREIGN("omp_test_" #type #suffix), unset, first)))         \
            report_release(first, KIND_OPENMP_LOCK);                                               \
        return unset(first, NULL, 0);                                                              \
    }

WRAP_LOCK(lock, , false)
WRAP_LOCK(lock, _, false)
WRAP_LOCK(nest_lock, , true)
WRAP_LOCK(nest_lock, _, true)

#include "agent/explore/instrumented_code.h"

#include <string.h>

#include "agent/dynamic_symbols.h"
#include "agent/explore/allocation.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/library_calls.h"
#include "agent/explore/loops.h"
#include "agent/explore/static_calls.h"
#include "agent/explore/stubs.h"
#include "base/text.h"

enum code_kind {
    CODE_UNSEEN,
    CODE_INSTRUMENTED,
    CODE_RUNTIME, /* it synchronizes only in simulated calls, and in those that are named below */
    CODE_CXX_RUNTIME,
    CODE_AGENT,
};

struct code_range {
    struct {
        uintptr_t start, end;
    } key;
    uintptr_t bss; /* where the variables that begin as zero start */
    enum code_kind kind;
    const struct loaded_module *undiverted; /* an instrumented module that has no stubs yet */
};

/* One row for each module whose code is not CODE_UNSEEN. */
static struct table ranges = {.row_size = sizeof(struct code_range),
                              .key_size = 2 * sizeof(uintptr_t)};
static const struct link_map *libc, *runtime;

/* Stubs set these. Only one thread runs at a time, so they are about the running one. */
static volatile bool has_called_unseen, has_called_leaf, has_called_runtime;

/* Some call that may synchronize has no stub, and so is taken to be made at every step. */
static bool has_hidden_calls;

static const struct code_range *range_at(uintptr_t address)
{
    for (uint32_t row = 0; row < ranges.count; row++) {
        const struct code_range *range = table_row(&ranges, row);

        if (address >= range->key.start && address < range->key.end)
            return range;
    }
    return NULL;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool may_synchronize(const char *name, uintptr_t target)
{
    /* These take locks of libc's own, which the program may rely on. */
    static const char *const locking[] = {"flockfile",    "ftrylockfile", "funlockfile",
                                          "__cxa_atexit", "dlopen",       NULL};
    /* new and delete, threads, condvars, clocks, strings and containers have no hidden atomics. */
    static const char *const plain_cxx[] = {"_Znw",
                                            "_Zna",
                                            "_Zdl",
                                            "_Zda",
                                            "_ZNSt6thread",
                                            "_ZNSt18condition_variable",
                                            "_ZNSt6chrono",
                                            "_ZNSaI",
                                            "_ZNSt7__cxx1112basic_string",
                                            "_ZNKSt7__cxx1112basic_string",
                                            "_ZNSt8__detail",
                                            "_ZNKSt8__detail",
                                            "_ZSt18_Rb_tree",
                                            "_ZSt28_Rb_tree",
                                            "_ZSt29_Rb_tree",
                                            "_ZSt11_Hash_bytes",
                                            NULL};
    const struct code_range *range = range_at(target);

    if (!range || range->kind == CODE_CXX_RUNTIME)
        return !range || !starts_with_any(name, plain_cxx);
    /* The agent wraps some functions of other libraries too. */
    return starts_with_any(name, locking) ||
           (range->kind == CODE_AGENT && !module_symbol(libc, name, false));
}

/* Such a function has no order to hide, but may keep state of its own, as rand does. */
static bool may_write_unseen(const char *name, uintptr_t target)
{
    static const char *const stateless[] = {"__errno_location", "__tls_get_addr", "pthread_self",
                                            NULL};
    const struct code_range *range = range_at(target);

    return range && (range->kind == CODE_RUNTIME || range->kind == CODE_CXX_RUNTIME) &&
           link_map_at(target) != runtime && !starts_with_any(name, stateless);
}

static enum code_kind kind_of(const struct loaded_module *module, const struct link_map *map)
{
    static const char *const runtimes[] = {"libc.so.",
                                           "libm.so.",
                                           "ld-linux",
                                           "libgcc_s.so.",
                                           "linux-vdso.",
                                           "libpthread",
                                           "libsyncscope-explore.so",
                                           "libsync-pthread.so"};

    if (map == agent_link_map())
        return CODE_AGENT;
    if (module_has_soname(map, "libstdc++.so"))
        return CODE_CXX_RUNTIME;
    if (module_has_soname(map, runtimes[0]))
        libc = map;
    if (module_has_soname(map, "libsyncscope-explore.so"))
        runtime = map;
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
        if (module_has_soname(map, runtimes[i]))
            return CODE_RUNTIME;
    }
    return module_import_slot(module, "__tsan_init") ? CODE_INSTRUMENTED : CODE_UNSEEN;
}

static struct code_range range_of(const struct loaded_module *module)
{
    struct code_range range = {.key = {UINTPTR_MAX, 0}};

    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];

        if (segment->p_type != PT_LOAD)
            continue;
        if (range.key.start == UINTPTR_MAX)
            range.key.start = module->bias + segment->p_vaddr;
        range.key.end = module->bias + segment->p_vaddr + segment->p_memsz;
        range.bss = module->bias + segment->p_vaddr + segment->p_filesz;
    }
    return range;
}

static void add_module(const struct link_map *map)
{
    const struct loaded_module *module = module_at((uintptr_t)map->l_ld);

    if (!module)
        return;

    struct code_range range = range_of(module);
    if (table_find(&ranges, &range.key) != NO_ROW ||
        (range.kind = kind_of(module, map)) == CODE_UNSEEN)
        return;
    range.undiverted = range.kind == CODE_INSTRUMENTED ? module : NULL;
    *(struct code_range *)row_or_stop(&ranges, &range.key) = range;
}

/* It is called from constructors, so the loader's list of modules cannot change meanwhile. */
void instrumented_scan(void)
{
    struct guard guard;

    if (run_is_of_version_1())
        return;

    /* The guard is held already while the agent starts. */
    const bool entered = guard_enter(&guard);
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        add_module(map);
    for (uint32_t row = 0; row < ranges.count; row++) {
        struct code_range *range = table_row(&ranges, row);

        if (!range->undiverted)
            continue;

        const bool uses_got = module_calls_through_got(range->undiverted);
        has_hidden_calls |=
            !library_calls_divert(range->undiverted, uses_got, may_synchronize, &has_called_unseen);
        static_calls_divert(range->undiverted, uses_got, runtime, &has_called_leaf,
                            &has_called_unseen);
        (void)library_calls_divert(range->undiverted, uses_got, may_write_unseen,
                                   &has_called_runtime);
        range->undiverted = NULL;
    }
    if (entered)
        guard_leave(&guard);
}

void instrumented_note_call(void)
{
    current_thread->is_in_unseen_code |= has_called_unseen || has_hidden_calls;
    if (current_thread->is_in_unseen_code)
        hb_unseen_code();
    else if (has_called_leaf) /* it may be an unlock that is only a store */
        hb_release_to_unseen_code(&current_thread->clock);
    if (has_called_runtime || has_called_leaf || !HAS_STUBS)
        loops_note_unseen_code();
    has_called_unseen = has_called_leaf = has_called_runtime = false;
}

void instrumented_resume(void)
{
    instrumented_note_call();
    current_thread->is_in_unseen_code = false;
}

uintptr_t instrumented_offset(uintptr_t address)
{
    const struct code_range *range = range_at(address);

    return range && range->kind == CODE_INSTRUMENTED ? address - range->key.start : 0;
}

bool instrumented_has_initializer(uintptr_t address)
{
    const struct code_range *range = range_at(address);

    return range && range->kind == CODE_INSTRUMENTED && address < range->bss;
}

uint64_t instrumented_site(const void *code)
{
    const struct explored_thread *self = current_thread;
    const uint32_t depth = self->depth < KEPT_CALLS ? self->depth : KEPT_CALLS;
    const uint64_t callers = depth ? self->calls[depth - 1].site : 0;

    return (callers + instrumented_offset((uintptr_t)code)) * UINT64_C(0x9e3779b97f4a7c15);
}

/* A library that calls back may have acquired before the call, and may release after it. */
void instrumented_enter(const void *caller)
{
    struct explored_thread *self = current_thread;
    const struct code_range *range = range_at((uintptr_t)caller);
    /* The runtimes start each thread. Any other call from them may be under a lock of theirs. */
    const bool is_from_library =
        range ? self->depth > 0 && range->kind != CODE_INSTRUMENTED : ranges.count > 0;
    const bool is_callback = has_called_unseen || self->is_in_unseen_code || is_from_library;

    if (self->depth < KEPT_CALLS)
        self->calls[self->depth] =
            (struct instrumented_call){instrumented_site(caller), is_callback};
    self->depth++;
    self->is_in_unseen_code = is_callback;
    instrumented_resume();
}

void instrumented_leave(void)
{
    struct explored_thread *self = current_thread;

    if (self->depth > 0 && --self->depth < KEPT_CALLS)
        self->is_in_unseen_code |= self->calls[self->depth].is_callback;
}

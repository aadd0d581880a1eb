/*
 * A lookup must not take the loader's locks. A wrapper's caller may hold a lock that the loader's
 * holder needs, or be in a child of fork that has lost that holder.
 */
#include "agent/foreign_symbols.h"

#include <errno.h>
#include <string.h>

#include <sync/impl/slot.h>

#include "agent/dynamic_symbols.h"
#include "agent/modules.h"
#include "base/text.h"

enum {
    CACHE_BITS = 5,
    MAX_DEPENDENCIES = 128,
};

struct lookup {
    const char *name;
    const struct link_map *caller;
    unsigned epoch;
    void *function;
};

static AGENT_THREAD_LOCAL struct lookup cache[1 << CACHE_BITS];

/* How many modules followed the agent when it started. They are never unloaded. */
static _Atomic size_t initial_count = SIZE_MAX;

/* The agent's own references to this function lead to unwind_tables.c. */
int __real_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);

void foreign_symbols_start(void)
{
    size_t count = 0;

    for (const struct link_map *module = agent_link_map()->l_next; module; module = module->l_next)
        count++;
    atomic_store_explicit(&initial_count, count, memory_order_relaxed);
}

static void *search_first_modules(const char *name, size_t count)
{
    const struct link_map *module = agent_link_map();
    void *function = NULL;

    while (!function && count-- > 0 && (module = module->l_next))
        function = module_symbol(module, name, false);
    return function;
}

/*
 * What a module needs was loaded before it, or just after it, and stays for as long as it does.
 * Another thread may be unloading one that lies in between, so only its entry in the list is read.
 */
static const struct link_map *module_called(const char *name)
{
    const struct link_map *module = agent_link_map();

    while (module && strcmp(base_name(module->l_name), base_name(name)) != 0)
        module = module->l_next;
    return module;
}

/* Breadth first, as the loader does. */
static void *search_dependencies(const struct link_map *caller, const char *name)
{
    const struct link_map *queue[MAX_DEPENDENCIES] = {caller};
    size_t count = caller && caller != agent_link_map();
    void *function = NULL;

    for (size_t next = 0; next < count && !(function = module_symbol(queue[next], name, false));
         next++) {
        const char *needed;

        for (size_t index = 0;
             count < MAX_DEPENDENCIES && (needed = module_needed(queue[next], index)); index++) {
            size_t known = 0;

            queue[count] = module_called(needed);
            while (queue[known] != queue[count])
                known++;
            count += known == count && queue[count];
        }
    }
    return function;
}

/* An unlock is often a tail call, from a module that is no longer on the stack. */
static void *search_recent_providers(const struct lookup *lookup)
{
    void *function = NULL;

    for (size_t i = 0; !function && i < 1 << CACHE_BITS; i++) {
        const struct link_map *module =
            cache[i].epoch == lookup->epoch ? link_map_at((uintptr_t)cache[i].function) : NULL;

        function = module ? module_symbol(module, lookup->name, false) : NULL;
    }
    return function;
}

static int search_all_modules(struct dl_phdr_info *first, size_t size, void *context)
{
    struct lookup *lookup = context;

    (void)first, (void)size;
    lookup->function = search_first_modules(lookup->name, SIZE_MAX);
    return 1;
}

/* Only a plugin that relies on another's RTLD_GLOBAL needs the last two steps, which do lock. */
static __attribute__((noinline)) void look_up(struct lookup *lookup)
{
    const int saved_errno = errno;

    lookup->function = search_first_modules(
        lookup->name, atomic_load_explicit(&initial_count, memory_order_relaxed));
    if (!lookup->function)
        lookup->function = search_dependencies(lookup->caller, lookup->name);
    if (!lookup->function)
        lookup->function = search_recent_providers(lookup);
    if (!lookup->function)
        (void)__real_dl_iterate_phdr(search_all_modules, lookup);
    if (!lookup->function) /* a module with only the old kind of hash table */
        lookup->function = dlsym(RTLD_NEXT, lookup->name);
    errno = saved_errno;
}

any_function_t *foreign_function(const char *name, uintptr_t caller)
{
    const struct link_map *module = link_map_at(caller);
    struct lookup *entry =
        &cache[sync_impl_hash((void *)((uintptr_t)name + (uintptr_t)module), CACHE_BITS)];
    struct lookup found = *entry;

    if (found.name != name || found.caller != module || found.epoch != modules_epoch() ||
        !found.function) {
        found = (struct lookup){name, module, modules_epoch(), NULL};
        look_up(&found);
        *entry = found;
    }
    return (any_function_t *)(uintptr_t)found.function;
}

static uintptr_t succeed(void *first, void *second, uintptr_t third)
{
    (void)first, (void)second, (void)third;
    return true;
}

foreign_call_t *foreign_call(const char *name, uintptr_t caller)
{
    any_function_t *function = foreign_function(name, caller);

    return function ? (foreign_call_t *)function : succeed;
}

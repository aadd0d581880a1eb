#include "agent/bypass.h"

#include <stddef.h>

#include "agent/dynamic_symbols.h"

/*
 * The list of modules is in search order. Those up to libc were loaded with the program and stay
 * loaded, so no lock is needed to walk that far. Returns libc, if no earlier module matches.
 */
static const struct link_map *first_named(const struct link_map *module, const char *prefix)
{
    while (module && !module_has_soname(module, prefix) && !module_has_soname(module, "libc.so."))
        module = module->l_next;
    return module;
}

static const struct link_map *libsync_pthread_from(const struct link_map *first)
{
    static const char soname[] = "libsync-pthread.so.";
    const struct link_map *module = first_named(first, soname);

    return module && module_has_soname(module, soname) ? module : NULL;
}

/*
 * Any other library that wraps the function is passed over too. It would hand the call on to
 * libsync-pthread.so, while the functions that it does not wrap went to libc.
 */
void *bypass_find(const char *name, bool is_old)
{
    const struct link_map *replacement = libsync_pthread_from(agent_link_map());
    const struct link_map *libc = first_named(replacement, "libc.so.");

    return libc && module_symbol(replacement, name, is_old) ? module_symbol(libc, name, is_old)
                                                            : NULL;
}

bool bypass_is_impossible(void)
{
    const struct link_map *first = agent_link_map();

    while (first && first->l_prev)
        first = first->l_prev;
    return libsync_pthread_from(first) != libsync_pthread_from(agent_link_map());
}

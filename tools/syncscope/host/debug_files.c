#include "host/debug_files.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "support/system.h"

/* A little under the one second that the timeouts in find() allow. */
#define SERVER_BUDGET (900 * MILLISECOND)

/*
 * libdebuginfod takes its settings only from the environment. Each change is undone, because
 * `explore` may start the program afterwards, and that would inherit it.
 */
struct setting_change {
    const char *name;
    char *old; /* or NULL */
};

/* Changes nothing if `value` is NULL, or if the variable is set and `overrides` is false. */
static struct setting_change change_setting(const char *name, const char *value, bool overrides)
{
    const char *old = getenv(name);
    const struct setting_change change = {name, old ? strdup(old) : NULL};

    require_memory((change.old || !old) && (!value || setenv(name, value, overrides) == 0));
    return change;
}

static void undo(struct setting_change change)
{
    require_memory((change.old ? setenv(change.name, change.old, true) : unsetenv(change.name)) ==
                   0);
    free(change.old);
}

static int find(bool is_urgent, Dwfl_Module *module, void **user_data, const char *name,
                Dwarf_Addr base, const char *file, const char *link, GElf_Word crc, char **found)
{
    static int64_t time_spent;
    const int64_t began = now_ns();
    const struct setting_change changes[] = {
        change_setting("DEBUGINFOD_URLS", time_spent > SERVER_BUDGET ? "" : NULL,
                       !getenv("DEBUGINFOD_TIMEOUT")),
        change_setting("DEBUGINFOD_MAXTIME",
                       is_urgent && !getenv("DEBUGINFOD_TIMEOUT") ? "1" : NULL, false),
        change_setting("DEBUGINFOD_RETRY_LIMIT", "0", false),
    };
    const struct setting_change timeout = change_setting("DEBUGINFOD_TIMEOUT", "1", false);
    const int descriptor =
        dwfl_standard_find_debuginfo(module, user_data, name, base, file, link, crc, found);
    const int64_t time = now_ns() - began;

    undo(timeout);
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        undo(changes[i]);
    if (is_urgent || (descriptor < 0 && time > SERVER_BUDGET))
        time_spent += time;
    return descriptor;
}

int find_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    const char *file, const char *link, GElf_Word crc, char **found)
{
    return find(false, module, user_data, name, base, file, link, crc, found);
}

int find_debug_file_urgently(Dwfl_Module *module, void **user_data, const char *name,
                             Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
                             char **found)
{
    return find(true, module, user_data, name, base, file, link, crc, found);
}

char *debug_search_path(const char *folder)
{
    char *path;

    require_memory(asprintf(&path, "%s::.debug:/usr/lib/debug", folder ? folder : "") > 0);
    return path;
}

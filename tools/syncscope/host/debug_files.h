/*
 * libdw's search for a separate debug file, with a limit on how long a debuginfod server can hold
 * it up. Limits that the user has set in the environment are left as they are.
 */
#ifndef SYNCSCOPE_HOST_DEBUG_FILES_H
#define SYNCSCOPE_HOST_DEBUG_FILES_H

#include <elfutils/libdwfl.h>

typedef int debug_file_finder_t(Dwfl_Module *module, void **user_data, const char *name,
                                Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
                                char **found);

/* Once a server has been silent for a second, no server is asked again. */
debug_file_finder_t find_debug_file;

/*
 * The same, but a download is also limited to a second, and no server is asked again once the
 * searches have taken about a second in all.
 */
debug_file_finder_t find_debug_file_urgently;

/* For the `debuginfo_path` of libdw's callbacks. `folder` may be NULL. The caller frees it. */
char *debug_search_path(const char *folder);

#endif

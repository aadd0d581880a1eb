/*
 * The ELF files that a target has mapped. Their headers are read from its memory. A file is opened
 * only when it is needed, and is used only if it is the one that was mapped.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_MODULES_H
#define SYNCSCOPE_HOST_INSPECT_MODULES_H

#include <elfutils/libdwfl.h>
#include <string.h>

#include "host/inspect/target.h"

struct target_module {
    struct target *target;
    const char *path;
    uint64_t start, end; /* with its zero-filled data */
    uint64_t bias;       /* an address less this is the address in the file */
    const struct target_mapping *first_mapping;
    Elf64_Phdr *headers;
    size_t header_count;
    unsigned char build_id[64];
    size_t build_id_size;

    Dwfl_Module *handle;
    enum module_file {
        FILE_UNOPENED,
        FILE_FOUND,
        FILE_MISSING,
        FILE_DIFFERENT
    } file;
};

struct modules {
    Dwfl *session;
    Dwfl_Callbacks callbacks;
    struct target_module *list; /* sorted */
    size_t count;
    struct target_module *executable; /* or NULL */
    bool is_static;                   /* it has no libc.so */
    bool is_attached;                 /* to the unwinder */
    struct table references;          /* a cache for references.c */
};

struct modules *modules_of(struct target *target);
void modules_free(struct modules *modules);

/* NULL for the heap, a stack or generated code. */
struct target_module *module_at(struct target *target, uint64_t address);

/* Whether its file's name, without the folder, starts so. False for NULL. */
bool module_is_named(const struct target_module *module, const char *prefix);

/* libc or the loader. False for NULL, and for a static program. */
bool module_is_glibc(const struct target_module *module);

static inline bool module_is_agent(const struct target_module *module)
{
    return module_is_named(module, "syncscope-") && strstr(module->path, "agent.so");
}

/* Opens the file. NULL if it is missing or different. */
Elf *module_elf(struct target_module *module);

/* The address of a symbol that it exports, or 0. */
uint64_t module_export(struct target_module *module, const char *name);

/* The plainest name of the exported function that has the address, or NULL. */
const char *module_export_at(struct target_module *module, uint64_t address);

/*
 * For an ELF note with that name, whose descriptor is a 32-bit offset from itself: returns the
 * address that it points to, and gives the note's type. Returns 0 if there is no such note.
 */
uint64_t module_note_target(const struct target_module *module, const char *name, uint32_t *type);

#endif

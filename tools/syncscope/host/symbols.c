#include "host/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/debug_files.h"
#include "host/source.h"
#include "model/frame_origin.h"
#include "support/system.h"

struct open_module {
    Dwfl *session;
    struct source_module source; /* its module is NULL unless the file is the recorded one */
};

static bool has_build_id(Dwfl_Module *module, const char *expected)
{
    const unsigned char *bits;
    GElf_Addr where;
    const int length = dwfl_module_build_id(module, &bits, &where);
    char digits[3];

    for (int i = 0; i < length; i++, expected += 2) {
        (void)snprintf(digits, sizeof digits, "%02x", bits[i]);
        if (strncmp(expected, digits, 2) != 0)
            return false;
    }
    return *expected == '\0';
}

static bool has_size_and_time(const struct stat *file, const struct module_key *key)
{
    return (uint64_t)file->st_size == key->size &&
           (uint64_t)file->st_mtim.tv_sec * SECOND + (uint64_t)file->st_mtim.tv_nsec ==
               key->modified;
}

static enum module_state open_module(struct open_module *opened, const struct profile *profile,
                                     const struct module_key *key, const Dwfl_Callbacks *callbacks)
{
    const char *path = profile_string(profile, key->path);
    const char *build_id = profile_string(profile, key->build_id);
    struct stat file;

    if (key->kind == MODULE_LOGICAL)
        return MODULE_FOUND;
    /* A profile may come from anywhere, and must not make us open a device or a pipe. */
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(path, R_OK) != 0)
        return MODULE_MISSING;
    opened->session = dwfl_begin(callbacks);
    require_memory(opened->session);

    Dwfl_Module *module = dwfl_report_elf(opened->session, path, path, -1, 0, true);
    dwfl_report_end(opened->session, NULL, NULL);
    if (!module || !(*build_id ? has_build_id(module, build_id) : has_size_and_time(&file, key)))
        return MODULE_REBUILT;
    opened->source.module = module;
    return MODULE_FOUND;
}

static void add_label(struct profile *profile, struct label label)
{
    const uint32_t row = row_of(&profile->labels, &label.key);

    *profile_label(profile, row) = label;
}

static void add_label_of(struct profile *profile, struct label_key key, struct source_frame frame)
{
    add_label(profile, (struct label){key, frame.function ? string_of(profile, frame.function) : 0,
                                      frame.file ? string_of(profile, frame.file) : 0, frame.line});
}

static void label_frame(struct profile *profile, struct source_module *source,
                        struct frame_key frame)
{
    struct memory_region memory = {0};
    struct source_frame frames[MAX_INLINE_DEPTH];
    const size_t depth = source_frames_at(source, frame.address, &memory, frames);

    for (uint32_t level = 0; level < depth && (frames->function || frames->file); level++)
        add_label_of(profile, (struct label_key){frame.address, (uint32_t)frame.module, level},
                     frames[level]);
    region_free(&memory);
}

static void label_logical_frame(struct profile *profile, struct frame_key frame)
{
    const struct module_key module = profile_module(profile, frame.module)->key;
    const char *name = profile_string(profile, module.function);

    add_label_of(profile, (struct label_key){frame.address, (uint32_t)frame.module, 0},
                 (struct source_frame){*name ? name : "[unnamed]",
                                       profile_string(profile, module.path),
                                       frame.address < INT32_MAX ? (uint32_t)frame.address : 0});
}

static void label_variable(struct profile *profile, const struct source_module *source,
                           struct lock_key lock)
{
    struct memory_region memory = {0};
    const char *name = source_variable_at(source, lock.address, &memory);

    if (name)
        add_label_of(profile, (struct label_key){lock.address, lock.module, 0},
                     (struct source_frame){.function = name});
    region_free(&memory);
}

/* Drops the stored labels of the modules that can be symbolized afresh. */
static void keep_labels_of_lost_modules(struct profile *profile)
{
    struct table stored = profile->labels;

    profile->labels = TABLE_OF(struct label);
    for (uint32_t i = 0; i < stored.count; i++) {
        const struct label *label = table_row(&stored, i);
        struct module *module = profile_module(profile, label->key.module);

        if (module->state != MODULE_FOUND) {
            module->has_stored_labels = true;
            add_label(profile, *label);
        }
    }
    table_clear(&stored);
}

static int find_no_debug_file(Dwfl_Module *module, void **user_data, const char *name,
                              Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
                              char **found)
{
    (void)module, (void)user_data, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

void symbolize_profile(struct profile *profile, struct symbol_options options)
{
    static const Dwfl_Callbacks without_debug_file = {.find_debuginfo = find_no_debug_file};
    struct open_module *opened = allocate_array(profile->modules.count, sizeof *opened);
    char *search_path = debug_search_path(options.debug_folder);
    const Dwfl_Callbacks callbacks = {.find_debuginfo = options.is_urgent ? find_debug_file_urgently
                                                                          : find_debug_file,
                                      .debuginfo_path = &search_path};

    for (uint32_t i = 0; i < profile->modules.count; i++) {
        struct module *module = profile_module(profile, i);
        const bool is_brief =
            options.libc_exports_only && is_libc(profile_string(profile, module->key.path));

        module->state = open_module(&opened[i], profile, &module->key,
                                    is_brief ? &without_debug_file : &callbacks);
    }
    keep_labels_of_lost_modules(profile);
    for (uint32_t i = 0; options.skip_libc && i < profile->modules.count; i++) {
        if (is_libc(profile_string(profile, profile_module(profile, i)->key.path)))
            opened[i].source.module = NULL;
    }

    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct frame_key frame = profile_frame(profile, i)->key;

        if (module_is_logical(profile, frame.module))
            label_logical_frame(profile, frame);
        else if (frame.module != NO_ROW && opened[frame.module].source.module)
            label_frame(profile, &opened[frame.module].source, frame);
    }
    for (uint32_t i = 0; i < profile->locks.count; i++) {
        const struct lock_key lock = profile_lock(profile, i)->key;

        if (lock.module != NO_ROW && opened[lock.module].source.module)
            label_variable(profile, &opened[lock.module].source, lock);
    }
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        dwfl_end(opened[i].session);
        source_module_free(&opened[i].source);
    }
    free(opened);
    free(search_path);
}

#include "host/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/debug_files.h"
#include "model/alloc.h"
#include "model/frame_origin.h"
#include "support/system.h"

/* Some code of one compilation unit. libdw's lookup needs .debug_aranges, which clang omits. */
struct unit_range {
    Dwarf_Addr start, end;
    Dwarf_Die unit;
    Dwarf_Die split; /* with -gsplit-dwarf, its other half in the .dwo file; otherwise all zero */
};

struct open_module {
    Dwfl *session;
    Dwfl_Module *module; /* NULL unless the file is the one that was recorded */
    Dwarf_Addr debug_bias;
    struct unit_range *ranges; /* sorted */
    size_t range_count;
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
    opened->module = module;
    return MODULE_FOUND;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left;
    const struct unit_range *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static void index_units(struct open_module *opened)
{
    Dwarf *dwarf = dwfl_module_getdwarf(opened->module, &opened->debug_bias);
    struct unit_range range;
    size_t size = 0;
    FILE *ranges = open_memstream((char **)&opened->ranges, &size);

    require_memory(ranges);
    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL,
                                                         &range.unit, &range.split) == 0;) {
        Dwarf_Addr base;

        for (ptrdiff_t at = 0;
             (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;) {
            /* The linker leaves code that it has dropped at address 0. */
            if (range.start > 0 && range.start < range.end)
                require_memory(fwrite(&range, sizeof range, 1, ranges) == 1);
        }
    }
    require_memory(fclose(ranges) == 0);
    opened->range_count = size / sizeof range;
    qsort(opened->ranges, opened->range_count, sizeof range, compare_ranges);
}

static int compare_to_range(const void *address, const void *element)
{
    const struct unit_range *range = element;

    return (*(const Dwarf_Addr *)address >= range->end) -
           (*(const Dwarf_Addr *)address < range->start);
}

static struct unit_range *unit_at(struct open_module *opened, Dwarf_Addr address)
{
    if (!opened->ranges)
        index_units(opened);

    return bsearch(&address, opened->ranges, opened->range_count, sizeof *opened->ranges,
                   compare_to_range);
}

/* Demangles a symbol, and drops its parameters, its @VERSION and any suffix such as ".part.0". */
static uint32_t plain_name(struct profile *profile, const char *symbol)
{
    const bool is_rust = strncmp(symbol, "_ZN", 3) == 0 && strstr(symbol, "17h");
    char *bare = strndup(symbol, strcspn(symbol + !!*symbol, is_rust ? "@" : ".@") + 1);

    require_memory(bare);

    char *demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI);
    const uint32_t name = string_of(profile, demangled ? demangled : bare);
    free(demangled);
    free(bare);
    return name;
}

/* NULL if no symbol covers the address. The nearest one before it would be a wrong name. */
static const char *symbol_at(Dwfl_Module *module, uint64_t address, GElf_Off *offset)
{
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL);

    return name && *offset < symbol.st_size ? name : NULL;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

/*
 * `symbol` is the function's ELF symbol, or NULL if it is inlined. A mangled symbol is preferred,
 * because DWARF has no mangled name for a static C++ function.
 */
static uint32_t function_name(struct profile *profile, Dwarf_Die *function, const char *symbol)
{
    const char *mangled = text_attribute(function, DW_AT_linkage_name);
    const char *plain = text_attribute(function, DW_AT_name);

    if (symbol && strncmp(symbol, "_Z", 2) == 0)
        return plain_name(profile, symbol);
    if (mangled && (*mangled == '_' && (mangled[1] == 'Z' || mangled[1] == 'R')))
        return plain_name(profile, mangled);
    return plain ? string_of(profile, plain) : symbol ? plain_name(profile, symbol) : 0;
}

/* Moves `scope` to the child that contains the address, looking through namespaces and classes. */
static bool descend(Dwarf_Die *scope, Dwarf_Addr address) /* NOLINT(misc-no-recursion) */
{
    Dwarf_Die child;

    for (int none = dwarf_child(scope, &child); !none; none = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                             tag == DW_TAG_lexical_block;
        const bool may_nest = is_code || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
                              tag == DW_TAG_class_type;
        Dwarf_Die inner = child;

        if ((is_code && dwarf_haspc(&child, address) > 0) ||
            (may_nest && descend(&inner, address))) {
            *scope = inner;
            return true;
        }
    }
    return false;
}

static void set_source(struct profile *profile, struct label *label, const char *file,
                       uint64_t line)
{
    label->file = file ? string_of(profile, file) : 0;
    label->line = line < INT32_MAX ? (uint32_t)line : 0;
}

/*
 * Fills in a label for the function at `address`, and one for each call that is inlined there, each
 * with the line that it has reached. Returns how many.
 */
static size_t describe_code(struct profile *profile, struct unit_range *range, Dwarf_Addr address,
                            const char *symbol, struct label labels[MAX_INLINE_DEPTH])
{
    Dwarf_Die *unit = &range->unit;
    const bool is_split =
        dwarf_tag(unit) == DW_TAG_skeleton_unit || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
    Dwarf_Files *files = NULL;
    size_t file_count = 0;
    size_t depth = 1;

    /* Without the .dwo file, a line may be that of any function that is inlined here. */
    if (is_split && !range->split.addr)
        return depth;
    (void)dwarf_getsrcfiles(unit, &files, &file_count);
    for (Dwarf_Die scope = is_split ? range->split : *unit; descend(&scope, address);) {
        if (dwarf_tag(&scope) == DW_TAG_subprogram) {
            labels[0].name = function_name(profile, &scope, symbol);
        } else if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine && depth < MAX_INLINE_DEPTH) {
            set_source(profile, &labels[depth - 1],
                       dwarf_filesrc(files, number_attribute(&scope, DW_AT_call_file), NULL, NULL),
                       number_attribute(&scope, DW_AT_call_line));
            labels[depth++].name = function_name(profile, &scope, NULL);
        }
    }

    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
        set_source(profile, &labels[depth - 1], dwarf_linesrc(line, NULL, NULL), (uint64_t)number);
    return depth;
}

static void add_label(struct profile *profile, struct label label)
{
    const uint32_t row = row_of(&profile->labels, &label.key);

    *profile_label(profile, row) = label;
}

static void label_frame(struct profile *profile, struct open_module *opened, struct frame_key frame)
{
    struct label labels[MAX_INLINE_DEPTH] = {0};
    GElf_Off offset;
    const char *symbol = symbol_at(opened->module, frame.address, &offset);
    struct unit_range *unit = unit_at(opened, frame.address - opened->debug_bias);
    const size_t depth =
        unit ? describe_code(profile, unit, frame.address - opened->debug_bias, symbol, labels) : 1;

    if (!labels[0].name && symbol)
        labels[0].name = plain_name(profile, symbol);
    for (uint32_t level = 0; level < depth && (labels[0].name || labels[0].file); level++) {
        labels[level].key = (struct label_key){frame.address, (uint32_t)frame.module, level};
        add_label(profile, labels[level]);
    }
}

static void label_logical_frame(struct profile *profile, struct frame_key frame)
{
    const struct module_key module = profile_module(profile, frame.module)->key;
    const char *name = profile_string(profile, module.function);
    struct label label = {{frame.address, (uint32_t)frame.module, 0},
                          .name = string_of(profile, *name ? name : "[unnamed]")};

    set_source(profile, &label, profile_string(profile, module.path), frame.address);
    add_label(profile, label);
}

static void label_variable(struct profile *profile, Dwfl_Module *module, struct lock_key lock)
{
    GElf_Off offset;
    const char *symbol = symbol_at(module, lock.address, &offset);

    if (!symbol)
        return;

    uint32_t name = plain_name(profile, symbol);
    if (offset)
        name = string_of_format(profile, "%s+%" PRIu64, profile_string(profile, name), offset);
    add_label(profile, (struct label){{lock.address, lock.module, 0}, .name = name});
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

void symbolize_profile(struct profile *profile, struct symbol_options options)
{
    struct open_module *opened = allocate_array(profile->modules.count, sizeof *opened);
    char *search_path;
    const Dwfl_Callbacks callbacks = {.find_debuginfo = options.is_urgent ? find_debug_file_urgently
                                                                          : find_debug_file,
                                      .debuginfo_path = &search_path};

    require_memory(asprintf(&search_path, "%s::.debug:/usr/lib/debug",
                            options.debug_folder ? options.debug_folder : "") > 0);
    for (uint32_t i = 0; i < profile->modules.count; i++)
        profile_module(profile, i)->state =
            open_module(&opened[i], profile, &profile_module(profile, i)->key, &callbacks);
    keep_labels_of_lost_modules(profile);
    for (uint32_t i = 0; options.skip_libc && i < profile->modules.count; i++) {
        if (is_libc(profile_string(profile, profile_module(profile, i)->key.path)))
            opened[i].module = NULL;
    }

    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct frame_key frame = profile_frame(profile, i)->key;

        if (module_is_logical(profile, frame.module))
            label_logical_frame(profile, frame);
        else if (frame.module != NO_ROW && opened[frame.module].module)
            label_frame(profile, &opened[frame.module], frame);
    }
    for (uint32_t i = 0; i < profile->locks.count; i++) {
        const struct lock_key lock = profile_lock(profile, i)->key;

        if (lock.module != NO_ROW && opened[lock.module].module)
            label_variable(profile, opened[lock.module].module, lock);
    }
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        dwfl_end(opened[i].session);
        free(opened[i].ranges);
    }
    free(opened);
    free(search_path);
}

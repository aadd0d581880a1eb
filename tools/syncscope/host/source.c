#include "host/source.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/frame_origin.h"

/* Some code of one compilation unit. libdw's lookup needs .debug_aranges, which clang omits. */
struct unit_range {
    Dwarf_Addr start, end;
    Dwarf_Die unit;
    Dwarf_Die split; /* with -gsplit-dwarf, its other half in the .dwo file; otherwise all zero */
};

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left;
    const struct unit_range *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static void index_units(struct source_module *source)
{
    Dwarf *dwarf = dwfl_module_getdwarf(source->module, &source->debug_bias);
    struct unit_range range;
    size_t size = 0;
    FILE *ranges = open_memstream((char **)&source->ranges, &size);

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
    source->range_count = size / sizeof range;
    qsort(source->ranges, source->range_count, sizeof range, compare_ranges);
}

static int compare_to_range(const void *address, const void *element)
{
    const struct unit_range *range = element;

    return (*(const Dwarf_Addr *)address >= range->end) -
           (*(const Dwarf_Addr *)address < range->start);
}

/* Where its @VERSION or a suffix such as ".part.0" starts. The dots in Go's and Rust's names stay.
 */
static size_t plain_length(const char *symbol)
{
    static const char *const suffixes[] = {".part", ".isra",     ".constprop",  ".cold",
                                           ".llvm", ".lto_priv", ".localalias", ".__"};
    const bool is_mangled = starts_with(symbol, "_Z") || starts_with(symbol, "_R");
    const size_t length = strcspn(symbol, "@");

    if (starts_with(symbol, "_ZN") && strstr(symbol, "17h"))
        return length;
    for (size_t at = 1; at < length; at++) {
        for (size_t i = 0; symbol[at] == '.' && i < sizeof suffixes / sizeof *suffixes; i++) {
            if (is_mangled || isdigit((unsigned char)symbol[at + 1]) ||
                starts_with(symbol + at, suffixes[i]))
                return at;
        }
    }
    return length;
}

/* Demangles a symbol, and drops its parameters. */
static const char *plain_name(struct memory_region *memory, const char *symbol)
{
    char *bare = strndup(symbol, plain_length(symbol));

    require_memory(bare);

    char *demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI);
    const char *name = region_format(memory, "%s", demangled ? demangled : bare);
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
static const char *function_name(struct memory_region *memory, Dwarf_Die *function,
                                 const char *symbol)
{
    const char *mangled = text_attribute(function, DW_AT_linkage_name);
    const char *plain = text_attribute(function, DW_AT_name);

    if (symbol && strncmp(symbol, "_Z", 2) == 0)
        return plain_name(memory, symbol);
    if (mangled && (*mangled == '_' && (mangled[1] == 'Z' || mangled[1] == 'R')))
        return plain_name(memory, mangled);
    return plain ? region_format(memory, "%s", plain) : symbol ? plain_name(memory, symbol) : NULL;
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

static void set_source(struct memory_region *memory, struct source_frame *frame, const char *file,
                       uint64_t line)
{
    frame->file = file ? region_format(memory, "%s", file) : NULL;
    frame->line = line < INT32_MAX ? (uint32_t)line : 0;
}

/*
 * Fills in a frame for the function at `address`, and one for each call that is inlined there, each
 * with the line that it has reached. Returns how many.
 */
static size_t describe_code(struct memory_region *memory, struct unit_range *range,
                            Dwarf_Addr address, const char *symbol,
                            struct source_frame frames[MAX_INLINE_DEPTH])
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
            frames[0].function = function_name(memory, &scope, symbol);
        } else if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine && depth < MAX_INLINE_DEPTH) {
            set_source(memory, &frames[depth - 1],
                       dwarf_filesrc(files, number_attribute(&scope, DW_AT_call_file), NULL, NULL),
                       number_attribute(&scope, DW_AT_call_line));
            frames[depth++].function = function_name(memory, &scope, NULL);
        }
    }

    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
        set_source(memory, &frames[depth - 1], dwarf_linesrc(line, NULL, NULL), (uint64_t)number);
    return depth;
}

bool source_is_signal_frame(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    Dwarf_Frame *row = NULL;
    bool is_signal_frame = false;

    if (table && dwarf_cfi_addrframe(table, address - bias, &row) == 0)
        (void)dwarf_frame_info(row, NULL, NULL, &is_signal_frame);
    free(row);
    return is_signal_frame;
}

size_t source_frames_at(struct source_module *source, uint64_t address,
                        struct memory_region *memory, struct source_frame frames[MAX_INLINE_DEPTH])
{
    memset(frames, 0, MAX_INLINE_DEPTH * sizeof *frames);
    if (source_is_signal_frame(source->module, address)) {
        frames->function = SIGNAL_FRAME_NAME;
        return 1;
    }
    if (!source->ranges)
        index_units(source);

    GElf_Off offset;
    const char *symbol = symbol_at(source->module, address, &offset);
    const Dwarf_Addr in_debug_file = address - source->debug_bias;
    struct unit_range *unit = bsearch(&in_debug_file, source->ranges, source->range_count,
                                      sizeof *source->ranges, compare_to_range);
    const size_t depth = unit ? describe_code(memory, unit, in_debug_file, symbol, frames) : 1;

    if (!frames->function && symbol)
        frames->function = plain_name(memory, symbol);
    return depth;
}

const char *source_variable_at(const struct source_module *source, uint64_t address,
                               struct memory_region *memory)
{
    GElf_Off offset;
    const char *symbol = symbol_at(source->module, address, &offset);
    const char *name = symbol ? plain_name(memory, symbol) : NULL;

    return name && offset ? region_format(memory, "%s+%" PRIu64, name, offset) : name;
}

void source_module_free(struct source_module *source)
{
    free(source->ranges);
}

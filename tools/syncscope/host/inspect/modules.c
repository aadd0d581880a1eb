#include "host/inspect/modules.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "host/debug_files.h"
#include "host/inspect/memory.h"

enum {
    MAX_PROGRAM_HEADERS = 128,
    MAX_NOTES_SIZE = 1 << 16,
    MAX_VDSO_SIZE = 1 << 20,
};

#define DELETED " (deleted)"

/* Returns the address of the descriptor of the first note with that name and, unless 0, type. */
static uint64_t find_note(const struct target_module *module, const char *name, uint32_t type,
                          Elf64_Nhdr *note)
{
    for (size_t i = 0; i < module->header_count; i++) {
        const Elf64_Phdr *header = &module->headers[i];
        const uint64_t padding = header->p_align == 8 ? 7 : 3;
        const uint64_t start = module->bias + header->p_vaddr;
        char found[32];

        if (header->p_type != PT_NOTE || header->p_memsz > MAX_NOTES_SIZE)
            continue;
        for (uint64_t at = 0; at + sizeof *note <= header->p_memsz &&
                              memory_read(module->target, start + at, note, sizeof *note);) {
            const uint64_t descriptor = (at + sizeof *note + note->n_namesz + padding) & ~padding;

            memory_string(module->target, start + at + sizeof *note, found, sizeof found);
            if (strcmp(found, name) == 0 && (!type || note->n_type == type))
                return start + descriptor;
            at = (descriptor + note->n_descsz + padding) & ~padding;
        }
    }
    return 0;
}

uint64_t module_note_target(const struct target_module *module, const char *name, uint32_t *type)
{
    Elf64_Nhdr note;
    const uint64_t descriptor = find_note(module, name, 0, &note);

    if (!descriptor)
        return 0;
    *type = note.n_type;
    return descriptor + (uint64_t)(int32_t)memory_u32(module->target, descriptor);
}

/* Returns false unless an ELF file of x86-64 is loaded at module->start. */
static bool read_headers(struct target_module *module)
{
    struct target *target = module->target;
    Elf64_Ehdr file;

    if (!memory_read(target, module->start, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
        file.e_machine != EM_X86_64 || file.e_phnum > MAX_PROGRAM_HEADERS)
        return false;
    module->header_count = file.e_phnum;
    module->headers =
        region_allocate(&target->inspection->memory, file.e_phnum, sizeof(Elf64_Phdr));
    (void)memory_read(target, module->start + file.e_phoff, module->headers,
                      file.e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < module->header_count; i++) {
        const Elf64_Phdr *header = &module->headers[i];

        if (header->p_type != PT_LOAD)
            continue;
        if (!module->end)
            module->bias = module->start - (header->p_vaddr & ~(uint64_t)(TARGET_PAGE_SIZE - 1));
        module->end = module->bias + header->p_vaddr + header->p_memsz;
    }

    Elf64_Nhdr note;
    const uint64_t build_id = find_note(module, "GNU", NT_GNU_BUILD_ID, &note);
    if (build_id && note.n_descsz <= sizeof module->build_id &&
        memory_read(target, build_id, module->build_id, note.n_descsz))
        module->build_id_size = note.n_descsz;
    return module->end > module->start;
}

/* A program may also map an ELF file as data. Its segments are then not where the headers say. */
static bool is_loaded(const struct target_module *module)
{
    for (size_t i = 0; i < module->header_count; i++) {
        const Elf64_Phdr *header = &module->headers[i];
        const uint64_t address = module->bias + header->p_vaddr;
        const struct target_mapping *mapping = target_mapping_at(module->target, address);

        if (header->p_type == PT_LOAD && header->p_filesz && mapping && *mapping->path == '/' &&
            (mapping->offset + (address - mapping->start) != header->p_offset ||
             strcmp(mapping->path, module->first_mapping->path) != 0))
            return false;
    }
    return true;
}

static bool is_the_mapped_file(const struct target_module *module, Elf *elf)
{
    const void *build_id;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
    size_t count;

    if (module->build_id_size)
        return size == (ssize_t)module->build_id_size &&
               memcmp(build_id, module->build_id, module->build_id_size) == 0;

    const Elf64_Phdr *headers = elf64_getphdr(elf);
    return headers && elf_getphdrnum(elf, &count) == 0 && count == module->header_count &&
           memcmp(headers, module->headers, count * sizeof *headers) == 0;
}

/* A core may come from anywhere, and must not make us open a device or a pipe. */
static Elf *try_file(struct target_module *module, const char *path)
{
    struct stat status;
    const int file =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (file < 0)
        return NULL;

    Elf *elf = elf_begin(file, ELF_C_READ_MMAP_PRIVATE, NULL);
    const bool is_right =
        elf && is_the_mapped_file(module, elf) && elf_cntl(elf, ELF_C_FDREAD) == 0;
    (void)close(file);
    module->file = is_right ? FILE_FOUND : FILE_DIFFERENT;
    if (is_right)
        return elf;
    (void)elf_end(elf);
    return NULL;
}

/* The process may be in a container, and its file may have been replaced by an upgrade. */
static Elf *open_live_file(struct target_module *module)
{
    const struct target *target = module->target;
    struct memory_region *memory = &target->inspection->memory;
    const char *paths[] = {
        region_format(memory, "/proc/%d/root%s", target->reader, module->path),
        module->path,
        region_format(memory, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, target->reader,
                      module->first_mapping->start, module->first_mapping->end),
        region_format(memory, "/proc/%d/exe", target->reader),
    };
    Elf *elf = NULL;

    for (size_t i = 0; !elf && i < sizeof paths / sizeof *paths; i++)
        elf = try_file(module, paths[i]);
    return elf;
}

static Elf *copy_vdso(struct target_module *module)
{
    const size_t size = module->first_mapping->end - module->start;
    char *image = size <= MAX_VDSO_SIZE
                      ? region_allocate(&module->target->inspection->memory, size, 1)
                      : NULL;

    module->file = FILE_FOUND;
    return image && memory_read(module->target, module->start, image, size)
               ? elf_memory(image, size)
               : NULL;
}

static int find_elf(Dwfl_Module *handle, void **user_data, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    struct target_module *module = *user_data;
    const struct target *target = module->target;
    const bool is_given = target->executable && module == target->modules->executable;

    (void)name;
    module->file = FILE_MISSING;
    *elf = module->start == target->vdso ? copy_vdso(module)
           : target_is_live(target)
               ? open_live_file(module)
               : try_file(module, is_given ? target->executable : module->path);
    if (*elf) {
        *path = strdup(is_given ? target->executable : module->path);
    } else if (target_is_live(target) && strstr(module->first_mapping->path, DELETED)) {
        /* For such a name libdw rebuilds the file from the process's memory, with no attach. */
        (void)dwfl_linux_proc_find_elf(handle, user_data, module->first_mapping->path, base, path,
                                       elf);
        module->file = *elf ? FILE_FOUND : module->file;
    }
    return -1;
}

/* glibc's debug file takes 80 ms to decompress, and the report shows only its exported names. */
static int find_debug_file_unless_glibc(Dwfl_Module *handle, void **user_data, const char *name,
                                        Dwarf_Addr base, const char *file, const char *link,
                                        GElf_Word crc, char **found)
{
    const struct target_module *module = *user_data;

    if (module_is_glibc(module) || module->start == module->target->vdso)
        return -1;
    return find_debug_file_urgently(handle, user_data, name, base, file, link, crc, found);
}

Elf *module_elf(struct target_module *module)
{
    GElf_Addr bias;

    return module->handle ? dwfl_module_getelf(module->handle, &bias) : NULL;
}

static int compare_to_module(const void *address, const void *element)
{
    const struct target_module *module = element;

    return (*(const uint64_t *)address >= module->end) -
           (*(const uint64_t *)address < module->start);
}

static struct target_module *find_module(const struct modules *modules, uint64_t address)
{
    return modules->count ? bsearch(&address, modules->list, modules->count, sizeof *modules->list,
                                    compare_to_module)
                          : NULL;
}

static bool read_file_page(struct target *target, uint64_t address, unsigned char *bytes)
{
    const struct target_mapping *mapping = target_mapping_at(target, address);
    struct target_module *module = find_module(target->modules, address);
    /* Opening the vDSO reads its memory, which must not lead back here. */
    Elf *elf = mapping && module && module->start != target->vdso ? module_elf(module) : NULL;
    size_t size = 0;
    const char *file = elf ? elf_rawfile(elf, &size) : NULL;
    const uint64_t offset = file ? mapping->offset + (address - mapping->start) : 0;

    if (!file || offset >= size)
        return false;
    memset(bytes, 0, TARGET_PAGE_SIZE);
    memcpy(bytes, file + offset,
           size - offset < TARGET_PAGE_SIZE ? size - offset : TARGET_PAGE_SIZE);
    return true;
}

static void list_modules(struct modules *modules, struct target *target)
{
    struct memory_region *memory = &target->inspection->memory;

    for (size_t i = 0; i < target->mapping_count; i++) {
        const struct target_mapping *mapping = &target->mappings[i];
        struct target_module module = {target, .start = mapping->start, .first_mapping = mapping};

        if ((*mapping->path != '/' && mapping->start != target->vdso) || mapping->offset ||
            mapping->is_shared ||
            (modules->count && mapping->start < modules->list[modules->count - 1].end) ||
            !read_headers(&module) || !is_loaded(&module))
            continue;

        const char *deleted = strstr(mapping->path, DELETED);
        module.path =
            deleted ? region_format(memory, "%.*s", (int)(deleted - mapping->path), mapping->path)
                    : mapping->path;
        *APPEND(memory, modules->list, modules->count) = module;
    }
}

struct modules *modules_of(struct target *target)
{
    if (target->modules)
        return target->modules;

    struct modules *modules = region_allocate(&target->inspection->memory, 1, sizeof *modules);
    modules->callbacks = (Dwfl_Callbacks){find_elf, find_debug_file_unless_glibc,
                                          .debuginfo_path = &target->inspection->debug_path};
    modules->session = dwfl_begin(&modules->callbacks);
    modules->is_static = true;
    modules->references = POINTER_TABLE;
    require_memory(modules->session);
    list_modules(modules, target);
    for (struct target_module *module = modules->list; module < modules->list + modules->count;
         module++) {
        void **user_data;

        module->handle =
            dwfl_report_module(modules->session, module->path, module->start, module->end);
        require_memory(module->handle);
        (void)dwfl_module_info(module->handle, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
        *user_data = module;
        modules->is_static &= !module_is_glibc(module);
    }
    (void)dwfl_report_end(modules->session, NULL, NULL);
    target->modules = modules;
    target->read_file_page = read_file_page;
    modules->executable = find_module(modules, target->entry_point);
    memory_forget(target->inspection);
    return modules;
}

void modules_free(struct modules *modules)
{
    if (modules) {
        dwfl_end(modules->session);
        table_clear(&modules->references);
    }
}

struct target_module *module_at(struct target *target, uint64_t address)
{
    return find_module(modules_of(target), address);
}

bool module_is_named(const struct target_module *module, const char *prefix)
{
    return module && starts_with(base_name(module->path), prefix);
}

bool module_is_glibc(const struct target_module *module)
{
    return module_is_named(module, "libc.so") || module_is_named(module, "ld-linux") ||
           module_is_named(module, "libc-2.") || module_is_named(module, "ld-2.") ||
           module_is_named(module, "libpthread");
}

/* Visits the symbols that a module exports. Start with only `module` set. */
struct export_iterator {
    struct target_module *module;
    Elf_Data *symbols;
    size_t strings;
    int next;
};

/* Returns the symbol's name, or NULL after the last. */
static const char *next_export(struct export_iterator *exports, GElf_Sym *symbol)
{
    Elf *elf = module_elf(exports->module);
    GElf_Shdr header;

    for (Elf_Scn *section = NULL;
         elf && !exports->symbols && (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM) {
            exports->symbols = elf_getdata(section, NULL);
            exports->strings = header.sh_link;
        }
    }
    while (exports->symbols && gelf_getsym(exports->symbols, exports->next++, symbol)) {
        if (symbol->st_shndx != SHN_UNDEF)
            return elf_strptr(elf, exports->strings, symbol->st_name);
    }
    return NULL;
}

uint64_t module_export(struct target_module *module, const char *name)
{
    struct export_iterator exports = {.module = module};
    GElf_Sym symbol;

    for (const char *found; (found = next_export(&exports, &symbol));) {
        if (strcmp(found, name) == 0)
            return module->bias + symbol.st_value;
    }
    return 0;
}

const char *module_export_at(struct target_module *module, uint64_t address)
{
    struct export_iterator exports = {.module = module};
    const char *best = NULL;
    GElf_Sym symbol;

    for (const char *name; (name = next_export(&exports, &symbol));) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            address - module->bias - symbol.st_value < symbol.st_size &&
            (!best || strlen(name) < strlen(best)))
            best = name;
    }
    return best;
}

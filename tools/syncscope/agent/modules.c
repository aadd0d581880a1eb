/* Describes loaded modules from their ELF headers in memory, and caches the descriptions. */
#include "agent/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "model/profile.h"

static struct intern_set modules;
static char initial_directory[PATH_MAX];
static char executable[PATH_MAX];

_Atomic unsigned modules_unloads;

void modules_start(void)
{
    if (!getcwd(initial_directory, sizeof initial_directory))
        initial_directory[0] = '\0';
    /*
     * If the loader was run as a command, /proc/self/exe names the loader, and AT_EXECFN names the
     * program.
     */
    if (!getauxval(AT_BASE) && getauxval(AT_EXECFN))
        (void)stpncpy(executable, (const char *)getauxval(AT_EXECFN), sizeof executable - 1);
    else if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0)
        executable[0] = '\0';
}

void modules_note_unload(void)
{
    atomic_fetch_add_explicit(&modules_unloads, 1, memory_order_relaxed);
}

bool module_can_read(const struct loaded_module *module, uintptr_t address, size_t size)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        const uintptr_t offset = address - module->bias - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) && offset < segment->p_memsz &&
            size <= segment->p_memsz - offset)
            return true;
    }
    return false;
}

static void find_segments(struct loaded_module *module, const struct dl_find_object *object)
{
    const ElfW(Ehdr) *header = object->dlfo_map_start;

    if (!object->dlfo_link_map->l_prev && !*object->dlfo_link_map->l_name) {
        module->segments = (const void *)getauxval(AT_PHDR);
        module->segment_count = getauxval(AT_PHNUM);
    } else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
               header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= getauxval(AT_PAGESZ)) {
        module->segments = (const void *)((const char *)header + header->e_phoff);
        module->segment_count = header->e_phnum;
    }
}

const void *module_note(const struct loaded_module *module, const char *name, uint32_t type,
                        size_t *size)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *notes = &module->segments[i];
        const uintptr_t padding = notes->p_align == 8 ? 7 : 3;
        uintptr_t at = module->bias + notes->p_vaddr;
        const uintptr_t end = at + notes->p_memsz;

        if (notes->p_type != PT_NOTE || !module_can_read(module, at, notes->p_memsz))
            continue;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)at;
            const uintptr_t descriptor = (at + sizeof *note + note->n_namesz + padding) & ~padding;

            at = (descriptor + note->n_descsz + padding) & ~padding;
            *size = note->n_descsz;
            if (at <= end && note->n_type == type && note->n_namesz == strlen(name) + 1 &&
                memcmp(note + 1, name, note->n_namesz) == 0)
                return (const void *)descriptor;
        }
    }
    return NULL;
}

static void find_build_id(struct loaded_module *module)
{
    size_t size;
    const uint8_t *id = module_note(module, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &size);

    for (size_t i = 0; id && size <= MAX_BUILD_ID && i < size; i++) {
        module->build_id[2 * i] = "0123456789abcdef"[id[i] >> 4];
        module->build_id[2 * i + 1] = "0123456789abcdef"[id[i] & 15];
    }
}

/* Appends `name` to the directory in `path`, and returns whether that file exists. */
static bool exists_in(char *path, const char *name)
{
    const size_t length = strlen(path);

    if (length == 0 || length + 1 + strlen(name) >= PATH_MAX)
        return false;
    path[length] = '/';
    memcpy(path + length + 1, name, strlen(name) + 1);
    return access(path, F_OK) == 0;
}

/* A relative name is resolved against the working directory, or else against the initial one. */
static const char *intern_path(const char *name)
{
    static struct intern_set paths;
    char *joined = *name == '/' ? NULL : arena_allocate(PATH_MAX);

    if (joined && ((getcwd(joined, PATH_MAX) && exists_in(joined, name)) ||
                   exists_in(memcpy(joined, initial_directory, PATH_MAX), name)))
        name = joined;

    const struct interned *kept =
        intern_add(&paths, &(struct interned){0}, sizeof *kept, name, strlen(name) + 1);
    arena_free(joined, PATH_MAX);
    return kept ? kept->key : NULL;
}

static void identify_by_size_and_time(struct loaded_module *module)
{
    struct stat file;

    if (stat(module->path, &file) != 0)
        return;
    module->size = (uint64_t)file.st_size;
    module->modified = (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
}

/*
 * The description is interned. So a library that is opened and closed again and again gets the same
 * one each time, and neither it nor its stacks take more memory.
 */
static const struct loaded_module *describe(const struct dl_find_object *object)
{
    const char *name = object->dlfo_link_map->l_name;
    struct loaded_module module;

    memset(&module, 0, sizeof module); /* its padding is part of the key */
    module.kind = MODULE_ELF;
    module.bias = object->dlfo_link_map->l_addr;
    module.path = intern_path(*name ? name : executable);
    if (!module.path)
        return NULL;
    find_segments(&module, object);
    find_build_id(&module);
    if (!module.build_id[0])
        identify_by_size_and_time(&module);
    return intern_add(&modules, &module, sizeof module, &module, sizeof module);
}

/* Caches the module that was last seen in one mapping, and the epoch in which it was seen. */
struct mapping {
    struct interned interned;
    const struct loaded_module *_Atomic module;
    _Atomic unsigned epoch;
};

const struct loaded_module *module_at(uintptr_t address)
{
    static struct intern_set mappings;
    const unsigned now = modules_epoch();
    struct dl_find_object object;

    if (_dl_find_object((void *)address, &object) != 0)
        return NULL;

    const void *const key[] = {object.dlfo_link_map, object.dlfo_map_start, object.dlfo_eh_frame};
    struct mapping *mapping =
        intern_add(&mappings, &(struct mapping){0}, sizeof *mapping, key, sizeof key);
    if (!mapping)
        return NULL;
    /* The two acquires pair with the two releases below. */
    const struct loaded_module *module =
        atomic_load_explicit(&mapping->epoch, memory_order_acquire) == now
            ? atomic_load_explicit(&mapping->module, memory_order_acquire)
            : NULL;
    if (!module && (module = describe(&object))) {
        atomic_store_explicit(&mapping->module, module, memory_order_release);
        atomic_store_explicit(&mapping->epoch, now, memory_order_release);
    }
    return module;
}

/*
 * Choosing the primary copy (see copies.h). Each copy has an ELF note that points to its struct
 * sync_copy, so the copies find each other whatever their symbols' visibility. If there is a
 * primary already, a new copy becomes a secondary. Otherwise the main program's copy becomes the
 * primary, since it is never unloaded, or the new copy does if the main program has none.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

#include "copies/copies.h"
#include "copies/forward.h"
#include "platform/platform.h"

/* Before 2.34 they are in glibc's libdl, which a program that loads nothing need not link. */
#pragma weak dlsym
#pragma weak dlclose

/* The note's type. Change it with the record, the entry points, or the layout of any object. */
#ifndef SYNC_COPY_VERSION /* a test builds another */
#define SYNC_COPY_VERSION 4
#endif

_Static_assert(sizeof(struct sync_entry_points) == 91 * sizeof(void (*)(void)),
               "the entry points have changed, so the version must too");

#define COPY_NOTE_NAME "libsync"
#define COPY_QUOTE(text) #text
#define COPY_TEXT_OF(macro) COPY_QUOTE(macro)

enum copy_role {
    COPY_UNDECIDED,
    COPY_PRIMARY,
    COPY_SECONDARY,
    COPY_RETIRED, /* a primary that is being unloaded */
};

struct sync_copy {
    uint32_t role; /* atomic. It is the first member in every version */
    const struct sync_entry_points *entry_points;
};

#define ENTRY_POINT(name) name,
static const struct sync_entry_points own_entry_points = {SYNC_ENTRY_POINTS(ENTRY_POINT)};
#undef ENTRY_POINT

__attribute__((used, visibility("hidden"))) struct sync_copy sync_this_copy = {
    .entry_points = &own_entry_points};

/*
 * The note's descriptor holds the offset from itself to sync_this_copy, which needs no relocation
 * at load time.
 */
/* clang-format off */
__asm__(".pushsection .note.libsync, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " COPY_TEXT_OF(SYNC_COPY_VERSION) "\n"
        ".asciz \"" COPY_NOTE_NAME "\"\n"
        ".long sync_this_copy - .\n"
        ".popsection");
/* clang-format on */

struct found_copy {
    struct sync_copy *copy;
    const char *module; /* empty for the main program */
    uint32_t version;
};

/* What the scan of the loaded modules found. It is written before this copy's role is published. */
static struct copy_scan {
    struct found_copy self, primary, in_main_program;
    struct found_copy other_version;
    size_t modules;
} module_scan;

static void *primary_handle;

static uint32_t role_of(const struct sync_copy *copy)
{
    /* Pairs with the release in set_role(). */
    return SYNC_IMPL_LOAD(&copy->role, ACQUIRE);
}

static void set_role(struct sync_copy *copy, enum copy_role role)
{
    /* Pairs with the acquire in role_of(). */
    SYNC_IMPL_STORE(&copy->role, (uint32_t)role, RELEASE);
}

static void note_copy(struct found_copy found)
{
    if (found.copy == &sync_this_copy)
        module_scan.self = found;
    if (found.version != SYNC_COPY_VERSION)
        module_scan.other_version = found;
    else if (role_of(found.copy) == COPY_PRIMARY)
        module_scan.primary = found;
    else if (module_scan.modules == 0 && role_of(found.copy) == COPY_UNDECIDED)
        module_scan.in_main_program = found;
}

static void read_notes(const struct dl_phdr_info *module, const ElfW(Phdr) * segment)
{
    const uintptr_t padding = segment->p_align == 8 ? 7 : 3;
    const uintptr_t start = module->dlpi_addr + segment->p_vaddr;

    for (uintptr_t at = start; at + sizeof(ElfW(Nhdr)) <= start + segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const uintptr_t descriptor = (at + sizeof *note + note->n_namesz + padding) & ~padding;

        if (note->n_namesz == sizeof COPY_NOTE_NAME && note->n_descsz == sizeof(int32_t) &&
            memcmp(note + 1, COPY_NOTE_NAME, sizeof COPY_NOTE_NAME) == 0) {
            const intptr_t distance = *(const int32_t *)descriptor;

            note_copy((struct found_copy){(struct sync_copy *)(descriptor + (uintptr_t)distance),
                                          module->dlpi_name, note->n_type});
        }
        at = (descriptor + note->n_descsz + padding) & ~padding;
    }
}

static int scan_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_NOTE)
            read_notes(module, &module->dlpi_phdr[i]);
    }
    /* Version 0 of the library has no note, so it is recognized by its file name. */
    if (strstr(module->dlpi_name, "libsync.so.0"))
        module_scan.other_version = (struct found_copy){.module = module->dlpi_name};
    module_scan.modules++;
    return 0;
}

/* It runs as a callback of dl_iterate_phdr, whose lock lets one election run at a time. */
static int elect(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    if (module_scan.modules > 0)
        return 1;
    (void)dl_iterate_phdr(scan_module, NULL);
    if (!module_scan.primary.copy)
        module_scan.primary = module_scan.in_main_program.copy
                                  ? module_scan.in_main_program
                                  : (struct found_copy){.copy = &sync_this_copy};
    set_role(module_scan.primary.copy, COPY_PRIMARY);
    if (module_scan.primary.copy != &sync_this_copy)
        set_role(&sync_this_copy, COPY_SECONDARY);
    return 1;
}

const struct sync_entry_points *sync_copy_find_primary(void)
{
    if (role_of(&sync_this_copy) == COPY_UNDECIDED)
        (void)dl_iterate_phdr(elect, NULL);
    return role_of(&sync_this_copy) == COPY_SECONDARY ? module_scan.primary.copy->entry_points
                                                      : NULL;
}

static const char *module_name(const struct found_copy *found)
{
    return found->module && *found->module ? found->module : "the main program";
}

/* dlopen is looked up at run time: a direct reference makes every static link with glibc warn. */
static void *keep_loaded(const char *module)
{
    void *(*open_module)(const char *, int) = NULL;

    if (dlsym)
        *(void **)&open_module = dlsym(RTLD_DEFAULT, "dlopen");
    return open_module ? open_module(module, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The loader's lock keeps the primary loaded from the election until the dlopen. */
bool sync_copy_load(void)
{
    const int saved_errno = errno;

    (void)dl_iterate_phdr(elect, NULL);

    const bool is_secondary = role_of(&sync_this_copy) == COPY_SECONDARY;
    if (module_scan.other_version.module)
        sync_platform_print("the copies in %s (version %d) and %s (version %u) cannot share locks. "
                            "Build both with the same libsync",
                            module_name(&module_scan.self), SYNC_COPY_VERSION,
                            module_name(&module_scan.other_version),
                            module_scan.other_version.version);
    /* The libc that a static program loads for its plugins lists no modules. */
    if (module_scan.modules == 0)
        sync_platform_print("a plugin of a statically linked program cannot share locks with "
                            "other modules. Link the program dynamically");
    if (is_secondary && *module_scan.primary.module)
        primary_handle = keep_loaded(module_scan.primary.module);
    errno = saved_errno;
    return !is_secondary;
}

void sync_copy_unload(void)
{
    if (role_of(&sync_this_copy) == COPY_PRIMARY)
        set_role(&sync_this_copy, COPY_RETIRED);
    if (primary_handle)
        (void)dlclose(primary_handle);
}

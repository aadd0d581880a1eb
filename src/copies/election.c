/*
 * Each copy has an ELF note that leads to its record, so the copies find each other whatever their
 * symbols' visibility. A copy follows the primary if there is one. Otherwise the main program's
 * copy becomes the primary, since it is never unloaded, or else the copy itself does.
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
#define SYNC_COPY_VERSION 1
#endif

#define COPY_NOTE_NAME "libsync"
#define COPY_QUOTE(text) #text
#define COPY_TEXT_OF(macro) COPY_QUOTE(macro)

enum copy_role {
    COPY_UNDECIDED,
    COPY_PRIMARY,
    COPY_FOLLOWER,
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

/* The descriptor is the record's distance from it, which needs no relocation at load time. */
/* clang-format off */
__asm__(".pushsection .note.libsync, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " COPY_TEXT_OF(SYNC_COPY_VERSION) "\n"
        ".asciz \"" COPY_NOTE_NAME "\"\n"
        ".long sync_this_copy - .\n"
        ".popsection");
/* clang-format on */

struct copy_sighting {
    struct sync_copy *copy;
    const char *module; /* empty for the main program */
    uint32_t version;
};

/* Written by the election, before the role. */
static struct copy_census {
    struct copy_sighting self, primary, in_main_program;
    struct copy_sighting stranger; /* of another version */
    size_t modules;
} census;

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

static void note_copy(struct copy_sighting sighting)
{
    if (sighting.copy == &sync_this_copy)
        census.self = sighting;
    if (sighting.version != SYNC_COPY_VERSION)
        census.stranger = sighting;
    else if (role_of(sighting.copy) == COPY_PRIMARY)
        census.primary = sighting;
    else if (census.modules == 0 && role_of(sighting.copy) == COPY_UNDECIDED)
        census.in_main_program = sighting;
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

            note_copy((struct copy_sighting){(struct sync_copy *)(descriptor + (uintptr_t)distance),
                                             module->dlpi_name, note->n_type});
        }
        at = (descriptor + note->n_descsz + padding) & ~padding;
    }
}

static int survey_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_NOTE)
            read_notes(module, &module->dlpi_phdr[i]);
    }
    /* That release has no note. */
    if (strstr(module->dlpi_name, "libsync.so.0"))
        census.stranger = (struct copy_sighting){.module = module->dlpi_name};
    census.modules++;
    return 0;
}

/* It runs as a callback of dl_iterate_phdr, whose lock lets one election run at a time. */
static int elect(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    if (census.modules > 0)
        return 1;
    (void)dl_iterate_phdr(survey_module, NULL);
    if (!census.primary.copy)
        census.primary = census.in_main_program.copy
                             ? census.in_main_program
                             : (struct copy_sighting){.copy = &sync_this_copy};
    set_role(census.primary.copy, COPY_PRIMARY);
    if (census.primary.copy != &sync_this_copy)
        set_role(&sync_this_copy, COPY_FOLLOWER);
    return 1;
}

const struct sync_entry_points *sync_copy_find_primary(void)
{
    if (role_of(&sync_this_copy) == COPY_UNDECIDED)
        (void)dl_iterate_phdr(elect, NULL);
    return role_of(&sync_this_copy) == COPY_FOLLOWER ? census.primary.copy->entry_points : NULL;
}

static const char *module_name(const struct copy_sighting *sighting)
{
    return sighting->module && *sighting->module ? sighting->module : "the main program";
}

/* To name dlopen itself would make glibc's linker warning fire in every static link. */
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

    const bool follows = role_of(&sync_this_copy) == COPY_FOLLOWER;
    if (census.stranger.module)
        sync_platform_print("the copies in %s (version %d) and %s (version %u) cannot share locks. "
                            "Build both with the same libsync",
                            module_name(&census.self), SYNC_COPY_VERSION,
                            module_name(&census.stranger), census.stranger.version);
    /* The libc that a static program loads for its plugins lists no modules. */
    if (census.modules == 0)
        sync_platform_print("a plugin of a statically linked program cannot share locks with "
                            "other modules. Link the program dynamically");
    if (follows && *census.primary.module)
        primary_handle = keep_loaded(census.primary.module);
    errno = saved_errno;
    return !follows;
}

void sync_copy_unload(void)
{
    if (role_of(&sync_this_copy) == COPY_PRIMARY)
        set_role(&sync_this_copy, COPY_RETIRED);
    if (primary_handle)
        (void)dlclose(primary_handle);
}

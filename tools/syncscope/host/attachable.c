/* Reads a program's ELF file to tell whether the agent can be preloaded into it. */
#include "host/attachable.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

extern const ElfW(Ehdr) __ehdr_start; /* the command's own ELF header, from the linker */

static bool is_program(const char *path, struct stat *file)
{
    return stat(path, file) == 0 && S_ISREG(file->st_mode) && access(path, X_OK) == 0;
}

/* Searches PATH, as execvp() will. */
static bool find_program(const char *name, char path[PATH_MAX], struct stat *file)
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path, file);
    for (const char *folder = getenv("PATH"); folder;) {
        const int length = (int)strcspn(folder, ":");

        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name) <
                PATH_MAX &&
            is_program(path, file))
            return true;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return false;
}

static bool has_dynamic_symbol(Elf *elf, const char *wanted)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

            if (name && strcmp(name, wanted) == 0 && GELF_ST_BIND(symbol.st_info) != STB_WEAK)
                return true;
        }
    }
    return false;
}

static bool mentions(const char *image, size_t size, const char *name)
{
    return memmem(image, size, name, strlen(name)) != NULL;
}

/*
 * The explorer's runtime has TSan's entry points too, so __tsan_init alone proves nothing in a
 * program that links it. gcc links the real runtime as libtsan.so, and clang links it statically.
 */
static bool has_thread_sanitizer(Elf *elf, const char *image, size_t size)
{
    return has_dynamic_symbol(elf, "__tsan_init") &&
           (!mentions(image, size, "libsyncscope-explore.so") ||
            mentions(image, size, "libtsan.so") ||
            has_dynamic_symbol(elf, "__sanitizer_set_report_path"));
}

static const char *find_obstacle(Elf *elf, const char *path)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    size_t size;
    const char *image = elf_rawfile(elf, &size);

    if (!image || !gelf_getehdr(elf, &header) || header.e_phnum == 0)
        return NULL;
    if (header.e_machine != __ehdr_start.e_machine ||
        header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
        return "it is built for another kind of processor than syncscope's agent";
    if (has_thread_sanitizer(elf, image, size))
        return "it is built with ThreadSanitizer, which the agent would upset; use another build, "
               "or for explore link it with -lsyncscope-explore in place of -fsanitize=thread";
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP || segment.p_offset > size ||
            segment.p_filesz > size - segment.p_offset)
            continue;
        return memmem(image + segment.p_offset, segment.p_filesz, "ld-musl", 7)
                   ? "it uses musl, and the agent needs glibc"
                   : NULL;
    }
    /* The dynamic loader has no PT_INTERP either, but does honour LD_PRELOAD when run directly. */
    if (strncmp(base_name(path), "ld-", 3) == 0 || strcmp(base_name(path), "ld.so") == 0)
        return NULL;
    return "it is statically linked, so nothing can be preloaded into it; link it without -static, "
           "or if it hangs use `syncscope inspect`";
}

const char *why_not_attachable(const char *name)
{
    char path[PATH_MAX];
    struct stat file;

    if (!find_program(name, path, &file))
        return NULL;
    if (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
        ((file.st_mode & S_ISGID) && file.st_gid != getgid()))
        return "it is setuid or setgid, so the loader ignores the preload; run a copy of it";

    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    (void)elf_version(EV_CURRENT);

    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const char *reason = find_obstacle(elf, path);
    elf_end(elf);
    close(descriptor);
    return reason;
}

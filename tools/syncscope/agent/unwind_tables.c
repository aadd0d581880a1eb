/*
 * Makes the agent's copy of libgcc's unwinder find unwind tables without a lock, and stop safely at
 * a bad return address. The agent is linked with --wrap for _Unwind_Find_FDE and dl_iterate_phdr.
 */
#include <dlfcn.h>
#include <stddef.h>

#include "agent/guard.h"
#include "agent/modules.h"

enum {
    TRAMPOLINE_SIZE = 16
};

struct dwarf_eh_bases {
    void *text, *data, *function;
};

typedef int module_visitor_t(struct dl_phdr_info *info, size_t size, void *data);

const void *real_find_table(void *address,
                            struct dwarf_eh_bases *bases) __asm__("__real__Unwind_Find_FDE");
const void *find_table(void *address,
                       struct dwarf_eh_bases *bases) __asm__("__wrap__Unwind_Find_FDE");
int visit_modules(module_visitor_t *visit, void *data) __asm__("__wrap_dl_iterate_phdr");

static AGENT_THREAD_LOCAL const struct loaded_module *searched_module;

/*
 * A libgcc that was built without _dl_find_object calls dl_iterate_phdr, which takes the loader's
 * lock. This replacement takes no lock, and shows it only the module that it is looking for. The
 * size that is passed excludes the loader's counters, so that libgcc does not use its cache, which
 * relies on that lock.
 */
int visit_modules(module_visitor_t *visit, void *data)
{
    const struct loaded_module *module = searched_module;

    if (!module)
        return 0;
    return visit(&(struct dl_phdr_info){module->bias, module->path, module->segments,
                                        .dlpi_phnum = (ElfW(Half))module->segment_count},
                 offsetof(struct dl_phdr_info, dlpi_adds), data);
}

static const void *find_table_in(const struct loaded_module *module, void *address,
                                 struct dwarf_eh_bases *bases)
{
    searched_module = module;
    return real_find_table(address, bases);
}

/* A dummy function, whose unwind table says that it has no caller. */
extern AGENT_HIDDEN char dead_end[];
__asm__(".pushsection .text\n"
        "dead_end:\n"
        ".cfi_startproc\n"
        ".cfi_return_column 0\n"
        ".cfi_undefined 0\n"
        "nop\n"
        ".cfi_endproc\n"
        ".popsection");

/*
 * At a return address that has no unwind table, libgcc reads the code there to see if it is a
 * signal trampoline. But a coroutine's stack may end in any word at all, and that read could fault.
 * So an address that is not known to be readable gets the table of `dead_end`.
 */
const void *find_table(void *address, struct dwarf_eh_bases *bases)
{
    const struct loaded_module *module = module_at((uintptr_t)address);
    const void *table = find_table_in(module, address, bases);

    if (table || (module && module_can_read(module, (uintptr_t)address, TRAMPOLINE_SIZE)))
        return table;
    table = find_table_in(module_at((uintptr_t)dead_end), dead_end, bases);
    bases->function = NULL; /* which tells stack.c that the stack is incomplete */
    return table;
}

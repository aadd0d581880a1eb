/*
 * At a return address that has no unwind table, libgcc reads the code there to see if it is a
 * signal trampoline. A coroutine's stack may end in any word at all. So the agent is linked with
 * --wrap, and an address that cannot be read is given a table which says that it has no caller.
 */
#include "agent/guard.h"
#include "agent/modules.h"

enum {
    TRAMPOLINE_SIZE = 16
};

struct dwarf_eh_bases {
    void *text, *data, *function;
};

const void *real_find_table(void *address,
                            struct dwarf_eh_bases *bases) __asm__("__real__Unwind_Find_FDE");
const void *find_table(void *address,
                       struct dwarf_eh_bases *bases) __asm__("__wrap__Unwind_Find_FDE");

extern AGENT_HIDDEN char dead_end[];
__asm__(".pushsection .text\n"
        "dead_end:\n"
        ".cfi_startproc\n"
        ".cfi_return_column 0\n"
        ".cfi_undefined 0\n"
        "nop\n"
        ".cfi_endproc\n"
        ".popsection");

const void *find_table(void *address, struct dwarf_eh_bases *bases)
{
    const void *table = real_find_table(address, bases);

    if (table)
        return table;

    const struct loaded_module *module = module_at((uintptr_t)address);
    if (module && module_can_read(module, (uintptr_t)address, TRAMPOLINE_SIZE))
        return NULL;
    table = real_find_table(dead_end, bases);
    bases->function = NULL; /* which tells stack.c that the stack is incomplete */
    return table;
}

#include "agent/explore/library_calls.h"

#include <string.h>

#include "agent/explore/stubs.h"

#ifdef __x86_64__
enum {
    PLT_RELOCATION = R_X86_64_JUMP_SLOT,
    GOT_RELOCATION = R_X86_64_GLOB_DAT,
};
#else
enum {
    PLT_RELOCATION = R_AARCH64_JUMP_SLOT,
    GOT_RELOCATION = R_AARCH64_GLOB_DAT,
};
#endif

enum {
    CALL_THROUGH_SLOT = 0x15,
    JUMP_THROUGH_SLOT = 0x25,
};

struct imports {
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Rela) * tables[2]; /* DT_JMPREL and DT_RELA */
    size_t counts[2];
};

static struct imports find_imports(const struct loaded_module *module)
{
    const ElfW(Phdr) *segment = module_segment(module, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = segment ? (const void *)(module->bias + segment->p_vaddr) : NULL;
    struct imports imports = {0};

    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these entries only if they are writable. */
        const void *pointer =
            (const void *)(entry->d_un.d_ptr + (segment->p_flags & PF_W ? 0 : module->bias));

        if (entry->d_tag == DT_SYMTAB)
            imports.symbols = pointer;
        else if (entry->d_tag == DT_STRTAB)
            imports.names = pointer;
        else if (entry->d_tag == DT_JMPREL || entry->d_tag == DT_RELA)
            imports.tables[entry->d_tag == DT_RELA] = pointer;
        else if (entry->d_tag == DT_PLTRELSZ || entry->d_tag == DT_RELASZ)
            imports.counts[entry->d_tag == DT_RELASZ] = entry->d_un.d_val / sizeof(ElfW(Rela));
    }
    for (size_t table = 0; table < 2; table++) {
        if (!imports.symbols || !imports.names || !imports.tables[table])
            imports.counts[table] = 0;
    }
    return imports;
}

/* Returns NULL unless the relocation is of that type, and for a symbol of another module. */
static const ElfW(Sym) *
    import_of(const struct imports *imports, const ElfW(Rela) * relocation, uint32_t type)
{
    const ElfW(Sym) *symbol = &imports->symbols[ELF64_R_SYM(relocation->r_info)];

    return ELF64_R_TYPE(relocation->r_info) == type && symbol->st_shndx == SHN_UNDEF ? symbol
                                                                                     : NULL;
}

/* Returns the offset of the symbol's slot in the module, or 0. */
static uintptr_t find_slot(const struct imports *imports, bool in_got, const char *name)
{
    for (size_t i = 0; i < imports->counts[in_got]; i++) {
        const ElfW(Sym) *symbol = import_of(imports, &imports->tables[in_got][i],
                                            in_got ? GOT_RELOCATION : PLT_RELOCATION);

        if (symbol && strcmp(imports->names + symbol->st_name, name) == 0)
            return imports->tables[in_got][i].r_offset;
    }
    return 0;
}

const void *module_import_slot(const struct loaded_module *module, const char *name)
{
    const struct imports imports = find_imports(module);
    const uintptr_t in_plt = find_slot(&imports, false, name);
    const uintptr_t slot = in_plt ? in_plt : find_slot(&imports, true, name);

    return slot ? (const void *)(module->bias + slot) : NULL;
}

/*
 * Finds x86-64's next `call *slot(%rip)` or `jmp *slot(%rip)` at or after `*at`, which starts as
 * NULL. Returns the slot, and leaves `*at` at the displacement. Returns 0 after the last.
 */
static uintptr_t next_indirect(const struct loaded_module *module, uint8_t operation, uint8_t **at)
{
    const ElfW(Phdr) *code = module_segment(module, PT_LOAD, PF_X);
    uint8_t *start = (uint8_t *)(module->bias + code->p_vaddr);
    const uint8_t *from = *at ? *at : start;
    int32_t displacement;
    uint8_t *found = memmem(from, (size_t)(start + code->p_filesz - sizeof displacement - from),
                            (const uint8_t[]){0xff, operation}, 2);

    if (!found)
        return 0;
    *at = found + 2;
    memcpy(&displacement, *at, sizeof displacement);
    return (uintptr_t)*at + sizeof displacement + (uintptr_t)(intptr_t)displacement;
}

/* LLVM calls __tsan_func_entry through the PLT even then, so the calls are counted too. */
bool module_calls_through_got(const struct loaded_module *module)
{
    const struct imports imports = find_imports(module);
    const ElfW(Phdr) *slots = module_segment(module, PT_GNU_RELRO, 0);
    unsigned calls = 0;
    uint8_t *at = NULL;

    for (uintptr_t slot; slots && (slot = next_indirect(module, CALL_THROUGH_SLOT, &at));)
        calls += slot - (module->bias + slots->p_vaddr) < slots->p_memsz;
    /* Every executable has one, in _start. */
    return calls > 1 || find_slot(&imports, true, "__tsan_func_entry") != 0;
}

/* If a function's address is taken, its entry in the PLT jumps through the slot that has that. */
static void redirect_jumps(const struct loaded_module *module, const uintptr_t *slot,
                           const uintptr_t *new_slot)
{
    uint8_t *at = NULL;

    for (uintptr_t used; (used = next_indirect(module, JUMP_THROUGH_SLOT, &at));) {
        if (used == (uintptr_t)slot)
            memcpy(at, &(int32_t){(int32_t)((intptr_t)new_slot - (intptr_t)at - 4)},
                   sizeof(int32_t));
    }
}

void library_calls_divert(const struct loaded_module *module, bool uses_got,
                          bool (*is_wanted)(const char *name, uintptr_t target),
                          volatile bool *flag)
{
    const struct imports imports = find_imports(module);
    const ElfW(Phdr) *slots = module_segment(module, PT_GNU_RELRO, 0);
    const ElfW(Phdr) *code = module_segment(module, PT_LOAD, PF_X);
    struct stub *const stubs = stubs_open(module, imports.counts[0] + 2 * imports.counts[1]);
    struct stub *next = stubs;

    segment_allow_writes(module, code, true);
    segment_allow_writes(module, slots, true);
    for (size_t table = 0; table < 2; table++) {
        for (size_t i = 0; i < imports.counts[table]; i++) {
            const ElfW(Rela) *relocation = &imports.tables[table][i];
            const ElfW(Sym) *symbol =
                import_of(&imports, relocation, table ? GOT_RELOCATION : PLT_RELOCATION);
            uintptr_t *slot = (uintptr_t *)(module->bias + relocation->r_offset);

            if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !*slot ||
                !is_wanted(imports.names + symbol->st_name, *slot))
                continue;
            stub_write(next, flag, *slot);
            if (table == 1 && !uses_got) {
                redirect_jumps(module, slot, &next[1].target); /* that stub is only a slot */
                next[1].target = (uintptr_t)next;
                next += 2;
            } else {
                *slot = (uintptr_t)next++;
            }
        }
    }
    stubs_close(stubs, (size_t)(next - stubs));
    segment_allow_writes(module, slots, false);
    segment_allow_writes(module, code, false);
}

#include "agent/explore/library_calls.h"

#include <string.h>

#include "agent/dynamic_symbols.h"
#include "agent/explore/allocation.h"
#include "agent/explore/stubs.h"

#if __ELF_NATIVE_CLASS == 64
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

enum {
    CALL_THROUGH_SLOT = 0x15,
    JUMP_THROUGH_SLOT = 0x25,
};

/* Where there are no stubs a slot is only read, so any relocation will do. */
static bool fills_slot(const ElfW(Rel) * relocation, bool is_in_got)
{
#if HAS_STUBS && defined(__x86_64__)
    return ELF64_R_TYPE(relocation->r_info) == (is_in_got ? R_X86_64_GLOB_DAT : R_X86_64_JUMP_SLOT);
#elif HAS_STUBS
    return ELF64_R_TYPE(relocation->r_info) ==
           (is_in_got ? R_AARCH64_GLOB_DAT : R_AARCH64_JUMP_SLOT);
#else
    (void)relocation, (void)is_in_got;
    return true;
#endif
}

/* A processor's relocations all have an addend, or none does. It comes last, and is not needed. */
struct import_iterator module_imports(const struct loaded_module *module)
{
    const ElfW(Phdr) *dynamic = module_segment(module, PT_DYNAMIC, 0);
    const struct link_map *map = dynamic ? link_map_at(module->bias + dynamic->p_vaddr) : NULL;

    if (!map)
        return (struct import_iterator){0};

    const bool has_addends =
        dynamic_entry(map, DT_RELA) || dynamic_entry(map, DT_PLTREL) == DT_RELA;
    const size_t size = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    return (struct import_iterator){
        .module = map,
        .symbols = dynamic_table(map, DT_SYMTAB),
        .names = dynamic_table(map, DT_STRTAB),
        .entry_size = size,
        .plt = {dynamic_table(map, DT_JMPREL), dynamic_entry(map, DT_PLTRELSZ) / size},
        .got = {dynamic_table(map, has_addends ? DT_RELA : DT_REL),
                dynamic_entry(map, has_addends ? DT_RELASZ : DT_RELSZ) / size},
    };
}

bool next_import(struct import_iterator *imports, struct import *import)
{
    while (imports->plt.left || imports->got.left) {
        const bool is_in_got = !imports->plt.left;
        struct relocations *table = is_in_got ? &imports->got : &imports->plt;
        const ElfW(Rel) *relocation = (const void *)table->next;
        const ElfW(Sym) *symbol = &imports->symbols[RELOCATION_SYMBOL(relocation->r_info)];

        table->next += imports->entry_size;
        table->left--;
        if (fills_slot(relocation, is_in_got) && symbol->st_shndx == SHN_UNDEF) {
            *import = (struct import){imports->names + symbol->st_name,
                                      (uintptr_t *)(imports->module->l_addr + relocation->r_offset),
                                      ELF64_ST_TYPE(symbol->st_info) == STT_FUNC, is_in_got};
            return true;
        }
    }
    return false;
}

static const void *find_slot(struct import_iterator imports, const char *name)
{
    for (struct import import; next_import(&imports, &import);) {
        if (strcmp(import.name, name) == 0)
            return import.slot;
    }
    return NULL;
}

const void *module_import_slot(const struct loaded_module *module, const char *name)
{
    return find_slot(module_imports(module), name);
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
    uint8_t *found = memmem(from, (size_t)(start + code->p_filesz - sizeof(int32_t) - from),
                            (const uint8_t[]){0xff, operation}, 2);

    if (!found)
        return 0;
    *at = found + 2;
    return (uintptr_t)displacement_target(*at);
}

/* LLVM calls __tsan_func_entry through the PLT even then, so the calls are counted too. */
bool module_calls_through_got(const struct loaded_module *module)
{
    struct import_iterator in_got = module_imports(module);
    const ElfW(Phdr) *slots = module_segment(module, PT_GNU_RELRO, 0);
    unsigned calls = 0;
    uint8_t *at = NULL;

    in_got.plt.left = 0;
    for (uintptr_t slot; slots && (slot = next_indirect(module, CALL_THROUGH_SLOT, &at));)
        calls += slot - (module->bias + slots->p_vaddr) < slots->p_memsz;
    /* Every executable has one, in _start. */
    return calls > 1 || find_slot(in_got, "__tsan_func_entry");
}

struct moved_slot {
    uint64_t key; /* its address */
    const uintptr_t *new_slot;
};

/* If a function's address is taken, its entry in the PLT jumps through the slot that has that. */
static void redirect_jumps(const struct loaded_module *module, const struct table *moved)
{
    uint8_t *at = NULL;

    for (uint64_t slot; moved->count && (slot = next_indirect(module, JUMP_THROUGH_SLOT, &at));) {
        const uint32_t row = table_find(moved, &slot);

        if (row != NO_ROW)
            displacement_set(at, ((const struct moved_slot *)table_row(moved, row))->new_slot);
    }
}

static bool next_wanted(struct import_iterator *imports, struct import *import,
                        bool (*is_wanted)(const char *name, uintptr_t target))
{
    while (next_import(imports, import)) {
        if (import->is_function && *import->slot && is_wanted(import->name, *import->slot))
            return true;
    }
    return false;
}

bool library_calls_divert(const struct loaded_module *module, bool uses_got,
                          bool (*is_wanted)(const char *name, uintptr_t target),
                          volatile bool *flag)
{
    struct import_iterator imports = module_imports(module);
    struct import import;

    if (!HAS_STUBS)
        return !next_wanted(&imports, &import, is_wanted);

    const ElfW(Phdr) *slots = module_segment(module, PT_GNU_RELRO, 0);
    const ElfW(Phdr) *code = module_segment(module, PT_LOAD, PF_X);
    struct stub *const stubs = stubs_open(module, imports.plt.left + 2 * imports.got.left);
    struct stub *next = stubs;
    struct table moved = TABLE_OF(struct moved_slot);

    segment_allow_writes(module, code, true);
    segment_allow_writes(module, slots, true);
    while (next_wanted(&imports, &import, is_wanted)) {
        stub_write(next, flag, *import.slot);
        if (import.is_in_got && !uses_got) {
            struct moved_slot *slot = row_or_stop(&moved, &(uint64_t){(uintptr_t)import.slot});

            next[1].target = (uintptr_t)next; /* that stub is only a slot */
            slot->new_slot = &next[1].target;
            next += 2;
        } else {
            *import.slot = (uintptr_t)next++;
        }
    }
    stubs_close(stubs, (size_t)(next - stubs));
    redirect_jumps(module, &moved);
    table_clear(&moved);
    segment_allow_writes(module, slots, false);
    segment_allow_writes(module, code, false);
    return true;
}

#include "agent/explore/static_calls.h"

#include <stdio.h>
#include <string.h>

#include "agent/dynamic_symbols.h"
#include "agent/explore/allocation.h"
#include "agent/explore/library_calls.h"
#include "agent/explore/stubs.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    INDIRECT = 0xff, /* the opcode of an indirect call or jump, and of an increment */
    LOCK = 0xf0,
    LONGEST_PATTERN = 16,
};

/* .eh_frame_hdr, in the encodings that every linker uses. Its addresses are relative to itself. */
struct unwind_table {
    uint8_t version, encodings[3];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, frame;
    } functions[];
};

/* An import of which the runtime has a version that checks its accesses. */
struct checked_import {
    uint64_t key; /* the address of its slot */
    uintptr_t version;
    const struct stub *stub; /* which leads there */
};

struct scan {
    const struct unwind_table *table;
    uint8_t *start, *end;   /* of the code */
    const void *entry_slot; /* where the module has the address of __tsan_func_entry */
    struct stub *stubs;     /* by function. One whose `target` is 0 is not used */
    struct table checked;   /* of struct checked_import */
};

static uint8_t *start_of(const struct scan *scan, uint32_t function)
{
    return function < scan->table->count
               ? (uint8_t *)scan->table + scan->table->functions[function].start
               : scan->end;
}

/* Returns the stub of the function that starts at that address, or NULL if none does. */
static struct stub *stub_for(const struct scan *scan, const uint8_t *address)
{
    uint32_t low = 0;

    if (address < scan->start || address >= scan->end)
        return NULL;
    for (uint32_t high = scan->table->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;

        if (start_of(scan, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return start_of(scan, low) == address ? &scan->stubs[low] : NULL;
}

/* If the code is an entry of the PLT, returns the slot that it jumps through. Otherwise NULL. */
static const void *slot_of_entry(const struct scan *scan, const uint8_t *code)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};

    if (code < scan->start || code > scan->end - LONGEST_PATTERN)
        return NULL;
    code += memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    code += *code == 0xf2; /* bnd */
    return code[0] == INDIRECT && code[1] == 0x25 ? displacement_target(code + 2) : NULL;
}

static bool is_one_of(uint8_t byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* An exchange with memory, mfence, or an instruction with a memory operand after a lock prefix. */
static bool is_atomic(const uint8_t *at)
{
    if (*at != LOCK)
        return (is_one_of(at[0], "\x86\x87") && at[1] < 0xc0) || memcmp(at, "\x0f\xae\xf0", 3) == 0;
    at++;
    at += *at == 0x66;
    at += (*at & 0xf0) == 0x40;
    if (*at == 0x0f)
        return is_one_of(at[1], "\xab\xb0\xb1\xb3\xba\xbb\xc0\xc1\xc7") && at[2] < 0xc0;
    return is_one_of(at[0], "\x01\x08\x09\x20\x21\x29\x31\x80\x81\x83\xfe\xff") && at[1] < 0xc0 &&
           (at[1] & 0x38) != 0x38;
}

/* A call or a jump through the GOT or through a register counts too. */
static bool is_call(const struct scan *scan, const uint8_t *at)
{
    if (*at == CALL || *at == JUMP)
        return stub_for(scan, displacement_target(at + 1)) ||
               slot_of_entry(scan, displacement_target(at + 1));
    return *at == INDIRECT && at[-1] != 0xff && at[-1] != 0x00 &&
           (at[1] == 0x15 || at[1] == 0x25 || (at[1] & 0xf8) == 0xd0);
}

/* Returns whether the function is instrumented. Any other, outside the PLT, gets a stub. */
static bool classify(const struct scan *scan, uint32_t function, volatile bool *calls_leaf,
                     volatile bool *calls_other)
{
    const uint8_t *start = start_of(scan, function);
    const uint8_t *end = start_of(scan, function + 1);
    bool is_leaf = true;

    if (start < scan->start || end > scan->end || slot_of_entry(scan, start))
        return false;
    for (const uint8_t *at = start; at < end && at < scan->end - LONGEST_PATTERN; at++) {
        if (displacement_target(at) == scan->entry_slot ||
            (*at == CALL && slot_of_entry(scan, displacement_target(at + 1)) == scan->entry_slot))
            return true;
        is_leaf = is_leaf && !is_atomic(at) && !is_call(scan, at);
    }
    stub_write(&scan->stubs[function], is_leaf ? calls_leaf : calls_other, (uintptr_t)start);
    return false;
}

static void find_checked_imports(struct scan *scan, const struct loaded_module *module,
                                 const struct link_map *runtime)
{
    struct import_iterator imports = module_imports(module);

    for (struct import import; runtime && next_import(&imports, &import);) {
        char name[64];

        (void)snprintf(name, sizeof name, "syncscope_checked_%s", import.name);

        const void *version = module_symbol(runtime, name, false);
        if (version) {
            struct checked_import *checked =
                row_or_stop(&scan->checked, &(uint64_t){(uintptr_t)import.slot});

            checked->version = (uintptr_t)version;
        }
    }
}

static void write_checked_stubs(const struct scan *scan, struct stub *stubs)
{
    static volatile bool unused; /* every stub sets a flag */

    for (uint32_t row = 0; row < scan->checked.count; row++) {
        struct checked_import *checked = table_row(&scan->checked, row);

        stub_write(&stubs[row], &unused, checked->version);
        checked->stub = &stubs[row];
    }
}

/* The slots are left alone, because the module's other functions call through them too. */
static void divert_checked_calls(const struct scan *scan, uint32_t function)
{
    const uint8_t *end = start_of(scan, function + 1);

    for (uint8_t *at = start_of(scan, function); at < end && at < scan->end - LONGEST_PATTERN;
         at++) {
        const void *slot = *at == CALL ? slot_of_entry(scan, displacement_target(at + 1))
                           : at[0] == INDIRECT && at[1] == 0x15 ? displacement_target(at + 2)
                                                                : NULL;
        const uint32_t row =
            slot ? table_find(&scan->checked, &(uint64_t){(uintptr_t)slot}) : NO_ROW;

        if (row == NO_ROW)
            continue;

        const struct checked_import *checked = table_row(&scan->checked, row);
        if (*at == CALL)
            displacement_set(at + 1, checked->stub);
        else
            displacement_set(at + 2, &checked->stub->target);
    }
}

/* Rust makes most calls through slots of the GOT that it loads, or calls, relative to %rip. */
static void divert_at(const struct scan *scan, uint8_t *at, const uint8_t *slots, size_t size)
{
    const bool uses_slot =
        (at[0] == INDIRECT && at[1] == 0x15) || (at[0] == 0x8b && (at[1] & 0xc7) == 0x05);

    if (*at == CALL) {
        const struct stub *stub = stub_for(scan, displacement_target(at + 1));

        if (stub && stub->target)
            displacement_set(at + 1, stub);
    } else if (uses_slot && (uintptr_t)displacement_target(at + 2) - (uintptr_t)slots < size &&
               (uintptr_t)displacement_target(at + 2) % sizeof(void *) == 0) {
        const void **slot = (const void **)displacement_target(at + 2);
        const struct stub *stub = stub_for(scan, *slot);

        if (stub && stub->target)
            *slot = stub;
    }
}

void static_calls_divert(const struct loaded_module *module, bool uses_got,
                         const struct link_map *runtime, volatile bool *calls_leaf,
                         volatile bool *calls_other)
{
    static const uint8_t usual_header[] = {1, 0x1b, 0x03, 0x3b};
    const ElfW(Phdr) *unwind = module_segment(module, PT_GNU_EH_FRAME, 0);
    const ElfW(Phdr) *code = module_segment(module, PT_LOAD, PF_X);
    const ElfW(Phdr) *slots = uses_got ? module_segment(module, PT_GNU_RELRO, 0) : NULL;

    if (!HAS_STUBS ||
        ((const ElfW(Ehdr) *)(module->bias + module_segment(module, PT_LOAD, 0)->p_vaddr))
                ->e_machine != EM_X86_64 ||
        !unwind || !code ||
        memcmp((const void *)(module->bias + unwind->p_vaddr), usual_header, sizeof usual_header) !=
            0)
        return;

    struct scan scan = {(const void *)(module->bias + unwind->p_vaddr),
                        (uint8_t *)(module->bias + code->p_vaddr),
                        (uint8_t *)(module->bias + code->p_vaddr + code->p_filesz),
                        .entry_slot = module_import_slot(module, "__tsan_func_entry"),
                        .checked = TABLE_OF(struct checked_import)};
    if (!scan.entry_slot)
        return;
    find_checked_imports(&scan, module, runtime);

    const size_t stub_count = (size_t)scan.table->count + scan.checked.count;
    scan.stubs = stubs_open(module, stub_count);
    write_checked_stubs(&scan, scan.stubs + scan.table->count);
    segment_allow_writes(module, code, true);
    for (uint32_t function = 0; function < scan.table->count; function++) {
        if (classify(&scan, function, calls_leaf, calls_other) && scan.checked.count)
            divert_checked_calls(&scan, function);
    }
    stubs_close(scan.stubs, stub_count);
    table_clear(&scan.checked);

    segment_allow_writes(module, slots, true);
    for (uint8_t *at = scan.start; at < scan.end - LONGEST_PATTERN; at++)
        divert_at(&scan, at, slots ? (const uint8_t *)(module->bias + slots->p_vaddr) : NULL,
                  slots ? slots->p_memsz : 0);
    segment_allow_writes(module, slots, false);
    segment_allow_writes(module, code, false);
}

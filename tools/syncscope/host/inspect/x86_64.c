#include "host/inspect/x86_64.h"

#include <string.h>

#include "host/inspect/calls.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"

enum {
    MOVE_TO_EAX = 0xb8, /* and the next seven opcodes, for the other registers */
    CALL_DIRECT = 0xe8,
    CALL_THROUGH_RIP = 0x15ff,
    JUMP_THROUGH_RIP = 0x25ff,
    BND_PREFIX = 0xf2,
    LONGEST_PROLOGUE = 64,
    LONGEST_FUNCTION = 1 << 14,
};

#define ENDBR64 0xfa1e0ff3U

static int64_t signed_u32(struct target *target, uint64_t address)
{
    return (int32_t)memory_u32(target, address);
}

bool code_is_generic_syscall(struct target *target, uint64_t pc)
{
    /* mov 8(%rsp),%r9; syscall */
    static const unsigned char ending[] = {0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05};
    unsigned char code[sizeof ending];

    return memory_read(target, pc - sizeof code, code, sizeof code) &&
           memcmp(code, ending, sizeof code) == 0;
}

long code_syscall_number(struct target *target, uint64_t pc)
{
    /* The calls that restart are the sleeps, poll and futex. libc has functions for the others. */
    if (code_is_generic_syscall(target, pc))
        return CALL_FUTEX;
    for (uint64_t at = pc - 7; pc - at < 40; at--) {
        if (memory_byte(target, at) == MOVE_TO_EAX && call_name(memory_u32(target, at + 1)))
            return memory_u32(target, at + 1);
    }
    return PROC_NO_SYSCALL;
}

/* The length of the instruction at `code` if it is an indirect call, or else 0. */
static unsigned indirect_call_length(const unsigned char *code)
{
    const unsigned mode = code[1] >> 6;
    const unsigned base = code[1] & 7;
    const unsigned has_index = mode != 3 && base == 4;
    const bool has_long_offset =
        mode == 2 || (mode == 0 && (base == 5 || (has_index && (code[2] & 7) == 5)));

    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    return 2 + has_index + (has_long_offset ? 4 : mode == 1);
}

bool code_is_return_address(struct target *target, uint64_t address, uint64_t *callee)
{
    unsigned char code[8] = {0}; /* the last byte is spare */

    *callee = 0;
    if (!module_at(target, address) || !memory_read(target, address - 7, code, 7))
        return false;
    if (code[2] == CALL_DIRECT &&
        module_at(target, address + (uint64_t)signed_u32(target, address - 4))) {
        *callee = address + (uint64_t)signed_u32(target, address - 4);
        return true;
    }
    for (unsigned length = 2; length <= 7; length++) {
        if (indirect_call_length(&code[7 - length]) == length)
            return true;
    }
    return false;
}

uint64_t code_imported_callee(struct target *target, uint64_t return_address)
{
    uint64_t next = return_address + (uint64_t)signed_u32(target, return_address - 4);

    if ((uint16_t)memory_u32(target, return_address - 6) == CALL_THROUGH_RIP)
        return memory_word(target, next);
    if (memory_byte(target, return_address - 5) != CALL_DIRECT || !module_at(target, next))
        return 0;
    next += memory_u32(target, next) == ENDBR64 ? 4 : 0;
    next += memory_byte(target, next) == BND_PREFIX;
    return (uint16_t)memory_u32(target, next) == JUMP_THROUGH_RIP
               ? memory_word(target, next + 6 + (uint64_t)signed_u32(target, next + 2))
               : 0;
}

uint64_t code_frame_size(struct target *target, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end && at - start < LONGEST_PROLOGUE; at++) {
        const uint32_t code = memory_u32(target, at);

        if (code == 0x80c48348) /* add $-128,%rsp */
            return 128;
        if ((code & 0x80ffffff) == 0xec8348) /* sub $BYTE,%rsp */
            return code >> 24;
        if ((code & 0xffffff) == 0xec8148) /* sub $WORD,%rsp */
            return memory_u32(target, at + 3);
    }
    return 0;
}

bool code_resizes_frame(struct target *target, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end && at - start < LONGEST_FUNCTION; at++) {
        const uint32_t code = memory_u32(target, at) & 0xffffff;

        /* sub %REGISTER,%rsp; and $BYTE,%rsp */
        if ((code & 0xc7fffb) == 0xc42948 || code == 0xe48348)
            return true;
    }
    return false;
}

size_t code_addresses(struct target *target, uint64_t start, uint64_t end, uint64_t *addresses,
                      size_t room)
{
    const struct target_module *module = module_at(target, start);
    size_t count = 0;

    for (uint64_t at = start; module && at + 5 <= end && count < room; at++) {
        const uint8_t byte = memory_byte(target, at);
        const bool is_relative = (byte & 0xc7) == 5; /* a ModR/M byte for OFFSET(%rip) */

        if (byte == CALL_DIRECT && (addresses[count] = code_imported_callee(target, at + 5)))
            count++;
        if (!is_relative && (byte & ~7) != MOVE_TO_EAX)
            continue;

        const uint64_t address = (is_relative ? at + 5 : 0) + (uint64_t)signed_u32(target, at + 1);
        if (address >= module->start && address < module->end)
            addresses[count++] = address;
    }
    return count;
}

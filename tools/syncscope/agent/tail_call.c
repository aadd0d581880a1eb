/* Decodes x86-64 call instructions and PLT stubs. On other architectures no target is known. */
#include "agent/tail_call.h"

#include <string.h>

#include "agent/modules.h"

#ifdef __x86_64__

static bool has_bytes(const struct loaded_module *module, uintptr_t at, const char *bytes)
{
    return module_can_read(module, at, strlen(bytes) + sizeof(int32_t)) &&
           memcmp((const void *)at, bytes, strlen(bytes)) == 0;
}

/* The address named by the relative operand in the last four bytes before `end`. */
static uintptr_t operand(uintptr_t end)
{
    int32_t distance;

    memcpy(&distance, (const void *)(end - sizeof distance), sizeof distance);
    return end + (uintptr_t)(intptr_t)distance;
}

static uintptr_t through_got(const struct loaded_module *module, uintptr_t end)
{
    uintptr_t target = 0;

    if (module_can_read(module, operand(end), sizeof target))
        memcpy(&target, (const void *)operand(end), sizeof target);
    return target;
}

uintptr_t call_target(uintptr_t return_address)
{
    const struct loaded_module *module = module_at(return_address - 1);

    if (!module)
        return 0;
    if (has_bytes(module, return_address - 6, "\xff\x15")) /* call *x(%rip) */
        return through_got(module, return_address);
    if (!has_bytes(module, return_address - 5, "\xe8")) /* call x */
        return 0;

    uintptr_t stub = operand(return_address);
    if (has_bytes(module, stub, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        stub += 4;
    if (has_bytes(module, stub, "\xf2")) /* bnd */
        stub += 1;
    if (has_bytes(module, stub, "\xff\x25")) /* jmp *x(%rip) */
        return through_got(module, stub + 6);
    return module_can_read(module, stub, 1) ? operand(return_address) : 0;
}

#else

uintptr_t call_target(uintptr_t return_address)
{
    (void)return_address;
    return 0;
}

#endif

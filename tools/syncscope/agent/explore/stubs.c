#include "agent/explore/stubs.h"

#include <sys/mman.h>
#include <unistd.h>

#include "agent/explore/allocation.h"

/* A compiler may assume that a function that it can see leaves most registers as they were. */
#ifdef __x86_64__
static const uint8_t stub_code[24] = {
    0x50,                          /* push %rax */
    0x48, 0x8b, 0x05, 16, 0, 0, 0, /* mov flag(%rip), %rax */
    0xc6, 0x00, 1,                 /* movb $1, (%rax) */
    0x58,                          /* pop %rax */
    0xff, 0x25, 14,   0,  0, 0,    /* jmp *target(%rip) */
};
#elif defined(__aarch64__)
static const uint32_t stub_code[6] = {
    0x580000d0, /* ldr x16, flag */
    0x52800031, /* mov w17, #1 */
    0x39000211, /* strb w17, [x16] */
    0x580000b0, /* ldr x16, target */
    0xd61f0200, /* br x16 */
};
#else
static const uint8_t stub_code[1]; /* not used */
#endif

enum {
    SEARCH_STEP = 1 << 20,
    SEARCH_DISTANCE = 1 << 30,
};

const ElfW(Phdr) * module_segment(const struct loaded_module *module, uint32_t type, uint32_t flags)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        if (module->segments[i].p_type == type && (module->segments[i].p_flags & flags) == flags)
            return &module->segments[i];
    }
    return NULL;
}

/* It looks below the module, since the heap grows up from the end of an executable. */
struct stub *stubs_open(const struct loaded_module *module, size_t count)
{
    const uintptr_t start = module->bias + module_segment(module, PT_LOAD, 0)->p_vaddr;

    for (uintptr_t distance = SEARCH_STEP; distance < SEARCH_DISTANCE; distance += SEARCH_STEP) {
        const uintptr_t place =
            distance < start ? start - distance : start + SEARCH_DISTANCE + distance / 2;
        void *stubs =
            mmap((void *)(place & -(uintptr_t)getpagesize()), (count + 1) * sizeof(struct stub),
                 PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

        if (stubs != MAP_FAILED)
            return stubs;
    }
    stop_for_memory();
}

void stub_write(struct stub *stub, volatile bool *flag, uintptr_t target)
{
    memcpy(stub->code, stub_code, sizeof stub_code);
    stub->flag = flag;
    stub->target = target;
}

void stubs_close(struct stub *stubs, size_t count)
{
    __builtin___clear_cache((char *)stubs, (char *)(stubs + count));
    if (mprotect(stubs, (count + 1) * sizeof *stubs, PROT_READ | PROT_EXEC) != 0)
        stop_for_memory();
}

/* The loader leaves the last page of PT_GNU_RELRO writable, unless the segment fills it. */
void segment_allow_writes(const struct loaded_module *module, const ElfW(Phdr) * segment,
                          bool allow)
{
    if (!segment)
        return;

    const bool is_code = segment->p_flags & PF_X;
    const uintptr_t page_size = (uintptr_t)getpagesize();
    const uintptr_t start = (module->bias + segment->p_vaddr) & -page_size;
    const uintptr_t end = module->bias + segment->p_vaddr + segment->p_memsz;
    if (mprotect((void *)start, (is_code ? end : end & -page_size) - start,
                 PROT_READ | (allow ? PROT_WRITE : 0) | (is_code ? PROT_EXEC : 0)) != 0)
        stop_for_memory();
}

#include "agent/explore/state_hash.h"

#include <limits.h>
#include <sys/mman.h>
#include <unwind.h>

#include "agent/dynamic_symbols.h"
#include "agent/modules.h"
#include "agent/process.h"
#include "agent/real.h"
#include "agent/stack_bounds.h"

/* The DWARF numbers of the registers that a call preserves. */
#if defined(__x86_64__)
static const int saved_registers[] = {3, 6, 12, 13, 14, 15};
#elif defined(__aarch64__)
static const int saved_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                                      29, 72, 73, 74, 75, 76, 77, 78, 79};
#else
#define REGISTERS_ARE_UNKNOWN
#endif

typedef uintptr_t __attribute__((may_alias)) word_t;

/* unwind_tables.c takes the place of dl_iterate_phdr within the agent. */
__typeof__(dl_iterate_phdr) __real_dl_iterate_phdr;

static uintptr_t heap_start;
static struct own_stack main_thread_locals = {UINTPTR_MAX, 0};
static bool has_other_memory;

static int add_thread_locals(struct dl_phdr_info *module, size_t size, void *unused)
{
    const uintptr_t start = (uintptr_t)module->dlpi_tls_data;

    (void)size, (void)unused;
    for (size_t i = 0; start && i < module->dlpi_phnum; i++) {
        const uintptr_t end = start + module->dlpi_phdr[i].p_memsz;

        if (module->dlpi_phdr[i].p_type != PT_TLS)
            continue;
        if (start < main_thread_locals.start)
            main_thread_locals.start = start;
        if (end > main_thread_locals.end)
            main_thread_locals.end = end;
    }
    return 0;
}

void state_hash_init(void)
{
    heap_start = (uintptr_t)sbrk(0) - mallinfo2().arena;
    has_other_memory = !real_is_libcs(REAL_free);
    (void)__real_dl_iterate_phdr(add_thread_locals, NULL);
}

static void note_mapping(int protection, int flags)
{
    if (thread_is_controlled() && protection != PROT_READ && !(flags & MAP_STACK))
        has_other_memory = true;
}

/* The names are given so that _FILE_OFFSET_BITS cannot make the two one. */
WRAPPER void *wrap_mmap(void *start, size_t size, int protection, int flags, int file,
                        long offset) __asm__("mmap");
WRAPPER void *wrap_mmap64(void *start, size_t size, int protection, int flags, int file,
                          off64_t offset) __asm__("mmap64");

void *wrap_mmap64(void *start, size_t size, int protection, int flags, int file, off64_t offset)
{
    note_mapping(protection, flags);
    return REAL(mmap64)(start, size, protection, flags, file, offset);
}

void *wrap_mmap(void *start, size_t size, int protection, int flags, int file, long offset)
{
    return wrap_mmap64(start, size, protection, flags, file, offset);
}

bool state_hash_is_complete(void)
{
    return !has_other_memory;
}

void state_hash_confine_heap(void)
{
    (void)mallopt(M_ARENA_MAX, 1);
    (void)mallopt(M_MMAP_MAX, 0);
}

static uint64_t hash_word(uint64_t place, uint64_t value)
{
    const uint64_t weight = place * UINT64_C(0x9e3779b97f4a7c15);

    return (value ^ value >> 32) * ((weight ^ weight >> 29) | 1);
}

static uint64_t hash_range(uintptr_t start, uintptr_t end)
{
    uint64_t sum = 0;

    for (uintptr_t at = start - start % sizeof(word_t); at < end; at += sizeof(word_t))
        sum += hash_word(at, *(const word_t *)at);
    return sum;
}

static bool is_ours(const struct link_map *map)
{
    return map == agent_link_map() || (&syncscope_explore_runtime &&
                                       map == link_map_at((uintptr_t)&syncscope_explore_runtime));
}

#ifdef REGISTERS_ARE_UNKNOWN
uint64_t hash_of_own_state(struct own_stack *stack)
{
    (void)stack;
    return 0;
}
#else
struct own_state {
    uint64_t hash;
    struct own_stack stack;
};

static uint64_t hash_of_thread_locals(void)
{
    uint64_t sum =
        current_thread->number ? 0 : hash_range(main_thread_locals.start, main_thread_locals.end);

    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++)
        sum += hash_word(~(uint64_t)key, (uintptr_t)pthread_getspecific(key));
    return sum;
}

static _Unwind_Reason_Code hash_first_foreign_frame(struct _Unwind_Context *context, void *result)
{
    const uintptr_t code = _Unwind_GetIP(context);
    const uintptr_t frame = _Unwind_GetCFA(context);

    if (is_ours(link_map_at(code)))
        return _URC_NO_REASON;
    if (!stack_is_own((const void *)frame))
        return _URC_END_OF_STACK;

    /* Another thread's descriptor is above its thread-local variables, which so count too. */
    const uintptr_t top = current_thread->number ? pthread_self() : current_thread->stack_base;
    uint64_t hash = hash_range(frame, top) + hash_word(frame, code) + hash_of_thread_locals();
    for (size_t i = 0; i < sizeof saved_registers / sizeof *saved_registers; i++)
        hash += hash_word(i + 1, _Unwind_GetGR(context, saved_registers[i]));
    *(struct own_state *)result =
        (struct own_state){hash ? hash : 1, {frame, current_thread->stack_base}};
    return _URC_END_OF_STACK;
}

uint64_t hash_of_own_state(struct own_stack *stack)
{
    struct own_state state = {0};
    struct guard guard;

    if (guard_enter(&guard)) {
        __builtin_unwind_init(); /* so that the unwinder knows where each register is */
        (void)_Unwind_Backtrace(hash_first_foreign_frame, &state);
        guard_leave(&guard);
    }
    *stack = state.stack;
    return state.hash;
}
#endif

uint64_t hash_of_stopped_stack(const struct explored_thread *thread, struct own_stack stack)
{
    return hash_range(thread->stack_pointer > stack.start ? thread->stack_pointer : stack.start,
                      stack.end);
}

static uint64_t hash_module(const struct loaded_module *module)
{
    uint64_t sum = 0;

    for (size_t i = 0; module && i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        const uintptr_t start = module->bias + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            sum += hash_range(start, start + segment->p_memsz);
    }
    return sum;
}

uint64_t hash_of_variables(void)
{
    uint64_t sum = hash_range(heap_start, (uintptr_t)sbrk(0));
    struct guard guard;
    const bool entered = guard_enter(&guard);

    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (!is_ours(map))
            sum += hash_module(module_at((uintptr_t)map->l_ld));
    }
    if (entered)
        guard_leave(&guard);
    return sum;
}

uint64_t hash_of_shared_memory(const struct explored_thread *excluded)
{
    uint64_t sum = hash_of_variables();

    for (uint32_t i = 0; i < thread_table.count; i++) {
        const struct explored_thread *thread = thread_table.alive[i];

        if (thread != excluded && thread->stack_pointer)
            sum += hash_range(thread->stack_pointer, thread->stack_base);
    }
    return sum;
}

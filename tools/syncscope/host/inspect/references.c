#include "host/inspect/references.h"

#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/unwind.h"
#include "host/inspect/x86_64.h"

enum {
    MAX_SCANNED_FRAME = 1 << 16,
    SAVED_REGISTERS_SIZE = 256, /* at the start of a signal frame */
    STACK_TOP_SIZE = 256,
    SCANNED_CODE = 1024, /* before the call, in a function whose start is not known */
    MAX_SCANNED_CODE = 1 << 14,
    MAX_CODE_REFERENCES = 256,
};

struct code_references {
    size_t count;
    uint64_t addresses[];
};

static const struct code_references *references_before(struct target *target, uint64_t pc)
{
    struct table *cache = &modules_of(target)->references;
    struct code_references *found = pointer_table_get(cache, pc);
    const struct target_module *module = found ? NULL : module_at(target, pc);

    if (!module)
        return found;

    GElf_Off offset = 0;
    GElf_Sym symbol = {0};
    uint64_t addresses[MAX_CODE_REFERENCES];
    (void)dwfl_module_addrinfo(module->handle, pc, &offset, &symbol, NULL, NULL, NULL);

    const uint64_t length = offset >= symbol.st_size    ? SCANNED_CODE
                            : offset < MAX_SCANNED_CODE ? offset
                                                        : MAX_SCANNED_CODE;
    const size_t count = code_addresses(target, pc - length, pc, addresses, MAX_CODE_REFERENCES);
    found = region_allocate(&target->inspection->memory, 1, sizeof *found + count * sizeof pc);
    for (found->count = 0; found->count < count; found->count++)
        found->addresses[found->count] = addresses[found->count];
    pointer_table_set(cache, pc, found);
    return found;
}

void frame_visit_references(struct task *task, size_t frame, bool in_code_too,
                            reference_visitor_t *visit, void *context)
{
    const struct native_stack *stack = task_stack(task);
    const struct native_frame *self = &stack->frames[frame];
    const struct registers *registers = &task->state.registers;
    const uint64_t size = self->is_signal_frame      ? SAVED_REGISTERS_SIZE
                          : frame + 1 < stack->depth ? self[1].sp - self->sp
                                                     : 0;

    for (int number = 0; frame == 0 && number < REGISTER_COUNT; number++) {
        if (registers->known & 1U << number)
            visit(context, registers->values[number]);
    }
    for (uint64_t at = 0; at < size && at < MAX_SCANNED_FRAME; at += 8)
        visit(context, memory_word(task->target, self->sp + stack->sp_offset + at));

    const struct code_references *code =
        in_code_too && !self->is_signal_frame ? references_before(task->target, self->pc) : NULL;
    for (size_t i = 0; code && i < code->count; i++)
        visit(context, code->addresses[i]);
}

struct search {
    uint64_t address;
    bool is_found;
};

static void compare_reference(void *context, uint64_t address)
{
    struct search *search = context;

    search->is_found |= address == search->address;
}

bool frame_refers_to(struct task *task, size_t frame, uint64_t address)
{
    struct search search = {address, false};

    frame_visit_references(task, frame, module_at(task->target, address), compare_reference,
                           &search);
    return search.is_found;
}

bool stack_top_points_at(struct task *task, uint64_t address)
{
    for (uint64_t at = 0; at < STACK_TOP_SIZE; at += 8) {
        if (memory_word(task->target, task_sp(task) + at) == address)
            return true;
    }
    return false;
}

/*
 * /proc gives only a blocked thread's SP and PC. That is enough, except in a function that finds
 * its frame through the frame pointer, when no callee has saved that register. This file then works
 * the register out from the function's prologue, and so never has to stop the thread.
 */
#include "host/inspect/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/x86_64.h"
#include "host/source.h"

enum {
    MAX_ROWS_TO_PROLOGUE = 256,
    MAX_DYNAMIC_FRAME = 1 << 16, /* how much alloca() may add to a frame that is still found */
};

/* libdw's callbacks have an argument for the session, but not for the call. */
static struct unwinding {
    struct target *target;
    struct registers registers; /* to start from */
    struct stack_copy copy;
    uint64_t copy_address;
    struct native_frame frames[MAX_STACK_DEPTH];
    size_t depth;
    bool has_frame_pointer; /* in the last of those */
} unwinding;

static pid_t no_next_thread(Dwfl *session, void *argument, void **thread)
{
    (void)session, (void)argument, (void)thread;
    return 0;
}

static bool get_thread(Dwfl *session, pid_t id, void *argument, void **thread)
{
    (void)session, (void)id, (void)argument, (void)thread;
    return true;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
    const uint64_t offset = address - unwinding.copy_address;

    (void)session, (void)argument;
    if (offset >= unwinding.copy.size || unwinding.copy.size - offset < sizeof *word)
        return memory_read(unwinding.target, address, word, sizeof *word);
    memcpy(word, unwinding.copy.bytes + offset, sizeof *word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
    (void)argument;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (unwinding.registers.known & 1U << number)
            (void)dwfl_thread_state_registers(thread, number, 1,
                                              &unwinding.registers.values[number]);
    }
    return true;
}

/* The caller frees it. NULL if the address has no unwind table. */
static Dwarf_Frame *row_at(uint64_t pc, Dwarf_Addr *bias)
{
    const struct target_module *module = module_at(unwinding.target, pc);
    Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module->handle, bias) : NULL;
    Dwarf_Frame *row;

    if (table && dwarf_cfi_addrframe(table, pc - *bias, &row) == 0)
        return row;
    table = module ? dwfl_module_dwarf_cfi(module->handle, bias) : NULL;
    return table && dwarf_cfi_addrframe(table, pc - *bias, &row) == 0 ? row : NULL;
}

/* Whether the row's frame address is that register plus 16. */
static bool is_based_on(Dwarf_Frame *row, unsigned number)
{
    Dwarf_Op *rule;
    size_t count;

    return row && dwarf_frame_cfa(row, &rule, &count) == 0 && count == 1 &&
           rule->atom == DW_OP_bregx && rule->number == number && rule->number2 == 16;
}

/* How much room the registers that the function has pushed take, after the frame pointer. */
static uint64_t pushed_size(Dwarf_Frame *row)
{
    static const int callee_saved[] = {3, 12, 13, 14, 15};
    uint64_t size = 0;

    for (size_t i = 0; i < sizeof callee_saved / sizeof *callee_saved; i++) {
        Dwarf_Op room[3];
        Dwarf_Op *rule;
        size_t count;

        /* A register that is pushed lies at the next free offset from the frame address. */
        if (dwarf_frame_register(row, callee_saved[i], room, &rule, &count) == 0 && count == 2 &&
            rule[1].atom == DW_OP_plus_uconst && -rule[1].number <= 56)
            size += 8;
    }
    return size;
}

/* Gives where the function starts, and where it has set its frame pointer. False if not found. */
static bool find_prologue(uint64_t pc, uint64_t *function, uint64_t *rest)
{
    *rest = 0;
    for (unsigned rows = 0; rows < MAX_ROWS_TO_PROLOGUE; rows++) {
        Dwarf_Addr bias, start = 0, end = 0;
        Dwarf_Frame *row = row_at(pc, &bias);
        const bool has_only_pushed = is_based_on(row, REGISTER_SP);

        if (!row)
            return false;
        (void)dwarf_frame_info(row, &start, &end, NULL);
        free(row);
        *function = bias + start;
        if (*rest)
            return true;
        *rest = has_only_pushed ? bias + end : 0;
        pc = bias + start - 1;
    }
    return false;
}

/*
 * The return address lies just above the frame, whose size the prologue shows. If the function has
 * called alloca() or aligned its stack, it is further up, among stale ones. A direct call of this
 * very function is then preferred to one that may lead anywhere. Returns 0 if there is neither.
 */
static uint64_t recover_frame_pointer(struct native_frame frame, Dwarf_Frame *row)
{
    struct target *target = unwinding.target;
    uint64_t function = 0, rest = 0, callee, word, indirect = 0;
    const bool has_prologue = find_prologue(frame.pc, &function, &rest);
    const bool is_fixed = has_prologue && !code_resizes_frame(target, rest, frame.pc);
    const uint64_t lowest =
        frame.sp + pushed_size(row) + (has_prologue ? code_frame_size(target, rest, frame.pc) : 0);

    for (uint64_t at = lowest;
         at - lowest < MAX_DYNAMIC_FRAME && read_word(NULL, at + 8, &word, NULL); at += 8) {
        const struct target_module *module = at % 16 == 0 ? module_at(target, word) : NULL;

        if (!module || (!code_is_return_address(target, word, &callee) &&
                        !source_is_signal_frame(module->handle, word)))
            continue;
        if ((is_fixed && at == lowest) || (callee && callee == function))
            return at;
        if (!indirect && (!callee || code_imported_callee(target, word)))
            indirect = at;
    }
    return indirect;
}

static int add_frame(Dwfl_Frame *state, void *argument)
{
    const struct native_frame *callee =
        unwinding.depth ? &unwinding.frames[unwinding.depth - 1] : NULL;
    struct native_frame frame = {0};
    Dwarf_Word frame_pointer;

    (void)argument;
    if (!dwfl_frame_pc(state, &frame.pc, NULL) ||
        dwfl_frame_reg(state, REGISTER_SP, &frame.sp) != 0)
        return DWARF_CB_ABORT;

    /* A handler may run on a stack of its own. Any other caller's frame lies above its callee's. */
    const bool is_first = frame.sp == unwinding.registers.values[REGISTER_SP] &&
                          frame.pc == unwinding.registers.values[REGISTER_PC];
    if (callee && !callee->is_signal_frame && frame.sp <= callee->sp)
        return DWARF_CB_ABORT;
    frame.pc -= !is_first && !(callee && callee->is_signal_frame);

    const struct target_module *module = module_at(unwinding.target, frame.pc);
    frame.is_signal_frame = module && source_is_signal_frame(module->handle, frame.pc);
    unwinding.frames[unwinding.depth++] = frame;
    unwinding.has_frame_pointer = dwfl_frame_reg(state, REGISTER_FP, &frame_pointer) == 0;
    return module && unwinding.depth < MAX_STACK_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* The outermost frame of a thread says that it has no return address. */
static bool is_outermost(Dwarf_Frame *row)
{
    Dwarf_Op room[3];
    Dwarf_Op *rule;
    size_t count;

    return row && dwarf_frame_register(row, REGISTER_PC, room, &rule, &count) == 0 && count == 0;
}

/* Returns whether the stack is complete. */
static bool unwind(Dwfl *session, pid_t id)
{
    for (uint64_t frame_pointer = 1; frame_pointer;) {
        const size_t before = unwinding.depth;

        (void)dwfl_getthread_frames(session, id, add_frame, NULL);
        if (unwinding.depth == before)
            return false;

        const struct native_frame last = unwinding.frames[unwinding.depth - 1];
        Dwarf_Addr bias;
        Dwarf_Frame *row = row_at(last.pc, &bias);
        const bool is_complete = is_outermost(row);

        frame_pointer = !unwinding.has_frame_pointer && is_based_on(row, REGISTER_FP)
                            ? recover_frame_pointer(last, row)
                            : 0;
        free(row);
        if (is_complete)
            return true;
        unwinding.depth -= frame_pointer != 0;
        unwinding.registers = (struct registers){
            {[REGISTER_FP] = frame_pointer, [REGISTER_SP] = last.sp, [REGISTER_PC] = last.pc},
            1U << REGISTER_FP | 1U << REGISTER_SP | 1U << REGISTER_PC};
    }
    return false;
}

/* libdw takes the architecture from any module's file, so it fails if none can be opened. */
static bool attach(struct target *target)
{
    static const Dwfl_Thread_Callbacks callbacks = {no_next_thread, get_thread, read_word,
                                                    set_registers,  NULL,       NULL};
    struct modules *modules = modules_of(target);

    if (!modules->is_attached)
        modules->is_attached = dwfl_attach_state(
            modules->session, modules->executable ? module_elf(modules->executable) : NULL,
            target->reader, &callbacks, NULL);
    return modules->is_attached;
}

/* A fiber's stack begins with a return address that its scheduler has made up, and no call has. */
static void end_at_entry(struct target *target, struct native_stack *stack)
{
    for (size_t i = 1; i < stack->depth && !stack->is_complete; i++) {
        const uint64_t address = stack->frames[i].pc + 1;

        if (stack->frames[i].is_signal_frame)
            return;
        if (module_at(target, address) &&
            !code_is_return_address(target, address, &(uint64_t){0})) {
            stack->depth = i + 1;
            stack->is_complete = true;
        }
    }
}

void task_unwind(struct task *task, struct stack_copy copy)
{
    task->is_unwound = true;
    task->stack = (struct native_stack){0};
    if (!task->state.registers.known || !attach(task->target))
        return;
    unwinding.target = task->target;
    unwinding.registers = task->state.registers;
    unwinding.copy = copy;
    unwinding.copy_address = task_sp(task);
    unwinding.depth = 0;
    task->stack.is_complete = unwind(task->target->modules->session, task->target->reader);
    task->stack.depth = unwinding.depth;
    task->stack.frames = region_copy(&task->target->inspection->memory, unwinding.frames,
                                     unwinding.depth * sizeof *unwinding.frames);
    if (task->target->has_parker)
        end_at_entry(task->target, &task->stack);
}

const struct native_stack *task_stack(struct task *task)
{
    if (!task->is_unwound)
        task_unwind(task, (struct stack_copy){0});
    return &task->stack;
}

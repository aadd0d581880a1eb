/*
 * The walk takes no lock, so a queue may change under it, and a link may lead to a stack that is
 * being reused. A node counts only if it still belongs where it was found, and a fiber only if its
 * wait outlasts the reading of it.
 */
#include "host/inspect/fibers.h"

#include <inttypes.h>

#include "host/inspect/calls.h"
#include "host/inspect/libsync_copy.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/names.h"
#include "host/inspect/unwind.h"
#include "report/units.h"
#include "support/system.h"

enum {
    /* Waits for locks and other waits each have this many, so that idle fibers hide no deadlock. */
    MAX_FIBERS = 100000,
    MAX_NODES = 1 << 22, /* in all the attempts together */
    MAX_SLOT_BITS = 16,
    MAX_CELLS = 16,

    /* A busy queue may never hold still, and then it has no deadlock. But its chain may have one.
     */
    QUEUE_ATTEMPTS = 4,
    CHAIN_ATTEMPTS = 200,
    ATTEMPTS_PER_PAUSE = 8, /* which lets a thread that was preempted finish its change */

    RECENT_STACKS = 64,
};

/* To unwind a stack costs far more than to compare it with another, and most fibers are alike. */
struct shared_stack {
    struct native_stack native;
    struct finding_stack named; /* made when it is first needed */
};

struct fiber_search {
    struct target *target;
    struct table by_key;
    const struct parking_lot *lot; /* the one that is being walked */
    unsigned slot_bits;
    size_t counts[2]; /* of the fibers that wait for a lock, and of those that are idle */
    bool is_full[2];  /* one more was found */
    size_t nodes;
    struct shared_stack *recent[RECENT_STACKS]; /* the last to be used is first */
};

static struct task *new_fiber(struct target *target, const struct fiber *fiber)
{
    struct inspection *inspection = target->inspection;
    struct task *task = region_allocate(&inspection->memory, 1, sizeof *task);

    *task = (struct task){
        target,
        --inspection->last_fiber_id,
        .fiber = region_copy(&inspection->memory, fiber, sizeof *fiber),
        .name = region_format(&inspection->report_memory, "%" PRIx64, fiber->handle),
        .state = {'R', .call = {.number = PROC_NO_SYSCALL}},
    };
    pointer_table_set(&target->fiber_search->by_key, fiber_key(fiber->handle), task);
    return task;
}

struct task *fiber_at(struct target *target, uint64_t handle)
{
    fibers_find(target);

    struct task *task = pointer_table_get(&target->fiber_search->by_key, fiber_key(handle));
    return task ? task : new_fiber(target, &(struct fiber){.handle = handle});
}

/* A live process is read anew, where a core cannot have changed. */
static void refresh(struct target *target)
{
    if (target_is_live(target))
        memory_forget(target->inspection);
}

static bool is_parked_on(struct target *target, const struct parking_lot *lot, uint64_t word)
{
    return memory_u32(target, word) == lot->copy.layout.task_is_parked;
}

/* Returns a state's letter. The ticket is read last, so that the park is of that ticket's wait. */
static char read_letter(struct target *target, const struct fiber *fiber)
{
    const struct sync_impl_layout *layout = &fiber->lot->copy.layout;
    const uint64_t waiter = fiber->wait.waiter;

    refresh(target);

    const bool is_parked = is_parked_on(target, fiber->lot, fiber->word);
    refresh(target);
    if (memory_word(target, waiter + layout->waiter_ticket) != fiber->ticket ||
        memory_word(target, waiter + layout->waiter_address) != fiber->wait.address)
        return 'Z';
    return is_parked ? 'S' : 'R';
}

struct task_state fiber_state(const struct task *task)
{
    const char letter = read_letter(task->target, task->fiber);

    return letter == 'S' ? task->state
                         : (struct task_state){letter, .call = {.number = PROC_NO_SYSCALL}};
}

/* Whether the fiber has each of that stack's return addresses, at the same distance from its top.
 */
static bool has_stack(struct task *task, const struct native_stack *stack)
{
    const uint64_t offset = task_sp(task) - stack->frames->sp;

    for (size_t i = 1; i < stack->depth; i++) {
        if (memory_word(task->target, stack->frames[i].sp + offset - 8) != stack->frames[i].pc + 1)
            return false;
    }
    return task_pc(task) == stack->frames->pc;
}

/* Returns the place of the stack among the recent ones, or the last place if it is a new one. */
static size_t find_stack(struct fiber_search *search, struct task *task)
{
    for (size_t at = 0; at < RECENT_STACKS && search->recent[at]; at++) {
        const struct native_stack *stack = &search->recent[at]->native;

        if (has_stack(task, stack)) {
            task->fiber->stack = search->recent[at];
            task->stack = *stack;
            task->stack.sp_offset = task_sp(task) - stack->frames->sp;
            return at;
        }
    }
    task_unwind(task, (struct stack_copy){0});
    task->fiber->stack =
        region_allocate(&task->target->inspection->memory, 1, sizeof *task->fiber->stack);
    task->fiber->stack->native = task->stack;
    return RECENT_STACKS - 1;
}

static void move_to_front(struct fiber_search *search, struct shared_stack *stack, size_t place)
{
    for (; place > 0; place--)
        search->recent[place] = search->recent[place - 1];
    search->recent[0] = stack;
}

struct finding_stack fiber_named_stack(struct task *task)
{
    struct shared_stack *stack = task->fiber->stack;

    if (!stack)
        return (struct finding_stack){0};
    if (!stack->named.frames)
        stack->named = names_of_stack(task->target, &stack->native, NULL);
    return stack->named;
}

/* A frame pointer leads to the caller's, and to the return address. The PC is within the call. */
static struct registers registers_of_caller(struct target *target, uint64_t frame)
{
    return (struct registers){{[REGISTER_FP] = memory_word(target, frame),
                               [REGISTER_SP] = frame + 16,
                               [REGISTER_PC] = memory_word(target, frame + 8) - 1},
                              1U << REGISTER_FP | 1U << REGISTER_SP | 1U << REGISTER_PC};
}

/* Returns false if a thread is the waiter, or if it is not parked. */
static bool read_fiber(struct target *target, uint64_t waiter, struct fiber *fiber)
{
    const struct sync_impl_layout *layout = &fiber->lot->copy.layout;
    const uint64_t leader = memory_word(target, waiter + layout->waiter_leader);

    fiber->word = leader ? leader : waiter + layout->waiter_word;
    fiber->ticket = memory_word(target, waiter + layout->waiter_ticket);
    if (!fiber->ticket || !is_parked_on(target, fiber->lot, fiber->word))
        return false;

    /* All else is read after the ticket, so it is of that wait if the ticket then stays. */
    refresh(target);
    parked_read_wait(&fiber->lot->copy, waiter, &fiber->wait);
    if (fiber->wait.kind == KIND_SYNC_MUTEX)
        fiber->owner = parked_mutex_owner(&fiber->lot->copy, fiber->wait.address);
    fiber->round = target->inspection->round;
    fiber->handle = memory_word(target, memory_word(target, fiber->word + layout->wakeup_parked) +
                                            layout->parked_task);
    return fiber->handle != 0 && is_parked_on(target, fiber->lot, fiber->word);
}

static void visit_waiter(struct fiber_search *search, uint64_t waiter)
{
    struct target *target = search->target;
    const struct sync_impl_layout *layout = &search->lot->copy.layout;
    struct fiber fiber = {.lot = search->lot};

    if (!read_fiber(target, waiter, &fiber) ||
        pointer_table_get(&search->by_key, fiber_key(fiber.handle)))
        return;

    const bool is_idle = kind_is_idle(fiber.wait.kind);
    search->is_full[is_idle] = search->counts[is_idle] == MAX_FIBERS;
    if (search->is_full[is_idle])
        return;

    const uint64_t frame = memory_word(
        target, memory_word(target, fiber.word + layout->wakeup_parked) + layout->parked_frame);
    struct task found = {
        target, .fiber = &fiber,
        .state = {'S', {.number = CALL_FUTEX}, registers_of_caller(target, frame), fiber.ticket}};
    const size_t place = target->inspection->wants_stacks ? find_stack(search, &found) : 0;
    if (read_letter(target, &fiber) != 'S')
        return;
    if (found.stack.depth)
        move_to_front(search, fiber.stack, place);

    struct task *task = new_fiber(target, &fiber);
    task->state = found.state;
    task->stack = found.stack;
    task->is_unwound = true;
    *APPEND(&target->inspection->memory, target->fibers, target->fiber_count) = task;
    search->counts[is_idle]++;
}

struct queue_node {
    uint64_t address, next, next_queue;
    uint32_t kind;
};

/* Returns false if it is in no queue of that slot's bucket. */
static bool read_node(struct fiber_search *search, uint64_t at, size_t slot,
                      struct queue_node *node)
{
    struct target *target = search->target;
    const struct sync_impl_layout *layout = &search->lot->copy.layout;

    *node = (struct queue_node){memory_word(target, at + layout->waiter_address),
                                memory_word(target, at + layout->node_next),
                                memory_word(target, at + layout->node_next_queue),
                                memory_u32(target, at + layout->waiter_kind)};
    return ++search->nodes <= MAX_NODES && memory_byte(target, at + layout->waiter_queued) == 1 &&
           sync_impl_hash((const void *)(uintptr_t)node->address, search->slot_bits) == slot;
}

/* Brent's test for a list that leads round in a circle. It starts as zeros. */
struct loop_test {
    uint64_t mark;
    size_t steps;
};

static bool has_looped(struct loop_test *test, uint64_t at)
{
    if (at == test->mark)
        return true;
    if (!(test->steps & (test->steps + 1)))
        test->mark = at;
    test->steps++;
    return false;
}

/* Returns false if the queue has changed under it. */
static bool walk_queue(struct fiber_search *search, size_t slot, uint64_t first,
                       struct queue_node head)
{
    const struct sync_impl_layout *layout = &search->lot->copy.layout;
    const bool is_idle =
        kind_is_idle(kind_of_park_kind(head.kind & layout->kind_mask, &(uint8_t){0}));
    struct loop_test test = {0};
    struct queue_node node;

    /* A look without stacks is only for hangs, and no idle wait is part of one. */
    if (is_idle && !search->target->inspection->wants_stacks)
        return true;
    for (uint64_t at = first; !search->is_full[is_idle]; at = node.next) {
        if (has_looped(&test, at) || !read_node(search, at, slot, &node) ||
            node.address != head.address || node.kind != head.kind)
            return false;
        visit_waiter(search, at);
        if (node.next == first)
            break;
    }
    return true;
}

enum walk {
    WALK_IS_WHOLE,
    WALK_LOST_A_QUEUE, /* some of one */
    WALK_LOST_THE_CHAIN,
};

/* The inbox is read first, since a waiter may move from there to a queue, but not back. */
static enum walk walk_bucket(struct fiber_search *search, size_t slot, bool skips_lost_queues)
{
    struct target *target = search->target;
    const struct sync_impl_layout *layout = &search->lot->copy.layout;
    const uint64_t bucket = (uintptr_t)layout->buckets + slot * layout->bucket_size;
    struct loop_test test = {0};
    struct queue_node node;

    for (uint64_t i = 0; i < layout->cell_count; i++) {
        const uint64_t cell = bucket + layout->bucket_inbox + i * layout->cell_size;
        const uint64_t waiter = memory_word(target, cell + layout->cell_waiter);

        if (waiter && memory_word(target, waiter + layout->waiter_cell) == cell)
            visit_waiter(search, waiter);
    }

    uint64_t at;
    if (!memory_read(target, bucket + layout->bucket_chain, &at, sizeof at))
        return WALK_LOST_THE_CHAIN;
    for (; at; at = node.next_queue) {
        if (has_looped(&test, at) || !read_node(search, at, slot, &node))
            return WALK_LOST_THE_CHAIN;
        if (!(node.kind & layout->record_flag) && !walk_queue(search, slot, at, node) &&
            !skips_lost_queues)
            return WALK_LOST_A_QUEUE;
    }
    return WALK_IS_WHOLE;
}

/* Returns false if a fiber that waits for good may have been missed. */
static bool search_bucket(struct fiber_search *search, size_t slot)
{
    if (!target_is_live(search->target)) {
        const enum walk walk = walk_bucket(search, slot, false);

        if (walk == WALK_LOST_A_QUEUE)
            (void)walk_bucket(search, slot, true);
        return walk == WALK_IS_WHOLE;
    }
    for (int attempt = 1; attempt <= CHAIN_ATTEMPTS && search->nodes <= MAX_NODES; attempt++) {
        if (walk_bucket(search, slot, attempt >= QUEUE_ATTEMPTS) == WALK_IS_WHOLE)
            return true;
        if (attempt % ATTEMPTS_PER_PAUSE == 0)
            sleep_ns(MILLISECOND);
        refresh(search->target);
    }
    return false;
}

static bool search_lot(struct fiber_search *search, const struct parking_lot *lot)
{
    const struct sync_impl_layout *layout = &lot->copy.layout;
    bool is_whole = true;

    search->lot = lot;
    search->slot_bits = (unsigned)__builtin_ctz(layout->bucket_count | 1U << MAX_SLOT_BITS);
    if (!search->slot_bits || layout->bucket_count != 1U << search->slot_bits ||
        layout->cell_count > MAX_CELLS)
        return false;
    for (size_t slot = 0; slot < layout->bucket_count; slot++)
        is_whole &= search_bucket(search, slot);
    return is_whole;
}

void fibers_find(struct target *target)
{
    struct memory_region *memory = &target->inspection->memory;
    bool is_whole = true;

    if (target->fiber_search)
        return;

    struct fiber_search *search = region_allocate(memory, 1, sizeof *search);
    const struct modules *modules = modules_of(target);
    *search = (struct fiber_search){target, .by_key = POINTER_TABLE};
    target->fiber_search = search;
    for (size_t i = 0; i < modules->count; i++) {
        struct parking_lot lot = {.is_pthread =
                                      module_is_named(&modules->list[i], "libsync-pthread.so")};

        if (!read_libsync_copy(&modules->list[i], &lot.copy) ||
            !memory_byte(target, (uintptr_t)lot.copy.layout.has_had_parker))
            continue;
        target->has_parker = true;
        is_whole &= search_lot(search, region_copy(memory, &lot, sizeof lot));
    }
    if (search->is_full[false] || search->is_full[true])
        target->fiber_gap =
            region_format(memory, "only %s of the fibers of process %d that wait for %s were read",
                          format_count(MAX_FIBERS).text, target->id,
                          search->is_full[false] ? "locks" : "something other than a lock");
    else if (!is_whole)
        target->fiber_gap = region_format(memory,
                                          "some fibers of process %d may be missing, as a queue of "
                                          "libsync's was being changed or is damaged",
                                          target->id);
}

void fibers_free(struct target *target)
{
    if (target->fiber_search)
        table_clear(&target->fiber_search->by_key);
}

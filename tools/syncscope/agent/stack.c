/*
 * Unwinds the calling thread's stack and interns the result. The unwinder is a private copy of
 * libgcc's, which takes no lock and opens no file.
 */
#include "agent/stack.h"

#include <string.h>
#include <unwind.h>

#include "agent/guard.h"
#include "agent/tail_call.h"
#include "agent/unwind_cache.h"
#include "base/arena.h"
#include "model/profile.h"

enum {
    INLINE_FRAMES = 40, /* they use 1.6 KiB of a thread's stack, which may be only 16 KiB */
    MAX_RAW_FRAMES = 1 << 15,
    RESTORED_FRAMES = 2,
    MAX_LOGICAL_FRAMES = 256,
    MAX_LOGICAL_FRAMES_OF_SITE = 8,
};

/* The frames as the unwinder gives them, innermost first. */
struct backtrace {
    struct raw_frame *frames;
    size_t depth, capacity;
    const uintptr_t *first_slot; /* frames below this slot are inside this file */
    size_t own;                  /* how many frames those are */
    size_t limit;                /* the most frames to take besides them */
    bool complete, interrupts_wrapper;
    unsigned interrupted; /* how many frames were interrupted by a signal */
    struct raw_frame first[INLINE_FRAMES];
};

/* Builds a stack from the end of a buffer backwards, since a stack is stored outermost first. */
struct builder {
    struct code_address *start, *end, *outermost;
    uintptr_t function; /* the function of the outermost frame so far */
    size_t run;         /* how many frames in a row are of that function */
    bool overflowed;
};

static struct intern_set stacks;
static const struct loaded_module *hidden_module;
static bool keeps_recursion;
static AGENT_THREAD_LOCAL struct unwind_cache cache;

void stack_configure(uintptr_t hidden, bool keep_recursion)
{
    hidden_module = module_at(hidden);
    keeps_recursion = keep_recursion;
}

static void free_frames(struct backtrace *trace)
{
    if (trace->frames != trace->first)
        arena_free(trace->frames, trace->capacity * sizeof *trace->frames);
}

static bool make_room(struct backtrace *trace)
{
    const size_t capacity = 4 * trace->capacity;
    struct raw_frame *frames = arena_allocate(capacity * sizeof *frames);

    if (!frames)
        return false;
    memcpy(frames, trace->frames, trace->depth * sizeof *frames);
    free_frames(trace);
    trace->frames = frames;
    trace->capacity = capacity;
    return true;
}

static bool is_hidden(uintptr_t address)
{
    return hidden_module && module_at(address) == hidden_module;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct backtrace *trace = argument;
    int interrupted;
    const uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    const uintptr_t *slot = interrupted ? NULL : return_slot(_Unwind_GetCFA(context));

    trace->interrupted += interrupted != 0;
    trace->interrupts_wrapper |= trace->interrupted && is_hidden(address);
    /*
     * The unwind table of a thread's first function says that it has no caller. Any other end means
     * that unwinding failed.
     */
    trace->complete = address == 0 && trace->depth && trace->frames[trace->depth - 1].function;
    if (address == 0 || trace->depth - trace->own == trace->limit ||
        (trace->depth == trace->capacity && !make_room(trace)))
        return _URC_END_OF_STACK;
    if (trace->own == trace->depth && slot && slot < trace->first_slot)
        trace->own++;
    trace->frames[trace->depth++] = (struct raw_frame){
        .return_address = interrupted ? address + 1 : address,
        .function = _Unwind_GetRegionStart(context),
        .slot = slot && *slot == address ? slot : NULL,
    };
    return _URC_NO_REASON;
}

static void add_caller(struct builder *builder, uintptr_t address, uintptr_t function)
{
    const struct loaded_module *module = module_at(address);

    if (module && module == hidden_module)
        return;
    builder->run = function && function == builder->function ? builder->run + 1 : 1;
    builder->function = function;
    if (builder->run <= 2 || keeps_recursion) {
        builder->overflowed |= builder->end - builder->outermost == MAX_STACK_DEPTH;
        if (!builder->overflowed)
            builder->outermost--;
    }
    if (!builder->overflowed)
        *builder->outermost = (struct code_address){module, address};
}

static uintptr_t function_at(uintptr_t address)
{
    return (uintptr_t)_Unwind_FindEnclosingFunction((void *)(address + 1));
}

/*
 * Adds the functions that tail calls have removed between the program's innermost frame and the
 * wrapper, if there were any.
 */
static void restore_tail_calls(struct builder *builder, uintptr_t return_address,
                               uintptr_t taken_at)
{
    const uintptr_t target = call_target(return_address);

    if (!hidden_module || (target && is_hidden(target)))
        return;
    if (taken_at)
        add_caller(builder, taken_at - 1, function_at(taken_at - 1));
    if (target && target != builder->function && function_at(target) == target)
        add_caller(builder, target, target);
}

static const struct stack *intern_frames(const struct backtrace *trace, size_t skipped,
                                         uintptr_t taken_at)
{
    const struct raw_frame *frames = trace->frames + skipped;
    const size_t depth = trace->depth - skipped;
    const bool complete = trace->complete;
    struct code_address first[INLINE_FRAMES + RESTORED_FRAMES + 1];
    const size_t room = depth + RESTORED_FRAMES + 1;
    struct builder builder = {
        .start = depth <= INLINE_FRAMES ? first : arena_allocate(room * sizeof *first)};

    if (!builder.start)
        return NULL;
    builder.end = builder.outermost = builder.start + room;

    size_t at = 0;
    while (at < depth && is_hidden(frames[at].return_address - 1))
        at++;
    if (at < depth)
        restore_tail_calls(&builder, frames[at].return_address, taken_at);
    /* For the frame at which unwinding failed, libgcc reports the function of its callee. */
    for (; at < depth; at++)
        add_caller(&builder, frames[at].return_address - 1,
                   complete || at + 1 < depth ? frames[at].function : 0);
    if (!complete || builder.overflowed)
        *--builder.outermost = (struct code_address){0};

    const struct stack *stack =
        intern_add(&stacks,
                   &(struct stack){.handler_depth = trace->interrupted,
                                   .may_be_in_handler = trace->interrupted || !complete,
                                   .interrupts_wrapper = trace->interrupts_wrapper},
                   sizeof *stack, builder.outermost,
                   (size_t)(builder.end - builder.outermost) * sizeof *first);
    if (builder.start != first)
        arena_free(builder.start, room * sizeof *first);
    return stack;
}

static __attribute__((noinline)) const struct stack *unwind(const uintptr_t *slot,
                                                            uintptr_t taken_at, size_t limit)
{
    struct backtrace trace;

    trace.frames = trace.first;
    trace.first_slot = slot;
    trace.limit = limit;
    trace.depth = trace.own = 0;
    trace.capacity = INLINE_FRAMES;
    trace.complete = trace.interrupts_wrapper = false;
    trace.interrupted = 0;
    (void)_Unwind_Backtrace(take_frame, &trace);

    const size_t own = trace.own;
    const struct stack *stack = intern_frames(&trace, own, taken_at);
    if (stack && own < trace.depth)
        unwind_cache_add(&cache, trace.frames + own, trace.depth - own, taken_at, stack);
    free_frames(&trace);
    return stack;
}

const struct stack *stack_with_frames(const struct stack *native, const struct code_address *frames,
                                      size_t depth)
{
    return intern_add(&stacks,
                      &(struct stack){.handler_depth = native->handler_depth,
                                      .may_be_in_handler = native->may_be_in_handler,
                                      .interrupts_wrapper = native->interrupts_wrapper},
                      sizeof *native, frames, depth * sizeof *frames);
}

/*
 * Appends the runtime's logical frames as the innermost ones. If the result is too deep, the
 * outermost C frames are cut. If there is no memory, `native` is returned.
 */
static __attribute__((noinline)) const struct stack *add_logical_frames(const struct stack *native,
                                                                        size_t limit)
{
    const size_t present = logical_frames->impl_count;
    struct code_address first[2 * INLINE_FRAMES];

    if (!native || !present)
        return native;
    limit = limit < present ? limit : present;

    const size_t depth = stack_depth(native);
    const size_t room = (depth + limit) * sizeof *first;
    struct code_address *start = room <= sizeof first ? first : arena_allocate(room);
    if (!start)
        return native;

    struct code_address *end = start + depth + limit;
    struct code_address *outermost = end - logical_frames_read(end, limit, keeps_recursion) - depth;
    memcpy(outermost, stack_frames(native), depth * sizeof *first);
    if (end - outermost > MAX_STACK_DEPTH) {
        outermost = end - MAX_STACK_DEPTH;
        *outermost = (struct code_address){0};
    }

    const struct stack *stack = stack_with_frames(native, outermost, (size_t)(end - outermost));
    if (start != first)
        arena_free(start, room);
    return stack ? stack : native;
}

__attribute__((noinline)) const struct stack *stack_capture(uintptr_t taken_at)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    const struct stack *stack = unwind_cache_find(&cache, slot, taken_at, NULL);

    stack = stack ? stack : unwind(slot, taken_at, MAX_RAW_FRAMES);
    return has_logical_frames() ? add_logical_frames(stack, MAX_LOGICAL_FRAMES) : stack;
}

/*
 * Call sites and whole stacks share the unwind cache. They cannot be confused, because their first
 * return addresses differ: a whole stack begins at the call of stack_capture().
 */
const struct stack *stack_capture_site(const uintptr_t *slot, struct site_key *site_key)
{
    const struct stack *site = unwind_cache_find(&cache, slot, 0, site_key);

    site = site ? site : unwind(slot, 0, SITE_DEPTH);
    if (!has_logical_frames())
        return site;
    site_key->epoch = modules_epoch() - 1; /* void the key, which covers only the C frames */
    return add_logical_frames(site, MAX_LOGICAL_FRAMES_OF_SITE);
}

void stack_free_cache(void)
{
    unwind_cache_clear(&cache);
}

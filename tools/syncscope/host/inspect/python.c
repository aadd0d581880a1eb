#include "host/inspect/python.h"

#include "base/text.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/names.h"

enum {
    MAX_INTERPRETERS = 1 << 10,
    MAX_THREAD_STATES = 1 << 18,
    MAX_SLOTS = 1 << 10,
    TUPLE_SIZE = 16,
    METHOD_SELF = 24,
    MARK_FRAME = 8, /* in 3.11's _PyCFrame */
    MARK_PREVIOUS = 16,
};

static void list_threads(struct target *target, struct python *python)
{
    const struct python_layout *layout = &python->layout;
    uint64_t interpreter = memory_word(target, python->runtime + layout->interpreters);
    size_t states = 0;

    for (; interpreter && python->gil_count < MAX_INTERPRETERS;
         interpreter = memory_word(target, interpreter + layout->interpreter.next)) {
        *APPEND(&target->inspection->memory, python->gils, python->gil_count) =
            layout->runtime_gil ? python->runtime + layout->runtime_gil
                                : memory_word(target, interpreter + layout->interpreter.gil);
        for (uint64_t state = memory_word(target, interpreter + layout->interpreter.threads);
             state && states++ < MAX_THREAD_STATES;
             state = memory_word(target, state + layout->thread.next))
            pointer_table_set(&python->threads, memory_word(target, state + layout->thread.id),
                              (void *)(uintptr_t)state);
    }
}

struct python *python_of(struct target *target)
{
    if (target->python)
        return target->python;

    const struct modules *modules = modules_of(target);
    struct python *python = region_allocate(&target->inspection->memory, 1, sizeof *python);

    *python = (struct python){.threads = POINTER_TABLE, .code = POINTER_TABLE};
    target->python = python;
    for (size_t i = 0; i < modules->count && !python->is_present; i++) {
        struct target_module *module = &modules->list[i];

        /* Opening each program's file to look for an embedded interpreter is too slow for a watch.
         */
        if (!module_is_named(module, "python") && !module_is_named(module, "libpython") &&
            (module != modules->executable || !target->inspection->wants_stacks))
            continue;
        python->runtime = module_export(module, "_PyRuntime");
        python->is_present = python->runtime != 0;
        if (python->is_present)
            python->version = memory_u32(target, module_export(module, "Py_Version"));
    }
    python->is_known =
        python->is_present && python_read_layout(memory_of_target(target), python->runtime,
                                                 python->version, &python->layout);
    if (python->is_known)
        list_threads(target, python);
    return python;
}

void python_free(struct python *python)
{
    if (python) {
        table_clear(&python->threads);
        table_clear(&python->code);
    }
}

/* NULL if it is no code object, as in the frames that only mark a call from C. */
static const struct finding_frame *place_of(struct target *target, uint64_t code)
{
    struct python *python = target->python;
    struct finding_frame *place = pointer_table_get(&python->code, code);
    char text[PYTHON_TEXT_SIZE];

    if (place || !python_is_code(memory_of_target(target), &python->layout, code))
        return place;
    place = region_allocate(&target->inspection->memory, 1, sizeof *place);
    *place = (struct finding_frame){.module = "", .is_logical = true};
    place->function =
        names_copy(target->inspection,
                   python_text(memory_of_target(target), &python->layout,
                               memory_word(target, code + python->layout.code.name), text));
    place->file =
        names_copy(target->inspection,
                   python_text(memory_of_target(target), &python->layout,
                               memory_word(target, code + python->layout.code.file), text));
    pointer_table_set(&python->code, code, place);
    return place;
}

static uint64_t state_of(const struct task *task)
{
    return (uintptr_t)pointer_table_get(&python_of(task->target)->threads,
                                        (uint64_t)task->inner_id);
}

bool python_next_frame(struct python_frames *frames)
{
    struct target *target = frames->task->target;
    const struct python_layout *layout = &python_of(target)->layout;
    struct python_frame *frame = &frames->frame;

    while (frames->count < MAX_STACK_DEPTH) {
        frame->address =
            frames->count++
                ? memory_word(target, frame->address + layout->frame.previous)
                : python_innermost_frame(memory_of_target(target), layout, state_of(frames->task));
        if (!frame->address)
            return false;
        frame->code = memory_word(target, frame->address + layout->frame.code) &
                      ~(uint64_t)PYTHON_REFERENCE_TAGS;

        const struct finding_frame *place = place_of(target, frame->code);
        if (place) {
            frame->place = *place;
            return true;
        }
        frames->entry = frames->entry ? frames->entry : frame->address;
    }
    return false;
}

bool python_frame_is(const struct python_frame *frame, const char *function)
{
    return strcmp(frame->place.function, function) == 0 &&
           strcmp(base_name(frame->place.file), "threading.py") == 0;
}

uint64_t python_self(struct target *target, const struct python_frame *frame)
{
    return memory_word(target, frame->address + target->python->layout.frame.locals) &
           ~(uint64_t)PYTHON_REFERENCE_TAGS;
}

/*
 * Each call from C into Python leaves a mark on the C stack. In 3.11 it is a struct that points at
 * the call's innermost frame. Later it is a frame of its own, just outside the call's outermost.
 */
struct logical_stack python_stack(struct task *task)
{
    struct target *target = task->target;
    const struct python_layout *layout = &python_of(target)->layout;
    struct python_frames frames = {.task = task};
    struct logical_stack stack = {0};
    uint64_t next_mark = layout->minor == 11 && state_of(task)
                             ? memory_word(target, state_of(task) + layout->thread.frame)
                             : 0;
    uint64_t mark = 0;

    for (size_t marked = 0;; frames.entry = 0) {
        const bool has_frame = python_next_frame(&frames);

        while (frames.entry && marked < stack.depth)
            stack.frames[marked++].sp = frames.entry;
        if (!has_frame)
            break;
        if (next_mark && memory_word(target, next_mark + MARK_FRAME) == frames.frame.address) {
            mark = next_mark;
            next_mark = memory_word(target, mark + MARK_PREVIOUS);
        }
        if (python_frame_is(&frames.frame, "Thread._bootstrap_inner") ||
            python_frame_is(&frames.frame, "Thread._bootstrap"))
            continue;
        frames.frame.place.line =
            python_line(memory_of_target(target), layout, frames.frame.code,
                        memory_word(target, frames.frame.address + layout->frame.instruction));
        *APPEND(&target->inspection->memory, stack.frames, stack.depth) =
            (struct logical_frame){frames.frame.place, mark};
    }
    return stack;
}

uint64_t python_thread_object(struct task *task)
{
    for (struct python_frames frames = {.task = task}; python_next_frame(&frames);) {
        if (python_frame_is(&frames.frame, "Thread._bootstrap_inner"))
            return python_self(task->target, &frames.frame);
    }
    return 0;
}

const char *python_thread_name(struct task *task)
{
    struct target *target = task->target;
    const uint64_t thread = python_thread_object(task);
    const struct python_layout *layout = &target->python->layout;
    char name[PYTHON_TEXT_SIZE];

    return thread && *python_text(memory_of_target(target), layout,
                                  python_attribute(target, layout, thread, "_name"), name)
               ? region_format(&target->inspection->memory, "%s", name)
               : NULL;
}

void python_visit_references(struct task *task, enum python_slots slots, reference_visitor_t *visit,
                             void *context)
{
    struct target *target = task->target;

    for (struct python_frames frames = {.task = task}; python_next_frame(&frames);) {
        const struct python_layout *layout = &target->python->layout;
        const uint64_t code = frames.frame.code;
        const uint64_t locals =
            memory_word(target, memory_word(target, code + layout->code.local_names) + TUPLE_SIZE);
        /* The size of the operand stack comes just before the first line's number. */
        const uint64_t end =
            locals +
            (slots == PYTHON_OPERANDS ? memory_u32(target, code + layout->code.first_line - 4) : 0);

        for (uint64_t i = slots == PYTHON_OPERANDS ? locals : 0; i < end && i < MAX_SLOTS; i++) {
            const uint64_t object =
                memory_word(target, frames.frame.address + layout->frame.locals + 8 * i) &
                ~(uint64_t)PYTHON_REFERENCE_TAGS;

            visit(context,
                  python_has_type(memory_of_target(target), object, "builtin_function_or_method")
                      ? memory_word(target, object + METHOD_SELF)
                      : object);
        }
    }
}

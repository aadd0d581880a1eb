/*
 * A thread's own frames do not change while it waits. But as Python shuts down it frees the frames
 * of daemon threads, which may be in here at that moment. So all is read through own_memory.h.
 */
#include "agent/profile/python.h"

#include <string.h>

#include "agent/dynamic_symbols.h"
#include "agent/logical.h"
#include "agent/profile/own_memory.h"
#include "analysis/python_layout.h"
#include "base/arena.h"
#include "base/text.h"
#include "model/profile.h"

enum {
    MAX_PYTHON_FRAMES = 128,
    CALLERS_SIZE = 512, /* of the frames between a lock's method and the wait's token, at most */
};

/* It is interned for each module that waits on a condvar or a semaphore. */
struct interpreter {
    struct interned interned;
    uintptr_t runtime; /* the address of _PyRuntime, or 0 if the module is no interpreter */
    size_t runtime_size;
    void *(*own_state)(void); /* NULL unless the layout is known */
    struct python_layout layout;
};

static void describe(struct interpreter *interpreter, const struct link_map *module)
{
    const uint32_t *version = module_symbol(module, "Py_Version", false);
    struct memory_block cache = {0};

    interpreter->runtime = (uintptr_t)module_symbol(module, "_PyRuntime", false);
    interpreter->runtime_size = module_symbol_size(module, "_PyRuntime");
    if (sizeof(void *) == 8 && interpreter->runtime && version &&
        python_read_layout(own_memory(&cache), interpreter->runtime, *version,
                           &interpreter->layout))
        interpreter->own_state = (void *(*)(void))(uintptr_t)module_symbol(
            module, "PyGILState_GetThisThreadState", false);
}

/* NULL unless the stack's innermost frame is in an interpreter. */
static const struct interpreter *calling_interpreter(const struct stack *native)
{
    static struct intern_set interpreters;
    const struct code_address *caller =
        stack_depth(native) ? &stack_frames(native)[stack_depth(native) - 1] : NULL;

    if (!caller || !caller->module || caller->module->kind != MODULE_ELF)
        return NULL;

    const uintptr_t key = (uintptr_t)caller->module;
    const struct interpreter *known = intern_find(&interpreters, &key, sizeof key);
    const struct link_map *module = known ? NULL : link_map_at(caller->address);
    if (module) {
        struct interpreter fresh = {0};

        describe(&fresh, module);
        known = intern_add(&interpreters, &fresh, sizeof fresh, &key, sizeof key);
    }
    return known && known->runtime ? known : NULL;
}

/* A code object's address can be reused, but hardly together with that of its module's globals. */
struct place_key {
    uint64_t code, instruction, globals;
};

struct place {
    struct interned interned;
    struct code_address frame; /* it has no module if the frame only marks a call from C */
};

struct place_names {
    char function[PYTHON_TEXT_SIZE], file[PYTHON_TEXT_SIZE];
};

static struct code_address read_place(struct memory_reader memory,
                                      const struct python_layout *layout, struct place_key key)
{
    struct place_names *names =
        python_is_code(memory, layout, key.code) ? arena_allocate(sizeof *names) : NULL;

    if (!names)
        return (struct code_address){0};
    python_text(memory, layout, read_pointer(memory, key.code + layout->code.name),
                names->function);
    python_text(memory, layout, read_pointer(memory, key.code + layout->code.file), names->file);

    const struct code_address frame = {module_of_function(names->function, names->file),
                                       python_line(memory, layout, key.code, key.instruction)};
    arena_free(names, sizeof *names);
    return frame;
}

static struct code_address place_of(struct memory_reader memory, const struct python_layout *layout,
                                    uint64_t frame)
{
    static struct intern_set places;
    const struct place_key key = {read_pointer(memory, frame + layout->frame.code) &
                                      ~(uint64_t)PYTHON_REFERENCE_TAGS,
                                  read_pointer(memory, frame + layout->frame.instruction),
                                  read_pointer(memory, frame + layout->frame.globals)};
    const struct place *known = intern_find(&places, &key, sizeof key);

    if (known)
        return known->frame;

    const struct place fresh = {.frame = read_place(memory, layout, key)};
    /* A frame that marks a call from C has junk for a key, which would fill the set. */
    if (fresh.frame.module)
        (void)intern_add(&places, &fresh, sizeof fresh, &key, sizeof key);
    return fresh.frame;
}

/* It is out of line so that other programs' waits do not pay for its 3 KiB of stack. */
static __attribute__((noinline)) const struct stack *
read_frames(const struct interpreter *interpreter, const struct stack *native)
{
    const struct python_layout *layout = &interpreter->layout;
    struct code_address frames[MAX_PYTHON_FRAMES + 1];
    struct code_address *const end = frames + MAX_PYTHON_FRAMES + 1;
    struct code_address *outermost = end;
    struct memory_block cache;
    const struct memory_reader memory = own_memory(&cache);

    cache.address = 0;
    uint64_t frame = python_innermost_frame(memory, layout, (uintptr_t)interpreter->own_state());
    for (size_t steps = 0; frame && steps < MAX_PYTHON_FRAMES; steps++) {
        const uint64_t caller = read_pointer(memory, frame + layout->frame.previous);
        const struct code_address place = place_of(memory, layout, frame);

        if (place.module)
            *--outermost = place;
        frame = caller;
    }
    if (outermost == end)
        return NULL;
    if (frame)
        *--outermost = (struct code_address){0};
    return stack_with_frames(native, outermost, (size_t)(end - outermost));
}

const struct stack *python_frames_or(const struct stack *native)
{
    const struct interpreter *interpreter = native ? calling_interpreter(native) : NULL;
    const struct stack *stack =
        interpreter && interpreter->own_state ? read_frames(interpreter, native) : NULL;

    return stack ? stack : native;
}

/* The runtime has two condvars. A thread waits on the other, with no timeout, after a drop. */
bool python_awaits_gil(const struct stack *native, const struct wait *wait)
{
    const struct interpreter *interpreter = wait->timed ? calling_interpreter(native) : NULL;

    return interpreter &&
           (uintptr_t)wait->object.address - interpreter->runtime < interpreter->runtime_size;
}

/* The standard library also uses locks as signals, which the thread that waits never holds. */
static bool awaits_signal(const struct stack *python)
{
    const struct loaded_module *function = stack_frames(python)[stack_depth(python) - 1].module;

    return strcmp(base_name(function->path), "threading.py") == 0 &&
           (strcmp(function->function, "Condition.wait") == 0 ||
            strcmp(function->function, "Thread._wait_for_tstate_lock") == 0 ||
            strcmp(function->function, "_shutdown") == 0);
}

static __attribute__((noinline)) bool is_lock(uintptr_t object)
{
    struct memory_block cache;

    cache.address = 0;
    return python_is_lock(own_memory(&cache), object);
}

static bool is_lock_of(const void *semaphore, uintptr_t object)
{
    uintptr_t state;

    return object % 16 == 0 && own_memory_read(object + PYTHON_LOCK_STATE, &state, sizeof state) &&
           state == (uintptr_t)semaphore && is_lock(object);
}

/*
 * Up to 3.13.0 a lock has a semaphore of its own, and the C function of its method has the object.
 * Later each waiter has a semaphore on its stack, just after the address of the lock's state.
 */
const volatile void *python_awaited_lock(const struct stack *native, const struct stack *python,
                                         const void *token, const struct wait *wait)
{
    static AGENT_THREAD_LOCAL uint32_t hint;
    const uintptr_t semaphore = (uintptr_t)wait->object.address;
    uintptr_t state;

    if (python == native || awaits_signal(python))
        return NULL;
    if (semaphore - (uintptr_t)token > CALLERS_SIZE)
        return find_on_stack((uintptr_t)token + CALLERS_SIZE, is_lock_of, (const void *)semaphore,
                             &hint)
                   ? wait->object.address
                   : NULL;
    return own_memory_read(semaphore - sizeof state, &state, sizeof state) &&
                   is_lock(state - PYTHON_LOCK_STATE)
               ? (const void *)state
               : NULL;
}

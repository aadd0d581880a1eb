#include "host/inspect/names.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/libsync_frames.h"
#include "base/text.h"
#include "host/inspect/modules.h"
#include "host/inspect/x86_64.h"
#include "host/source.h"
#include "model/frame_origin.h"
#include "report/escape.h"

enum {
    NEARBY_CODE = 64 /* bytes on each side, which covers a loop of a call and a sleep */
};

/* One file, as the first target to need it has it mapped. */
struct named_module {
    struct target_module *module;
    struct source_module source;
    const char *path;
};

/* The frames at one address, innermost first. */
struct named_code {
    struct named_code_key {
        uint64_t module, address; /* a struct named_module, and an address in its file */
    } key;
    const struct finding_frame *frames;
    size_t depth;
    bool has_name;
};

struct names {
    struct table modules; /* by a hash of the path and the build id */
    struct table code;
    struct table stacks;    /* by a hash of the frames */
    struct table variables; /* by a hash of the module and the address */
    struct table trylocks;  /* by a hash of the target and the address */
};

static struct names *names_of(struct inspection *inspection)
{
    if (!inspection->names) {
        inspection->names = region_allocate(&inspection->memory, 1, sizeof *inspection->names);
        *inspection->names = (struct names){POINTER_TABLE, TABLE_OF(struct named_code),
                                            POINTER_TABLE, POINTER_TABLE, POINTER_TABLE};
    }
    return inspection->names;
}

const char *names_copy(struct inspection *inspection, const char *text)
{
    char *valid = escaped(text ? text : "", ESCAPE_BAD_BYTES);
    const char *copy = region_format(&inspection->report_memory, "%.*s", MAX_STRING_LENGTH, valid);

    free(valid);
    return copy;
}

static struct named_module *named_module_of(struct target_module *module)
{
    struct inspection *inspection = module->target->inspection;
    const uint64_t key =
        hash_bytes(module->path, strlen(module->path)) +
        (module->build_id_size ? hash_bytes(module->build_id, module->build_id_size)
                               : module->first_mapping->inode);
    struct named_module *named = pointer_table_get(&names_of(inspection)->modules, key);

    if (!named) {
        named = region_allocate(&inspection->memory, 1, sizeof *named);
        *named = (struct named_module){
            module, {.module = module->handle}, .path = names_copy(inspection, module->path)};
        /* The agent's wrappers stand for the functions that the program meant to call. */
        if (module_is_agent(module))
            named->path = "libc.so.6";
        pointer_table_set(&inspection->names->modules, key, named);
    }
    return named;
}

static const char *address_text(struct inspection *inspection, const struct named_module *named,
                                uint64_t address)
{
    return region_format(&inspection->report_memory, "%s%s0x%" PRIx64,
                         named ? base_name(named->path) : "", named ? "+" : "", address);
}

/* Only the function that the program has called is shown of such a module's frames. */
static bool provides_libc_calls(const struct target_module *module)
{
    return module_is_glibc(module) || module_is_agent(module) ||
           module_is_named(module, "libsync-pthread.so");
}

static void look_up(struct inspection *inspection, struct named_module *named,
                    struct named_code *code)
{
    struct source_frame found[MAX_INLINE_DEPTH] = {{0}};
    const uint64_t pc = named ? named->module->bias + code->key.address : 0;

    code->depth = 1;
    if (named && provides_libc_calls(named->module))
        found->function = source_is_signal_frame(named->module->handle, pc)
                              ? SIGNAL_FRAME_NAME
                              : module_export_at(named->module, pc);
    else if (named)
        code->depth = source_frames_at(&named->source, pc, &inspection->memory, found);
    code->has_name = found->function != NULL;

    struct finding_frame *frames =
        region_allocate(&inspection->report_memory, code->depth, sizeof *frames);
    for (size_t i = 0; i < code->depth; i++)
        frames[code->depth - 1 - i] = (struct finding_frame){
            found[i].function ? names_copy(inspection, found[i].function)
                              : address_text(inspection, named, code->key.address),
            names_copy(inspection, found[i].file), named ? named->path : "", .line = found[i].line};
    code->frames = frames;
}

static struct named_code code_at(struct target *target, uint64_t pc)
{
    struct target_module *module = module_at(target, pc);
    struct named_module *named = module ? named_module_of(module) : NULL;
    struct table *table = &names_of(target->inspection)->code;
    const uint32_t row =
        row_of(table, &(struct named_code_key){(uintptr_t)named, pc - (module ? module->bias : 0)});
    struct named_code *code = table_row(table, row);

    if (!code->frames)
        look_up(target->inspection, named, code);
    return *code;
}

bool names_include(struct target *target, uint64_t pc, const char *part)
{
    const struct named_code code = code_at(target, pc);

    for (size_t i = 0; i < code.depth; i++) {
        if (strstr(code.frames[i].function, part))
            return true;
    }
    return false;
}

struct stack_builder {
    struct target *target;
    struct finding_frame frames[MAX_STACK_DEPTH];
    size_t depth;
    bool is_cut;
    struct named_code
        libc_call; /* the outermost so far of consecutive frames in libc, if it has a name */
    bool is_in_libc;
    struct logical_stack logical; /* those that have not been added yet */
    bool has_logical;
};

static void add_frames(struct stack_builder *builder, const struct finding_frame *frames,
                       size_t count)
{
    for (size_t i = 0; i < count && !(builder->is_cut = builder->depth == MAX_STACK_DEPTH); i++)
        builder->frames[builder->depth++] = frames[i];
}

/* Adds those that run in native frames below `sp`. */
static void add_logical_frames(struct stack_builder *builder, uint64_t sp)
{
    struct logical_stack *rest = &builder->logical;

    for (; rest->depth && rest->frames->sp < sp; rest->frames++, rest->depth--)
        add_frames(builder, &rest->frames->frame, 1);
}

/* It has no name if that call does not lead to libc. */
static struct named_code libc_callee(struct target *target, uint64_t return_address)
{
    const uint64_t callee = code_imported_callee(target, return_address);

    return provides_libc_calls(module_at(target, callee)) ? code_at(target, callee)
                                                          : (struct named_code){0};
}

/* Many of libc's functions end in a jump, and leave no frame. The caller's code still names them.
 */
static void leave_libc(struct stack_builder *builder, uint64_t caller)
{
    const struct named_code callee = builder->is_in_libc && caller
                                         ? libc_callee(builder->target, caller + 1)
                                         : (struct named_code){0};

    if (callee.has_name || builder->libc_call.has_name)
        add_frames(builder, callee.has_name ? callee.frames : builder->libc_call.frames, 1);
    builder->is_in_libc = builder->libc_call.has_name = false;
}

static bool is_interpreter(const struct target_module *module)
{
    return module_is_named(module, "python") || module_is_named(module, "libpython");
}

static void add_native_frame(struct stack_builder *builder, const struct native_frame *frame)
{
    struct target_module *module = module_at(builder->target, frame->pc);

    if (builder->has_logical && is_interpreter(module)) {
        leave_libc(builder, frame->pc);
        add_logical_frames(builder, frame->sp);
        return;
    }

    const struct named_code code = code_at(builder->target, frame->pc);
    if (provides_libc_calls(module) && !frame->is_signal_frame) {
        builder->libc_call = code.has_name ? code : builder->libc_call;
        builder->is_in_libc = true;
        return;
    }
    leave_libc(builder, frame->is_signal_frame ? 0 : frame->pc);
    add_logical_frames(builder, frame->sp);
    add_frames(builder, code.frames, code.depth);
}

/* A frame_reader_t. The cursor is a struct finding_stack, which it consumes. */
static bool read_frame(void *cursor, struct frame_name *frame)
{
    struct finding_stack *rest = cursor;

    if (rest->depth == 0)
        return false;
    *frame = (struct frame_name){rest->frames->function, rest->frames->module};
    rest->frames++;
    rest->depth--;
    return true;
}

static struct finding_stack trimmed(const struct stack_builder *builder, bool is_complete)
{
    struct finding_stack stack = {builder->frames, builder->depth, builder->is_cut || !is_complete};
    const size_t in_syscall = stack.depth > 1 && strcmp(stack.frames->function, "syscall") == 0;
    struct finding_stack cursor = {stack.frames + in_syscall, .depth = stack.depth - in_syscall};
    const size_t dropped = in_syscall + count_libsync_frames(read_frame, &cursor);

    stack.frames += dropped;
    stack.depth -= dropped;
    while (!stack.is_truncated && stack.depth > 1 && is_libc(stack.frames[stack.depth - 1].module))
        stack.depth--;
    return stack;
}

/* The frames come from caches, so equal frames have equal pointers. */
static struct finding_stack intern(struct inspection *inspection, struct finding_stack stack)
{
    uint64_t hash = stack.is_truncated;

    for (size_t i = 0; i < stack.depth; i++) {
        const uint64_t parts[] = {hash, (uintptr_t)stack.frames[i].function, stack.frames[i].line};

        hash = hash_bytes(parts, sizeof parts);
    }

    struct table *stacks = &names_of(inspection)->stacks;
    if (!pointer_table_get(stacks, hash))
        pointer_table_set(stacks, hash,
                          region_copy(&inspection->report_memory, stack.frames,
                                      stack.depth * sizeof *stack.frames));
    stack.frames = pointer_table_get(stacks, hash);
    return stack;
}

struct finding_stack names_of_stack(struct target *target, const struct native_stack *stack,
                                    const struct logical_stack *logical)
{
    static struct stack_builder builder;
    /* A whole stack ends in the program's entry point, or in libc's for a thread. */
    const size_t depth = stack->depth - (stack->is_complete && stack->depth > 1);

    builder.target = target;
    builder.depth = 0;
    builder.is_cut = false;
    builder.has_logical = logical && logical->depth;
    builder.logical = logical ? *logical : (struct logical_stack){0};
    for (size_t i = 0; i < depth; i++)
        add_native_frame(&builder, &stack->frames[i]);
    leave_libc(&builder, 0);
    add_logical_frames(&builder, UINT64_MAX);
    return intern(target->inspection, trimmed(&builder, stack->is_complete));
}

const char *names_of_nearby_trylock(struct target *target, const struct native_stack *stack)
{
    size_t frame = 0;

    while (frame < stack->depth && provides_libc_calls(module_at(target, stack->frames[frame].pc)))
        frame++;
    if (frame == stack->depth)
        return NULL;

    const uint64_t pc = stack->frames[frame].pc;
    const uint64_t key =
        hash_bytes(&(struct named_code_key){(uintptr_t)target, pc}, sizeof(struct named_code_key));
    struct table *cache = &names_of(target->inspection)->trylocks;
    if (table_find(cache, &key) != NO_ROW)
        return pointer_table_get(cache, key);

    const char *found = NULL;
    for (uint64_t at = pc - NEARBY_CODE; !found && at != pc + NEARBY_CODE; at++) {
        const struct named_code callee = libc_callee(target, at);

        found = callee.has_name && strstr(callee.frames->function, "_try") ? callee.frames->function
                                                                           : NULL;
    }
    pointer_table_set(cache, key, (void *)found);
    return found;
}

void names_of_object(struct target *target, uint64_t address, struct finding_object *object)
{
    struct inspection *inspection = target->inspection;
    struct target_module *module = module_at(target, address);
    struct named_module *named = module ? named_module_of(module) : NULL;

    address -= module ? module->bias : 0;
    object->address = address_text(inspection, named, address);
    object->name = "";
    if (!named || module_is_glibc(module))
        return;

    const uint64_t key = hash_bytes(&(struct named_code_key){(uintptr_t)named, address},
                                    sizeof(struct named_code_key));
    if (!pointer_table_get(&inspection->names->variables, key))
        pointer_table_set(
            &inspection->names->variables, key,
            (void *)names_copy(inspection,
                               source_variable_at(&named->source, named->module->bias + address,
                                                  &inspection->memory)));
    object->name = pointer_table_get(&inspection->names->variables, key);
}

static struct named_module *named_module_at(const struct names *names, uint32_t row)
{
    return ((struct pointer_row *)table_row(&names->modules, row))->value;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    for (uint32_t row = 0; row < names->modules.count; row++)
        source_module_free(&named_module_at(names, row)->source);
    table_clear(&names->modules);
    table_clear(&names->code);
    table_clear(&names->stacks);
    table_clear(&names->variables);
    table_clear(&names->trylocks);
}

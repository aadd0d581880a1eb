#include "host/profile/task_stack.h"

#include <stdio.h>
#include <sys/stat.h>

#include "host/inspect/modules.h"
#include "host/inspect/python.h"
#include "support/system.h"

static uint32_t add_module(struct profile *profile, const struct target_module *module)
{
    char build_id[2 * sizeof module->build_id + 1] = "";
    struct module_key key = {string_of(profile, module->start == module->target->vdso
                                                    ? "linux-vdso.so.1"
                                                    : module->path),
                             .kind = MODULE_ELF};
    struct stat file;

    for (size_t i = 0; i < module->build_id_size; i++) {
        build_id[2 * i] = "0123456789abcdef"[module->build_id[i] >> 4];
        build_id[2 * i + 1] = "0123456789abcdef"[module->build_id[i] & 15];
    }
    key.build_id = string_of(profile, build_id);
    if (!key.build_id && stat(module->path, &file) == 0) {
        key.size = (uint64_t)file.st_size;
        key.modified = (uint64_t)file.st_mtim.tv_sec * SECOND + (uint64_t)file.st_mtim.tv_nsec;
    }
    return row_of(&profile->modules, &key);
}

static uint32_t add_frame(struct profile *profile, uint32_t caller, struct frame_key frame)
{
    return row_of(&profile->nodes, &(struct node_key){caller, row_of(&profile->frames, &frame)});
}

static uint32_t add_logical_frame(struct profile *profile, uint32_t caller, const char *function,
                                  const char *file, uint32_t line)
{
    const struct module_key module = {string_of(profile, file), .kind = MODULE_LOGICAL,
                                      .function = string_of(profile, function)};

    return add_frame(profile, caller, (struct frame_key){line, row_of(&profile->modules, &module)});
}

uint32_t add_remark_frame(struct profile *profile, uint32_t node, const char *remark)
{
    return add_logical_frame(profile, node, remark, "", 0);
}

/* How many of the innermost frames the interpreter has called, itself or through others. */
static size_t depth_outside_interpreter(struct task *task)
{
    const struct target_module *python = module_at(task->target, python_of(task->target)->runtime);
    size_t depth = 0;

    while (depth < task->stack.depth &&
           module_at(task->target, task->stack.frames[depth].pc) != python)
        depth++;
    return depth;
}

uint32_t add_task_stack(struct profile *profile, struct task *task)
{
    const struct logical_stack python = python_stack(task);
    const size_t limit = MAX_STACK_DEPTH / 2 - 1;
    size_t native = python.depth ? depth_outside_interpreter(task) : task->stack.depth;
    uint32_t node =
        (python.depth || task->stack.is_complete) && python.depth <= limit && native <= limit
            ? COMPLETE_ROOT
            : INCOMPLETE_ROOT;

    for (size_t at = python.depth < limit ? python.depth : limit; at-- > 0;) {
        const struct finding_frame *frame = &python.frames[at].frame;

        node = add_logical_frame(profile, node, frame->function, frame->file, frame->line);
    }
    for (native = native < limit ? native : limit; native-- > 0;) {
        const uint64_t pc = task->stack.frames[native].pc;
        const struct target_module *module = module_at(task->target, pc);

        if (!module)
            node = add_frame(profile, node, (struct frame_key){pc, NO_ROW});
        else if (!module_is_agent(module))
            node = add_frame(profile, node,
                             (struct frame_key){pc - module->bias, add_module(profile, module)});
    }
    return node;
}

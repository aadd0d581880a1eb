/* Converts the agent's interned modules and stacks to rows of a profile. */
#include "agent/export.h"

bool export_module(struct profile *profile, const struct loaded_module *module, uint32_t *row)
{
    *row = NO_ROW;
    if (!module)
        return true;

    struct module_key key = {.kind = module->kind,
                             .path = profile_intern_string(profile, module->path, SIZE_MAX)};
    if (module->kind == MODULE_LOGICAL) {
        key.function = profile_intern_string(profile, module->function, SIZE_MAX);
    } else {
        key.build_id = profile_intern_string(profile, module->build_id, SIZE_MAX);
        key.size = module->size;
        key.modified = module->modified;
    }
    return key.path != NO_ROW && key.function != NO_ROW && key.build_id != NO_ROW &&
           (*row = table_intern(&profile->modules, &key)) != NO_ROW;
}

bool export_frame(struct profile *profile, uint32_t *node, struct code_address code)
{
    uint32_t module;

    if (!export_module(profile, code.module, &module))
        return false;

    const struct frame_key key = {code.address - (code.module ? code.module->bias : 0), module};
    const uint32_t frame = table_intern(&profile->frames, &key);
    return frame != NO_ROW &&
           (*node = table_intern(&profile->nodes, &(struct node_key){*node, frame})) != NO_ROW;
}

bool export_stack(struct profile *profile, const struct stack *stack, uint32_t *node)
{
    const struct code_address *frames = stack_frames(stack);

    *node = COMPLETE_ROOT;
    for (size_t i = 0; i < stack_depth(stack); i++) {
        if (i == 0 && frames[i].address == 0)
            *node = INCOMPLETE_ROOT;
        else if (!export_frame(profile, node, frames[i]))
            return false;
    }
    return true;
}

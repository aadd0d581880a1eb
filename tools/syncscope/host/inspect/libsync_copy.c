#include "host/inspect/libsync_copy.h"

#include "host/inspect/memory.h"

static bool read_target(void *target, uint64_t address, void *bytes, size_t size)
{
    return memory_read(target, address, bytes, size);
}

bool read_libsync_copy(const struct target_module *module, struct libsync_copy *copy)
{
    uint32_t version = 0;
    const uint64_t layout = module_note_target(module, SYNC_IMPL_LAYOUT_NOTE, &version);

    *copy = (struct libsync_copy){.read = read_target, .process = module->target};
    module->target->has_unknown_libsync |= layout && version != SYNC_IMPL_LAYOUT_VERSION;
    return version == SYNC_IMPL_LAYOUT_VERSION &&
           memory_read(module->target, layout, &copy->layout, sizeof copy->layout);
}

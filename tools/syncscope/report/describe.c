#include "report/describe.h"

#include <inttypes.h>

const char *describe_thread(struct memory_region *memory, const struct thread_ref *thread)
{
    if (!thread)
        return "thread 0 \"\"";
    if (thread->is_main)
        return "the main thread";
    return region_format(memory, "thread %" PRId32 " \"%s\"", thread->id, thread->name);
}

const char *describe_object(struct memory_region *memory, const struct finding_object *object)
{
    if (!object)
        return "an object";

    const char *kind = kind_name(object->kind);
    const char *name = *object->name ? object->name : object->address;
    if (object->kind == KIND_SYNC_BITLOCK)
        return region_format(memory, "%s %s, bit %" PRIu32, kind, name, object->bit);
    return region_format(memory, "%s %s", kind, name);
}

bool is_semaphore(const struct finding_object *object)
{
    return object && (object->kind == KIND_SEMAPHORE || object->kind == KIND_SYNC_SEMAPHORE);
}

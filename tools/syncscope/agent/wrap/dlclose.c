/* The wrapper for dlclose, after which a cached code address may belong to another module. */
#include "agent/modules.h"
#include "agent/wrap/wrap.h"

/*
 * The caches are invalidated before the call as well as after it, because another thread may load a
 * module at the same address before this call returns.
 */
WRAPPER int dlclose(void *handle)
{
    modules_note_unload();

    const int result = NEXT(dlclose)(handle);
    modules_note_unload();
    return result;
}

#include "wait/sleep_wrapper.h"

#include "wait/task.h"
#include <sync/impl/atomic.h>

static uintptr_t installed_wrapper;

void sync_sleep_wrapper_install(const struct sync_sleep_wrapper *wrapper)
{
    /* Pairs with the acquire in sync_sleep_wrapper(), and publishes what `applies` needs. */
    SYNC_IMPL_STORE(&installed_wrapper, (uintptr_t)wrapper, RELEASE);
}

const struct sync_sleep_wrapper *sync_sleep_wrapper(void)
{
    const struct sync_sleep_wrapper *wrapper =
        (const void *)SYNC_IMPL_LOAD(&installed_wrapper, ACQUIRE);

    return wrapper && wrapper->applies() && !sync_current_task().handle ? wrapper : NULL;
}

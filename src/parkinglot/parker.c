#include "parkinglot/parker.h"

#include "platform/platform.h"

uintptr_t sync_parker_selector;

static void park_thread(const uint32_t *word, uint32_t expected, int64_t deadline)
{
    sync_platform_sleep(word, expected, deadline, true);
}

const struct sync_parker sync_thread_parker = {park_thread, sync_platform_wake};

void sync_parker_set_selector(sync_parker_selector_t *selector)
{
    SYNC_IMPL_STORE(&sync_parker_selector, (uintptr_t)selector, RELAXED);
}

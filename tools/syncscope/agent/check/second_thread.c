/* Tells the command when a process that has had only one thread starts a second. */
#include "agent/check/second_thread.h"

#include <stdatomic.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/registry.h"

enum {
    HAS_HAD_ONE = 1,
    HAS_HAD_TWO = 2,
    MUST_ANNOUNCE = 4,
};

/* One word, so that whoever sets the later of HAS_HAD_TWO and MUST_ANNOUNCE sees the other. */
static _Atomic unsigned flags;

/* Returns the earlier flags. */
static unsigned set_flag(unsigned flag)
{
    return atomic_fetch_or_explicit(&flags, flag, memory_order_relaxed);
}

void second_thread_count_new_thread(void)
{
    if (set_flag(HAS_HAD_ONE) && set_flag(HAS_HAD_TWO) == (HAS_HAD_ONE | MUST_ANNOUNCE))
        channel_announce(MESSAGE_SECOND_THREAD, getpid(), NULL);
}

bool second_thread_has_existed(void)
{
    return (atomic_load_explicit(&flags, memory_order_relaxed) & HAS_HAD_TWO) ||
           !registry_is_single_threaded();
}

void second_thread_announce_when_started(void)
{
    if (set_flag(MUST_ANNOUNCE) & HAS_HAD_TWO)
        channel_announce(MESSAGE_SECOND_THREAD, getpid(), NULL);
}

/*
 * The explorer's handlers for agent/inline_events.h, which includes this file. The events go to the
 * checker, which explains a schedule that fails.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HANDLERS_H
#define SYNCSCOPE_AGENT_EXPLORE_HANDLERS_H

#include "agent/check/lock_handlers.h"

/*
 * libsync gets no observer, so that the code explored is the code that normally runs.
 * libsync_waits.h says how its waits are known without one.
 */
INLINE_EVENT unsigned event_subscriptions(void)
{
    return SUBSCRIBE_ABANDONED_WAITS | SUBSCRIBE_POSSIBLE_WAITS | SUBSCRIBE_LIBSYNC_LOCKING;
}

#endif

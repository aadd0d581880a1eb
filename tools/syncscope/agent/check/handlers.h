/* The checker's handlers for agent/inline_events.h, which includes this file. */
#ifndef SYNCSCOPE_AGENT_CHECK_HANDLERS_H
#define SYNCSCOPE_AGENT_CHECK_HANDLERS_H

#include "agent/check/lock_handlers.h"

/* To diagnose a hang, the checker must know at every moment exactly which threads are waiting. */
INLINE_EVENT unsigned event_subscriptions(void)
{
    return SUBSCRIBE_ABANDONED_WAITS | SUBSCRIBE_POSSIBLE_WAITS | SUBSCRIBE_LIBSYNC_WAITS |
           SUBSCRIBE_LIBSYNC_LOCKING;
}

#endif

#include "parkinglot/callout.h"

#include <errno.h>
#include <pthread.h>

#include <sync/impl/thread_local.h>

static SYNC_IMPL_THREAD_LOCAL unsigned open_callouts;

void sync_callout_begin(struct sync_callout *callout, enum sync_callout_kind kind)
{
    callout->saved_errno = errno;
    callout->outer = SYNC_IMPL_MINE(open_callouts);
    SYNC_IMPL_MINE(open_callouts) |= kind;
    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &callout->cancel_state);
}

void sync_callout_end(const struct sync_callout *callout)
{
    int ignored;

    (void)pthread_setcancelstate(callout->cancel_state, &ignored);
    SYNC_IMPL_MINE(open_callouts) = callout->outer;
    errno = callout->saved_errno;
}

bool sync_callout_is_inside(unsigned kinds)
{
    return (SYNC_IMPL_MINE(open_callouts) & kinds) != 0;
}

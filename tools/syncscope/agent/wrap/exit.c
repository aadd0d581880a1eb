/*
 * Wrappers for calls that end the process without running the agent's destructor, which would send
 * the last report. They may run in a child of vfork, and so must write only to their own stack.
 */
#include "agent/collector.h"
#include "agent/wrap/wrap.h"

WRAPPER void _exit(int status)
{
    collector_flush();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

WRAPPER void _Exit(int status)
{
    _exit(status);
}

/* The parent calls _exit inside libc, which bypasses the wrapper above. */
WRAPPER int daemon(int nochdir, int noclose)
{
    collector_flush();
    return NEXT(daemon)(nochdir, noclose);
}

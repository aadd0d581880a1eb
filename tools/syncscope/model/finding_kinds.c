#include "model/finding_kinds.h"

#include <stdlib.h>

/* The tables of names are switches, and not arrays, so that a missing row fails the build. */
#pragma GCC diagnostic error "-Wswitch"

const char *finding_kind_name(enum finding_kind kind)
{
    switch (kind) {
    case FINDING_DEADLOCK:
        return "deadlock";
    case FINDING_SELF_DEADLOCK:
        return "self-deadlock";
    case FINDING_STUCK_WAIT:
        return "stuck-wait";
    case FINDING_LOCK_ORDER:
        return "lock-order";
    case FINDING_EXIT_HOLDING_LOCK:
        return "exit-holding-lock";
    case FINDING_BAD_UNLOCK:
        return "bad-unlock";
    case FINDING_DESTROY_HELD:
        return "destroy-held";
    case FINDING_FORK_HELD_LOCK:
        return "fork-held-lock";
    case FINDING_USE_AFTER_DESTROY:
        return "use-after-destroy";
    case FINDING_DATA_RACE:
        return "data-race";
    case FINDING_TIMEOUT:
        return "timeout";
    case NOTE_STALL:
        return "stall";
    case NOTE_CRASH:
        return "crash";
    case NOTE_LIMIT:
        return "limit";
    case NOTE_CUT_SHORT:
        return "cut-short";
    case NOTE_SCHEDULE:
        return "schedule";
    case NOTE_THREADS:
        return "threads";
    case FINDING_KIND_COUNT:
        break;
    }
    abort();
}

const char *event_kind_name(enum event_kind kind)
{
    switch (kind) {
    case EVENT_HOLDS:
        return "holds";
    case EVENT_WAITS:
        return "waits";
    case EVENT_WAITS_TO_DESTROY:
        return "waits-to-destroy";
    case EVENT_TAKES:
        return "takes";
    case EVENT_UNLOCKS:
        return "unlocks";
    case EVENT_DESTROYS:
        return "destroys";
    case EVENT_FREES:
        return "frees";
    case EVENT_USES:
        return "uses";
    case EVENT_WOKE:
        return "last-wake";
    case EVENT_WOKE_NOBODY:
        return "woke-nobody";
    case EVENT_NEVER_WOKEN:
        return "never-woken";
    case EVENT_JOINS:
        return "joins";
    case EVENT_CRASHES:
        return "crashes";
    case EVENT_RUNS:
        return "runs";
    case EVENT_SLEEPS:
        return "sleeps";
    case EVENT_CALLS:
        return "calls";
    case EVENT_IS_STOPPED:
        return "is-stopped";
    case EVENT_LOOPS:
        return "loops";
    case EVENT_IS_PREEMPTED:
        return "is-preempted";
    case EVENT_IS_PREEMPTED_AFTER:
        return "is-preempted-after";
    case EVENT_IS_PREEMPTED_AT_END:
        return "is-preempted-at-end";
    case EVENT_BLOCKS:
        return "blocks";
    case EVENT_YIELDS:
        return "yields";
    case EVENT_ENDS_TURN:
        return "ends-turn";
    case EVENT_SPINS:
        return "spins";
    case EVENT_ENDS:
        return "ends";
    case EVENT_WAKES_A_LATER_WAITER:
        return "wakes-a-later-waiter";
    case EVENT_READS_STALE:
        return "reads-stale";
    case EVENT_STORES:
        return "stores";
    case EVENT_STORES_EARLY:
        return "stores-early";
    case EVENT_FAILS_SPURIOUSLY:
        return "fails-spuriously";
    case EVENT_LOADS:
        return "loads";
    case EVENT_READS:
        return "reads";
    case EVENT_WRITES:
        return "writes";
    case EVENT_LACKS_RELEASE:
        return "lacks-release";
    case EVENT_LACKS_ACQUIRE:
        return "lacks-acquire";
    case EVENT_ALLOCATES:
        return "allocates";
    case EVENT_TIMES_OUT:
        return "times-out";
    case EVENT_WAKES_SPURIOUSLY:
        return "wakes-spuriously";
    case EVENT_IS_INTERRUPTED:
        return "is-interrupted";
    case EVENT_THREAD: /* these occur only in messages */
    case EVENT_ENDED_THREAD:
    case EVENT_LOST_THREAD:
    case EVENT_HOLDS_MORE:
    case EVENT_KIND_COUNT:
        break;
    }
    abort();
}

/*
 * What the agent has recorded, if the target runs under `syncscope check`: who holds each lock,
 * even one that names no owner, and where it was taken. For any other target these do nothing.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_CHECKED_H
#define SYNCSCOPE_HOST_INSPECT_CHECKED_H

#include "host/inspect/target.h"
#include "model/finding.h"

struct checked_hold {
    uint64_t address;
    enum kind kind;
    uint8_t bit;
    bool reads;
    uint64_t site; /* for checked_site() */
};

/* Fills in the wait, if the agent knows it as one for a lock of another library. */
bool checked_read_wait(struct task *task);

/* Gives the wait the holders that are on record, unless it has certain ones already. */
void checked_add_holders(struct task *task);

/* Whether the agent sees the wait and its holders, and so reports a hang there by itself. */
bool checked_sees_edge(struct task *task);

/* Whether the process has set an alarm, which /proc does not show. */
bool checked_has_alarm(struct target *target);

/* The id by which the agent knows a thread or a fiber. It is 0 for a fiber that it does not. */
pid_t checked_id_of(struct task *task);

/* Lists up to `room` holds of the thread with that id, which may be gone. Returns how many it has.
 */
size_t checked_holds(struct target *target, pid_t inner_id, struct checked_hold *holds,
                     size_t room);

struct finding_stack checked_site(struct target *target, uint64_t site);

/* Drops what has been read, so that it is read afresh. It also frees it. */
void checked_forget(struct target *target);

#endif

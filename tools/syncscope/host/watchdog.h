/*
 * Ends an explored run that has stopped taking steps. Only one of its threads runs at a time, so if
 * that thread blocks in a call which the agent does not control, nothing else ever happens.
 */
#ifndef SYNCSCOPE_HOST_WATCHDOG_H
#define SYNCSCOPE_HOST_WATCHDOG_H

#include "model/control_block.h"

struct watchdog {
    uint32_t last_steps;
    int64_t last_progress; /* when the count of steps last changed */
    int64_t last_running;  /* when the running thread was last seen outside a system call */
    bool has_fired;
    long system_call; /* in which that thread was last seen, or PROC_NO_SYSCALL */
};

/* Call as each run starts. */
void watchdog_reset(struct watchdog *watchdog);

/* Call several times a second. If it kills the run, it sets the result's `ending` to say why. */
void watchdog_poll(struct watchdog *watchdog, struct control_block *control);

#endif

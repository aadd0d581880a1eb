/*
 * The program's signal handlers. The kernel is given a trampoline in place of each, which keeps the
 * handler out of the guard. The program sees its own handlers, and never the trampoline.
 */
#ifndef SYNCSCOPE_AGENT_SIGNALS_H
#define SYNCSCOPE_AGENT_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef void signal_handler_t(int number, siginfo_t *info, void *context);

/* Takes over the handlers that have been installed so far, and later ones as they come. */
void signals_start(void);
void signals_after_fork(void);

/*
 * From now on `handler` stands in for the default action of the signals that mean a crash. The
 * program sees that action in its place, and can replace it.
 */
void signals_catch_crashes(signal_handler_t *handler);

/* Whether the program has a handler for it. With `that_interrupts`, one without SA_RESTART. */
bool signal_is_handled(int number, bool that_interrupts);

/* The same for any signal that can come while every thread waits. */
bool program_has_handler(bool that_interrupts);

/* Whether the program's handler has ever been due for one of them. Signal 1 has the lowest bit. */
bool any_signal_has_come(uint64_t signals);

#endif

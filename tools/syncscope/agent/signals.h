/*
 * Interposes on the program's signal handlers. The kernel is given a trampoline in place of each
 * handler, which defers the signal while the thread is inside the guard. When the program asks for
 * an action it gets its own handler, never the trampoline.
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
 * From now on `handler` replaces the default action of the signals that mean a crash. The program
 * still sees SIG_DFL, and can install a handler of its own.
 */
void signals_catch_crashes(signal_handler_t *handler);

/*
 * Whether the program has a handler for the signal. With `that_interrupts`, only a handler without
 * SA_RESTART counts.
 */
bool signal_is_handled(int number, bool that_interrupts);

/* The same, for any signal that can arrive while every thread is blocked. */
bool program_has_handler(bool that_interrupts);

/* Whether it has ever set a handler for such a signal. Unlike the above, this is quick. */
bool program_has_set_handler(void);

/* Whether any of `signals` has ever arrived at the trampoline. Signal 1 is the lowest bit. */
bool any_signal_has_come(uint64_t signals);

#endif

/* The exit statuses that are syncscope's own. Any other is passed on from the program. */
#ifndef SYNCSCOPE_MODEL_STATUS_H
#define SYNCSCOPE_MODEL_STATUS_H

#include <signal.h>
#include <stdbool.h>

enum {
    EXIT_FINDINGS = 66,
    EXIT_SYNCSCOPE_FAILED = 125, /* also for bad usage, and a program that it cannot attach to */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Whether a program that this signal ended has crashed. Others come from outside or a timer. */
static inline bool signal_means_crash(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGABRT || number == SIGTRAP;
}

#endif

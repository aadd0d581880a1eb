/* The system calls of x86-64, by number. A core may be read on a machine of another kind. */
#ifndef SYNCSCOPE_HOST_INSPECT_CALLS_H
#define SYNCSCOPE_HOST_INSPECT_CALLS_H

#include <stdbool.h>

enum {
    CALL_READ = 0,
    CALL_WRITE = 1,
    CALL_OPEN = 2,
    CALL_POLL = 7,
    CALL_READV = 19,
    CALL_WRITEV = 20,
    CALL_NANOSLEEP = 35,
    CALL_WAIT4 = 61,
    CALL_SEMOP = 65,
    CALL_FCNTL = 72,
    CALL_FLOCK = 73,
    CALL_FUTEX = 202,
    CALL_RESTART = 219, /* goes on with a timed call, after the process was stopped */
    CALL_SEMTIMEDOP = 220,
    CALL_CLOCK_NANOSLEEP = 230,
    CALL_WAITID = 247,
    CALL_OPENAT = 257,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

/* NULL for one that seldom blocks. */
const char *call_name(long number);

/* Whether a thread that is blocked in it is most likely just waiting for work. */
bool call_is_idle(long number);

/* Whether its first argument is the descriptor of the file that it waits for. */
bool call_takes_descriptor(long number);

#endif

/* The exit statuses that are syncscope's own. Any other is the program's. */
#ifndef SYNCSCOPE_RECORD_STATUS_H
#define SYNCSCOPE_RECORD_STATUS_H

enum {
    EXIT_FINDINGS = 66,
    EXIT_SYNCSCOPE_FAILED = 125, /* also for bad usage, and a program that it cannot attach to */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

#endif

#ifndef SYNCSCOPE_AGENT_ROUNDS_H
#define SYNCSCOPE_AGENT_ROUNDS_H

/*
 * Key destructors run in up to four rounds, and the program's may lock. A thread ends for us in the
 * third: the sanitizers take the last for themselves, and their wrappers do not work after it.
 */
enum {
    EXIT_ROUND = 3
};

#endif

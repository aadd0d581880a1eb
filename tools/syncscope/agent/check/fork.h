/* Keeps the checker's records whole across a fork. It also defines events_pause() and its twin. */
#ifndef SYNCSCOPE_AGENT_CHECK_FORK_H
#define SYNCSCOPE_AGENT_CHECK_FORK_H

/* In the child, inside the guard. */
void checker_after_fork(void);

#endif

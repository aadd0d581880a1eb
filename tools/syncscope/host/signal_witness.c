/*
 * The signal-witness program, which reports each signal that it gets to its parent. It starts with
 * those signals blocked. It has a name of its own so that `pkill syncscope` and the like miss it,
 * and so it gets only what is sent to the whole process group. See signal_relay.h.
 */
#include <unistd.h>

#include "host/signal_relay.h"

int main(void)
{
    const pid_t parent = getppid();
    sigset_t blocked;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number; sigwait(&blocked, &number) == 0 && getppid() == parent;)
        (void)sigqueue(parent, GROUP_SIGNAL, (union sigval){.sival_int = number});
    return 0;
}

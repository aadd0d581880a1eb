/*
 * A program of its own, which tells its parent of each signal that it gets. It starts with those
 * blocked. Nothing that finds syncscope by name finds it, so it gets only what is sent to the whole
 * process group. See relay.h.
 */
#include <unistd.h>

#include "host/relay.h"

int main(void)
{
    const pid_t parent = getppid();
    sigset_t blocked;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number; sigwait(&blocked, &number) == 0 && getppid() == parent;)
        (void)sigqueue(parent, WITNESSED_SIGNAL, (union sigval){.sival_int = number});
    return 0;
}

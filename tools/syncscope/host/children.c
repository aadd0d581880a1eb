/* Reaps and kills the program and the orphans that the command adopts. */
#include "host/children.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/descendants.h"
#include "host/require.h"
#include "host/signal_relay.h"

void children_adopt_orphans(struct children *children)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    children->events = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    require_success(children->events >= 0, "signalfd");
    require_success(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "prctl");
}

void children_reap(struct children *children)
{
    struct signalfd_siginfo event;
    siginfo_t child;

    if (children->events >= 0)
        (void)!read(children->events, &event, sizeof event);
    for (;;) {
        /* WNOWAIT keeps the program's id from being reused while the relay may signal it. */
        child.si_pid = 0;
        children->any_left = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
        if (!child.si_pid)
            return;

        const bool is_program = child.si_pid == children->program && !children->program_has_ended;
        if (is_program)
            relay_forget_program();
        (void)waitpid(child.si_pid, is_program ? &children->status : NULL, 0);
        children->program_has_ended |= is_program;
    }
}

/*
 * Only direct children are signalled, because their ids cannot be reused before they are reaped
 * here. Their own children are then adopted, and are killed in the next round.
 */
void children_kill_all(struct children *children)
{
    children->were_killed = true;
    for (bool any = true; any;) {
        size_t count;
        struct descendant *all = list_descendants(&count);

        any = false;
        for (size_t at = 0; at < count; at++)
            any |= all[at].parent == getpid() && kill(all[at].id, SIGKILL) == 0;
        free(all);
        if (any)
            (void)poll(&(struct pollfd){children->events, POLLIN, 0}, 1, -1);
        children_reap(children);
    }
}

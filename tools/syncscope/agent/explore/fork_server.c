#include "agent/explore/fork_server.h"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "agent/explore/control_block.h"
#include "agent/real.h"
#include "agent/signals.h"

static void wait_for_request(void)
{
    _Atomic uint32_t *state = &control_block->state;

    /* Publishes the last run's result. Pairs with the acquire in host/worker.c. */
    atomic_store_explicit(state, WORKER_IDLE, memory_order_release);
    real_futex(state, FUTEX_WAKE, 1);
    /* Pairs with the release in host/worker.c, which publishes the request. */
    while (atomic_load_explicit(state, memory_order_acquire) == WORKER_IDLE)
        real_futex(state, FUTEX_WAIT, WORKER_IDLE);
}

void fork_server_serve(void)
{
    struct sigaction inherited;

    /* If SIGCHLD were ignored, the kernel would discard the exit status of each run. */
    (void)REAL(sigaction)(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    for (;;) {
        wait_for_request();

        /* _Fork runs no fork handlers. A replay does not fork, so it would not run them either. */
        const pid_t child = _Fork();
        if (child == 0)
            break;
        if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &control_block->result.status, 0)) < 0)
            REAL(_exit)(EXIT_FAILURE);
    }
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    signals_after_fork();
    if (inherited.sa_handler != SIG_DFL)
        (void)REAL(sigaction)(SIGCHLD, &inherited, NULL);
}

/* Slots that cannot be settled, because membarrier is refused. */
#include <errno.h>
#include <sys/syscall.h>

#include "stress/stress.h"
#include "support/sandbox.h"

enum {
    FRESH_LOCKS = 4096
};

/* The workers move along the locks together, and so keep meeting slots that are still quiet. */
static uint8_t fresh[FRESH_LOCKS];
static struct guarded fresh_guarded[FRESH_LOCKS];
static int64_t start;

static void denied_step(struct worker *worker)
{
    const int64_t index = (now_ns() - start) / (worker->trial->duration / FRESH_LOCKS + 1);

    pass_through(worker, &fresh[index % FRESH_LOCKS], &fresh_guarded[index % FRESH_LOCKS]);
}

void stress_membarrier_denied(const struct trial *trial)
{
    for (size_t i = 0; i < FRESH_LOCKS; i++) {
        trial->type->lock(&fresh[i]);
        trial->type->unlock(&fresh[i]);
        REQUIRE(sync_impl_slot_is_quiet(&fresh[i]) == sync_membarrier_is_enabled(),
                "an idle slot did not go quiet");
    }
    sandbox_refuse(SYS_membarrier, trial->seed % 2 ? EPERM : ENOSYS);
    start = now_ns();
    const uint64_t made = run_workers(trial, NULL, denied_step, NULL);

    require_visits(sum_visits(fresh_guarded, FRESH_LOCKS), made);
    REQUIRE(sync_membarrier_count() == 0, "a refused membarrier was counted as done");
}

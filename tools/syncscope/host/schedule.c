/* Copies a schedule out of a control block, and compares how runs ended. */
#include "host/schedule.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "support/system.h"

void schedule_take(struct schedule *schedule, const struct control_block *control)
{
    const struct result *result = &control->result;

    free(schedule->deviations);
    *schedule = (struct schedule){allocate(result->taken_count + 1, sizeof(struct deviation)),
                                  result->taken_count,
                                  control->conditions,
                                  result->steps,
                                  control->request.max_steps,
                                  result->ending,
                                  result->status,
                                  result->race};
    memcpy(schedule->deviations, control->taken, schedule->count * sizeof(struct deviation));
}

bool schedule_ends_alike(const struct schedule *schedule, const struct result *result)
{
    /* It does not matter whether a core was dumped. */
    return result->ending == schedule->ending &&
           (result->ending != ENDS_BY_ITSELF ||
            (result->status & ~WCOREFLAG) == (schedule->status & ~WCOREFLAG));
}

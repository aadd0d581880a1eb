#include "analysis/futex_use.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/alloc.h"

enum {
    FRAMES_TO_READ = 12
};

/*
 * The innermost sign decides, since a condvar's waiter also waits for its mutex. Abseil's threads
 * sleep on a word of their own, so only the agent can tell their mutexes.
 */
const struct futex_sign *futex_sign_of(const struct report *report, uint32_t waiter)
{
    for (size_t depth = 0; waiter != NO_ROW && depth < FRAMES_TO_READ;
         depth++, waiter = report_call(report, waiter)->caller) {
        const struct location *location = report_location(report, waiter);
        const char *function = report_string(report, location->key.function);
        const char *module = base_name(report_string(report, location->module));

        for (const struct futex_sign *sign = futex_signs; sign < futex_signs + futex_sign_count;
             sign++) {
            if (sign->kind != KIND_ABSL_MUTEX && sign->kind != KIND_OPENMP_LOCK &&
                (sign->function ? strstr(function, sign->function) != NULL
                                : depth == 0 && starts_with(module, sign->module)))
                return sign;
        }
    }
    return NULL;
}

static void add_wait(struct table *waits, uint32_t call, uint64_t time)
{
    const uint32_t row = row_of(waits, &(struct unexplained_wait_key){call});

    ((struct unexplained_wait *)table_row(waits, row))->time += time;
}

static int compare_waits(const void *left, const void *right)
{
    const struct unexplained_wait *a = left;
    const struct unexplained_wait *b = right;

    return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
                              : (a->key.call > b->key.call) - (a->key.call < b->key.call);
}

void add_unexplained_waits(const struct naming *naming)
{
    const struct profile *profile = naming->profile;
    struct report *report = naming->report;
    struct table waits = TABLE_OF(struct unexplained_wait);

    for (uint32_t row = 0; row < profile->unseen_waits.count; row++) {
        const struct unseen_wait *wait = profile_unseen_wait(profile, row);

        add_wait(&waits, call_of_node(naming, (uint32_t)wait->key.node), wait->time);
    }
    for (uint32_t row = 0; row < profile->samples.count; row++) {
        const struct sample *sample = profile_sample(profile, row);
        const struct named_lock_key lock =
            report_lock(report, naming->locks[sample->key.lock])->key;

        if (sample->key.role == ROLE_WAITER && lock.kind == KIND_FUTEX && lock.idle &&
            !futex_sign_of(report, naming->calls[sample->key.node]))
            add_wait(&waits, call_of_node(naming, sample->key.node), sample->metrics.total);
    }
    report->unexplained = allocate_array(waits.count, sizeof *report->unexplained);
    for (uint32_t row = 0; row < waits.count; row++) {
        report->unexplained[row] = *(const struct unexplained_wait *)table_row(&waits, row);
        report->unexplained_time += report->unexplained[row].time;
    }
    report->unexplained_count = waits.count;
    qsort(report->unexplained, waits.count, sizeof *report->unexplained, compare_waits);
    table_clear(&waits);
}

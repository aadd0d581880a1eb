/*
 * A primitive of one's own: an auto-reset event in one byte. Setting it lets exactly one waiter
 * through, now or later. Every change happens in a callback, so the byte need not be atomic.
 */
#include <stdio.h>

#include <sync/parkinglot.h>

typedef struct {
    bool is_set;
} event_t;

static bool must_wait(void *context)
{
    event_t *event = context;
    const bool was_set = event->is_set;

    event->is_set = false;
    return !was_set;
}

static bool event_wait_until(event_t *event, sync_deadline_t deadline)
{
    const sync_park_options_t options = {.validate = must_wait, .context = event};

    return sync_parkinglot_park(sync_park_key(event, 0), &options, deadline, NULL) !=
           SYNC_PARK_TIMED_OUT;
}

static uintptr_t remember_if_unclaimed(void *context, sync_unpark_result_t result)
{
    event_t *event = context;

    event->is_set = result.unparked == 0;
    return 0;
}

static void event_set(event_t *event)
{
    sync_parkinglot_unpark_one(sync_park_key(event, 0), remember_if_unclaimed, event);
}

enum {
    ROUNDS = 1000
};

static event_t question, answer;
static int number;

static void *add_one(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        event_wait_until(&question, sync_deadline_never());
        number++;
        event_set(&answer);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, add_one, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        event_set(&question);
        event_wait_until(&answer, sync_deadline_never());
        if (number != round + 1)
            return 1;
    }
    pthread_join(thread, NULL);
    printf("%d\n", number);
    /* It has reset itself, so this one times out. */
    return event_wait_until(&answer, sync_deadline_after(1000000));
}

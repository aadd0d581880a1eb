/* The profiler's side of agent/consumer.h: sends the process's profile to the command. */
#include "agent/consumer.h"

#include <unistd.h>

#include "agent/channel.h"
#include "agent/foreign_symbols.h"
#include "agent/profile/aggregate.h"
#include "agent/profile/event_log.h"
#include "agent/profile/recording.h"
#include "agent/profile/thread_clock.h"
#include "agent/sandbox.h"
#include "agent/timed_lock.h"
#include "model/format.h"

/* With the command's own delay added, a process that is killed loses well under a second. */
const int64_t consumer_period = 400000000;

static struct sender {
    struct aggregate aggregate;
    struct message_header header;
    bool sent_ongoing, sent_open_waits, sent_trace;
} sender;

/* Returns whether the command now has all that has been recorded. */
static bool send_profile(void)
{
    struct aggregate *aggregate = &sender.aggregate;
    struct buffer ended = {0};
    struct buffer ongoing = {0};

    if (!aggregate->changed && !aggregate->ongoing.unfinished && !sender.sent_ongoing)
        return true;
    if (aggregate->changed)
        profile_encode(&aggregate->ended, &ended);
    profile_encode(&aggregate->ongoing, &ongoing);
    sender.header.sequence++;
    sender.header.sizes[0] = ended.size;
    sender.header.sizes[1] = ongoing.size;

    const bool sent =
        !ended.failed && !ongoing.failed && channel_send(sender.header, ended.bytes, ongoing.bytes);
    if (sent) {
        aggregate->changed = false;
        sender.sent_ongoing = aggregate->ongoing.unfinished != 0;
    }
    buffer_free(&ended);
    buffer_free(&ongoing);
    return sent;
}

/* It follows the profile, which has the rows that its events refer to. */
static void send_trace(enum report_reason reason)
{
    struct buffer *events = &sender.aggregate.events;
    struct buffer *open_waits = &sender.aggregate.open_waits;
    struct message_header header = sender.header;

    if (reason == REPORT_EXIT && (sender.sent_trace || events->size)) {
        const struct thread_time now = thread_clock_read(monotonic_now());

        buffer_append(events,
                      &(struct trace_event){now, now, .node = NO_ROW, .lock = NO_ROW,
                                            .thread = own_thread_id(), .type = TRACE_PROCESS_ENDS},
                      sizeof(struct trace_event));
    }
    if (!events->size && !open_waits->size && !sender.sent_open_waits)
        return;
    header.type = MESSAGE_TRACE;
    header.sizes[0] = events->size;
    header.sizes[1] = open_waits->size;
    sender.sent_trace |= channel_send(header, events->bytes, open_waits->bytes);
    sender.sent_open_waits = open_waits->size != 0;
    buffer_free(events);
    buffer_free(open_waits);
}

void consumer_report(enum report_reason reason)
{
    if (reason == REPORT_NO_COLLECTOR || !aggregate_update(&sender.aggregate) || !send_profile())
        return;
    send_trace(reason);
    if (reason == REPORT_EXIT && (sender.header.sequence || !sender.header.forked))
        channel_announce(MESSAGE_EXIT, sender.header.process, NULL);
}

bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked)
{
    if (!forked) {
        foreign_symbols_start();
        sandbox_note_inherited(settings[SETTING_FILTERS]);
    }
    event_logs_limit((size_t)settings[SETTING_MEMORY_LIMIT]);
    profiler_counts_from = (int64_t)settings[SETTING_RECORD_FROM];
    profiler_waiters = channel_waiter_count();
    sender = (struct sender){.header = {.type = MESSAGE_SNAPSHOT,
                                        .process = getpid(),
                                        .start_time = monotonic_now(),
                                        .forked = forked}};
    return aggregate_init(&sender.aggregate, (uint32_t)getpid(), program);
}

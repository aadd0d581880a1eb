/* The profiler's side of agent/consumer.h: sends the process's profile to the command. */
#include "agent/consumer.h"

#include <unistd.h>

#include "agent/channel.h"
#include "agent/profile/aggregate.h"
#include "agent/timed_lock.h"
#include "model/format.h"

/* With the command's own delay added, a process that is killed loses well under a second. */
const int64_t consumer_period = 400000000;

static struct sender {
    struct aggregate aggregate;
    struct message_header header;
    bool sent_ongoing;
} sender;

/* Returns whether the command now has all that has been recorded. */
static bool update_and_send(void)
{
    struct aggregate *aggregate = &sender.aggregate;
    struct buffer ended = {0};
    struct buffer ongoing = {0};

    if (!aggregate_update(aggregate))
        return false;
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

void consumer_report(enum report_reason reason)
{
    if (reason != REPORT_NO_COLLECTOR && update_and_send() && reason == REPORT_EXIT &&
        (sender.header.sequence || !sender.header.forked))
        channel_announce(MESSAGE_EXIT, sender.header.process, NULL);
}

bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked)
{
    (void)settings;
    sender = (struct sender){.header = {.type = MESSAGE_SNAPSHOT,
                                        .process = getpid(),
                                        .start_time = monotonic_now(),
                                        .forked = forked}};
    return aggregate_init(&sender.aggregate, (uint32_t)getpid(), program);
}

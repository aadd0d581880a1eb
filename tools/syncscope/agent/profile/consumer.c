/* Sends the profiler's snapshots to the command. */
#include "agent/consumer.h"

#include <unistd.h>

#include "agent/channel.h"
#include "agent/profile/snapshot.h"
#include "agent/timed_lock.h"
#include "model/format.h"

/* With the command's own delay, a process that is killed loses well under a second. */
const int64_t consumer_period = 400000000;

static struct sender {
    struct snapshot snapshot;
    struct message_header header;
    bool sent_ongoing;
} sender;

/* Returns whether the command now has all that has been recorded. */
static bool take_and_send(void)
{
    struct snapshot *snapshot = &sender.snapshot;
    struct buffer ended = {0};
    struct buffer ongoing = {0};

    if (!snapshot_take(snapshot))
        return false;
    if (!snapshot->changed && !snapshot->ongoing.unfinished && !sender.sent_ongoing)
        return true;
    if (snapshot->changed)
        profile_encode(&snapshot->ended, &ended);
    profile_encode(&snapshot->ongoing, &ongoing);
    sender.header.sequence++;
    sender.header.sizes[0] = ended.size;
    sender.header.sizes[1] = ongoing.size;

    const bool sent =
        !ended.failed && !ongoing.failed && channel_send(sender.header, ended.bytes, ongoing.bytes);
    if (sent) {
        snapshot->changed = false;
        sender.sent_ongoing = snapshot->ongoing.unfinished != 0;
    }
    buffer_free(&ended);
    buffer_free(&ongoing);
    return sent;
}

void consumer_report(enum report_reason reason)
{
    if (reason != REPORT_NO_COLLECTOR && take_and_send() && reason == REPORT_EXIT &&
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
    return snapshot_init(&sender.snapshot, (uint32_t)getpid(), program);
}

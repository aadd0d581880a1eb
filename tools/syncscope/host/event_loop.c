/* The loop that waits for messages from agents and for children to end. */
#include "host/event_loop.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "support/system.h"

void event_loop_open(struct event_loop *loop, uint64_t settings[SETTING_COUNT],
                     message_handler_t *on_message, wake_handler_t *on_wake, void *context)
{
    *loop = (struct event_loop){.children = CHILDREN_INIT, .on_wake = on_wake, .context = context};
    receiver_open(&loop->receiver, settings, on_message, context);
}

static bool has_ended(const struct children *children, enum loop_end end)
{
    return end == UNTIL_PROGRAM_ENDS ? children->program_has_ended : !children->any_left;
}

void event_loop_run(struct event_loop *loop, enum loop_end end)
{
    struct mailboxes *mailboxes = &loop->receiver.mailboxes;
    struct pollfd events[] = {{loop->children.events, POLLIN, 0}, {mailboxes->events, POLLIN, 0}};

    if (!loop->has_threads)
        mailboxes_start_threads(mailboxes);
    loop->has_threads = true;
    for (int timeout = 0; !has_ended(&loop->children, end);) {
        (void)poll(events, COUNT_OF(events), timeout);
        /* Reset before the drain, so that a message which the drain misses ends the next poll. */
        (void)eventfd_read(mailboxes->events, &(eventfd_t){0});
        children_reap(&loop->children);
        receiver_drain(&loop->receiver);
        timeout = loop->on_wake(loop->context);
    }
    /* The wake handler may have killed the children since the last drain. */
    receiver_drain(&loop->receiver);
}

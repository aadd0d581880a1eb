/*
 * The agent's end of the protocol in model/mailbox.h. After channel_open(), these functions are
 * async-signal-safe, preserve errno, and are not cancellation points.
 */
#ifndef SYNCSCOPE_AGENT_CHANNEL_H
#define SYNCSCOPE_AGENT_CHANNEL_H

#include <stdbool.h>

#include "model/message.h"
#include "model/waiter_count.h"

/*
 * Call inside the guard. `given` must stay valid. If no mailbox can be reached, every send fails.
 */
void channel_open(const uint64_t given[SETTING_COUNT]);

void channel_after_fork(void);

/*
 * Sends the header and its two parts, whose sizes are in the header. It fills in the fields about
 * the sender. Returns false if the mailbox stays full for five seconds.
 */
bool channel_send(struct message_header header, const void *first, const void *second);

/* Sends a message whose only part is `text`, which may be NULL. */
void channel_announce(enum message_type type, int32_t process, const char *text);

/*
 * Call these before and after building and sending a finding. If the process dies in between, the
 * command knows that a finding was lost.
 */
void channel_begin_finding(void);
void channel_end_finding(void);

/* NULL if there is no mailbox. */
struct waiter_count *channel_waiter_count(void);

#endif

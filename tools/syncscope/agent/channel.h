/*
 * The agent's end of model/mailbox.h. After channel_open(), the calls are async-signal-safe, keep
 * errno, and are no cancellation points.
 */
#ifndef SYNCSCOPE_AGENT_CHANNEL_H
#define SYNCSCOPE_AGENT_CHANNEL_H

#include <stdbool.h>

#include "model/message.h"

/* Inside the guard. The settings last. If no mailbox can be reached, every send fails. */
void channel_open(const uint64_t given[SETTING_COUNT]);

void channel_after_fork(void);

/* Fills in the sender. Returns false if the mailbox stays full for five seconds. */
bool channel_send(struct message_header header, const void *first, const void *second);

/* A message whose only part is `text`, which may be NULL. */
void channel_announce(enum message_type type, int32_t process, const char *text);

/* Counts a finding as lost from the first call until the second. */
void channel_begin_finding(void);
void channel_end_finding(void);

#endif

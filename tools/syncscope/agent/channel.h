/* The agent's end of record/message.h. No call changes errno or is a cancellation point. */
#ifndef SYNCSCOPE_AGENT_CHANNEL_H
#define SYNCSCOPE_AGENT_CHANNEL_H

#include <stdbool.h>

#include "record/message.h"

/* A name of 0 leaves it closed. */
void channel_open(uint64_t socket_name, uint64_t secret);

/* Fills in the secret. Returns false if the command did not take it all, or before channel_open().
 */
bool channel_send(struct message_header header, const void *first, const void *second);

/* A message whose only part is `text`, which may be NULL. */
void channel_announce(enum message_type type, int32_t process, const char *text);

#endif

/* Finds and maps the mailbox through which this process reports to the command. */
#ifndef SYNCSCOPE_AGENT_ATTACH_H
#define SYNCSCOPE_AGENT_ATTACH_H

#include <stdbool.h>

#include "model/mailbox.h"
#include "model/message.h"

/* The longest that a command which has been stopped or killed can hold up the program. */
enum {
    COMMAND_TIMEOUT_SECONDS = 5
};

/* Returns NULL if no mailbox is within reach. No descriptor is left open. */
struct mailbox *attach_mailbox(const uint64_t settings[SETTING_COUNT]);

/*
 * Whether an agent that started now, with this process's user and namespaces, would find a mailbox.
 * This is not a cancellation point.
 */
bool can_attach_mailbox(const uint64_t settings[SETTING_COUNT]);

#endif

/*
 * Takes chunks from the mailboxes in order, and reassembles them into messages. The program can
 * write over a mailbox, so no size that is read from one is trusted.
 */
#ifndef SYNCSCOPE_HOST_RECEIVER_H
#define SYNCSCOPE_HOST_RECEIVER_H

#include <stdbool.h>

#include "base/table.h"
#include "host/mailboxes.h"
#include "model/format.h"

enum {
    /* For each mailbox. A killed sender can leave one for ever, so the oldest is dropped. */
    MAX_PARTIAL_MESSAGES = 256,
};

/* The message lasts only until it returns. */
typedef void message_handler_t(void *context, const struct message *message);

struct receiver {
    struct mailboxes mailboxes;
    /* For each mailbox, the messages that still lack chunks, oldest first. */
    struct reassembly {
        size_t count;
        struct partial_message {
            uint64_t first_sequence;
            struct buffer bytes;
        } messages[MAX_PARTIAL_MESSAGES];
    } reassemblies[MAILBOX_COUNT];
    uint64_t pid_namespace;       /* the command's own */
    struct table foreign_senders; /* the senders that are in another PID namespace */
    bool has_dropped;             /* some chunk was malformed, or its message had been dropped */
    message_handler_t *handler;
    void *context;
};

/* Opens the mailboxes too, as mailboxes_open() does. */
void receiver_open(struct receiver *receiver, uint64_t settings[SETTING_COUNT],
                   message_handler_t *handler, void *context);

/* Calls the handler for each message that has arrived in full. It does not sleep. */
void receiver_drain(struct receiver *receiver);

/* Whether a finding may have been lost. It waits a moment for any that is still being sent. */
bool receiver_has_lost_findings(const struct receiver *receiver);

#endif

/* The command's end of model/mailbox.h. */
#ifndef SYNCSCOPE_HOST_INBOX_H
#define SYNCSCOPE_HOST_INBOX_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"
#include "model/format.h"
#include "model/message.h"

enum {
    MAILBOX_COUNT = 2,
    MAX_PARTIAL_MESSAGES = 256, /* in each mailbox. A sender that is killed leaves one for good */
};

struct inbox {
    struct source {
        struct mailbox *mailbox; /* or NULL, if the system has no System V memory */
        int arrivals;            /* an eventfd, which all share */
        size_t partial_count;
        struct partial_message {
            uint64_t id;
            struct buffer bytes;
        } partial[MAX_PARTIAL_MESSAGES];
    } sources[MAILBOX_COUNT];
    int socket, second_file;
    uint64_t secret, pid_namespace;
    struct table foreign_senders;
    bool has_threads, has_dropped;
};

/* Makes the mailboxes, and puts the ways to them in `settings`. The caller may fork afterwards. */
void inbox_open(struct inbox *inbox, uint64_t settings[SETTING_COUNT]);

/* Sleeps until something arrives, `other` is readable, or the time is up. It starts threads. */
void inbox_wait(struct inbox *inbox, int other, int milliseconds);

/* Hands over every message that has arrived whole. It does not sleep. */
void inbox_drain(struct inbox *inbox, void (*take)(void *context, const struct message *message),
                 void *context);

/* Whether some finding has not arrived. It allows a moment for one that is being sent. */
bool inbox_has_lost_findings(const struct inbox *inbox);

#endif

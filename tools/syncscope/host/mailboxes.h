/*
 * Creates the two mailboxes of model/mailbox.h, lets the agents reach them, and signals new
 * messages on a descriptor that poll() can wait for. receiver.h reads the messages.
 */
#ifndef SYNCSCOPE_HOST_MAILBOXES_H
#define SYNCSCOPE_HOST_MAILBOXES_H

#include <stdint.h>

#include "model/mailbox.h"
#include "model/message.h"

enum {
    MAILBOX_COUNT = 2
};

struct mailboxes {
    /* The System V segment, and then the memfd. Either is NULL if the system refused it. */
    struct mailbox *all[MAILBOX_COUNT];
    int memfd, socket;
    uint64_t secret;
    int events; /* an eventfd that becomes readable when an agent fills a cell */
    /* The argument of each thread that waits for a mailbox's futex. */
    struct mailbox_watch {
        const struct mailbox *mailbox;
        int events;
    } watches[MAILBOX_COUNT];
};

/*
 * Also fills in the settings by which an agent finds the mailboxes. It starts no thread, so the
 * caller may still fork.
 */
void mailboxes_open(struct mailboxes *mailboxes, uint64_t settings[SETTING_COUNT]);

/*
 * Starts the threads that signal `events` and answer the socket. They never end, so `mailboxes`
 * must last as long as the process. `events` is signalled once at the start.
 */
void mailboxes_start_threads(struct mailboxes *mailboxes);

#endif

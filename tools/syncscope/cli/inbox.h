/* The command's end of record/message.h. A sender that stalls holds up no other. */
#ifndef SYNCSCOPE_CLI_INBOX_H
#define SYNCSCOPE_CLI_INBOX_H

#include <stdbool.h>

#include "record/message.h"

enum {
    MAX_CALLERS = 256
};

struct message {
    struct message_header header;
    unsigned char *parts; /* one after the other, and then a NUL */
    pid_t sender;         /* as we number it, whatever namespace it is in */
};

struct inbox {
    int socket;
    uint64_t secret;
    size_t caller_count;
    struct caller {
        int socket;
        size_t received;
        struct message message;
    } callers[MAX_CALLERS];
};

/* Listens under a new random name, and puts that and the secret in `settings`. */
void inbox_open(struct inbox *inbox, uint64_t settings[SETTING_COUNT]);

/* Sleeps until something arrives, `other` is readable, or the time is up. */
void inbox_wait(const struct inbox *inbox, int other, int milliseconds);

/* Hands over every message that has arrived whole. It does not sleep. */
void inbox_drain(struct inbox *inbox, void (*take)(void *context, const struct message *message),
                 void *context);

#endif

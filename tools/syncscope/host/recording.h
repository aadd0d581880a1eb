/* Puts the agents' messages together into one profile. */
#ifndef SYNCSCOPE_HOST_RECORDING_H
#define SYNCSCOPE_HOST_RECORDING_H

#include "host/inbox.h"
#include "host/launch.h"
#include "model/profile.h"

struct recording {
    struct profile settled; /* the processes that have ended, and all that is known of the run */
    unsigned settled_count;
    struct member *members; /* the rest */
    bool changed;           /* the caller clears it */
    pid_t program;
    bool misses_program; /* that process ended as a program that did not load the agent */
    bool has_cut_off;    /* some program was started where no agent can reach the command */
    /* It is shown each message first, unless it is NULL. */
    void (*listen)(void *listener, const struct message *message);
    void *listener;
};

/* That process has been started on the program with that name. */
void recording_init(struct recording *recording, pid_t program, const char *name);
void recording_free(struct recording *recording);

/* Takes what has arrived. */
void recording_receive(struct recording *recording, struct inbox *inbox);

/* The same, and then settles the processes that have ended. */
void recording_settle(struct recording *recording, struct inbox *inbox);

/* Once the program has ended: ends the command if nothing was `done`, for want of the agent. */
void recording_require_agent(const struct recording *recording, const struct launch *launch,
                             const char *program, const char *done);

/* Names the programs that did not load the agent. */
void recording_put_missed(const struct recording *recording, const char *heading);

/* Initializes `whole` with all that has been received. */
void recording_gather(const struct recording *recording, struct profile *whole);

#endif

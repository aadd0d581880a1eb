/* A finding on its way to the command. Call these inside the guard. */
#ifndef SYNCSCOPE_CHECK_DOSSIER_H
#define SYNCSCOPE_CHECK_DOSSIER_H

#include "check/threads.h"
#include "record/format.h"
#include "record/message.h"

struct dossier {
    enum message_type type;
    struct profile profile;
    struct buffer facts;
    bool failed, ignored_limit;
    bool is_counted; /* as lost, until it is sent */
};

/* Again in a child of fork. */
void dossiers_init(const char *program);

/* For a key. Sum them, so that the order of the threads does not matter. */
uint64_t key_of_stacks(const struct stack *one, const struct stack *other);

/*
 * `key` stands for the places in the code. Returns false, and only counts it, if the process has
 * had that finding before. Otherwise dossier_send() must follow.
 */
bool dossier_open(struct dossier *dossier, enum finding_kind kind, uint32_t detail, uint64_t key);

/* The same for a finding that leaves a thread blocked. It may replace one that did not, yet. */
bool dossier_open_blocking(struct dossier *dossier, enum finding_kind kind, uint32_t detail,
                           uint64_t key);

/* The same for one that is only a note. Either of those may replace it. */
bool dossier_open_excused(struct dossier *dossier, enum finding_kind kind, uint32_t detail,
                          uint64_t key, enum cause excuse);

/* For another message that has the form of a finding. It is sent however often it comes. */
void dossier_open_as(struct dossier *dossier, enum message_type type, struct finding_header header);

/* Begins the facts of a thread. */
void dossier_who(struct dossier *dossier, enum verb verb, struct who who);

/* The same, and adds what it holds. A hold on `address`, which may be NULL, is never left out. */
void dossier_thread(struct dossier *dossier, struct checked_thread *thread,
                    const volatile void *address);

/* `address` and `stack` may be NULL. */
void dossier_deed(struct dossier *dossier, enum verb verb, const volatile void *address,
                  struct grip grip, const struct stack *stack, struct who other);

/* Returns whether the command will get it. */
bool dossier_send(struct dossier *dossier);

/* Says once that something goes unchecked. */
void report_limit(enum cause cause);

/* The process is about to end. Waits for the findings that other threads are sending. */
void dossiers_finish(void);

/* Sends the counts of findings that have come again. */
void dossiers_send_repeats(void);

#endif

/* A finding on its way to the command. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_EMIT_H
#define SYNCSCOPE_AGENT_CHECK_EMIT_H

#include "agent/check/threads.h"
#include "model/format.h"
#include "model/message.h"

struct finding_builder {
    enum message_type type;
    struct profile profile;
    struct buffer facts;
    bool failed, ignored_limit;
    bool is_counted; /* as lost, until it is sent */
};

/* Again in a child of fork. */
void findings_init(const char *program);

/* For a key. Sum them, so that the order of the threads does not matter. */
uint64_t key_of_stacks(const struct stack *one, const struct stack *other);

/*
 * `key` stands for the places in the code. Returns false, and only counts it, if the process has
 * had that finding before. Otherwise finding_send() must follow.
 */
bool finding_open(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                  uint64_t key);

/* The same for a finding that leaves a thread blocked. It may replace one that did not, yet. */
bool finding_open_blocking(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                           uint64_t key);

/* The same for one that is only a note. Either of those may replace it. */
bool finding_open_as_note(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                          uint64_t key, enum cause note_cause);

/* For another message that has the form of a finding. It is sent however often it comes. */
void finding_open_as(struct finding_builder *finding, enum message_type type,
                     struct finding_header header);

/* Begins the facts of a thread. */
void finding_begin_thread(struct finding_builder *finding, enum event_kind event_kind,
                          struct thread_identity who);

/* The same, and adds what it holds. A hold on `address`, which may be NULL, is never left out. */
void finding_add_thread(struct finding_builder *finding, struct checked_thread *thread,
                        const volatile void *address);

/* `address` and `stack` may be NULL. */
void finding_add_event(struct finding_builder *finding, enum event_kind event_kind,
                       const volatile void *address, struct lock_mode mode,
                       const struct stack *stack, struct thread_identity other);

/* Returns whether the command will get it. */
bool finding_send(struct finding_builder *finding);

/* Says once that something goes unchecked. */
void report_limit(enum cause cause);

/* The process is about to end. Waits for the findings that other threads are sending. */
void findings_finish(void);

/* Sends the counts of findings that have come again. */
void findings_send_repeats(void);

#endif

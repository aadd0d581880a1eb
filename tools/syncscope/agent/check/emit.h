/*
 * Builds findings, and sends them to the command. Call these inside the guard.
 *
 * Open a finding, add each thread followed by its events, and send it.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_EMIT_H
#define SYNCSCOPE_AGENT_CHECK_EMIT_H

#include "agent/check/threads.h"
#include "model/finding_message.h"
#include "model/format.h"
#include "model/message.h"

struct finding_builder {
    enum message_type type;
    struct profile profile;
    struct buffer events;
    bool failed, ignored_limit;
    bool is_counted; /* the command counts it as lost until it is sent */
};

/* Call it again in a child of fork. */
void findings_init(const char *program);

/*
 * A hash of two stacks, either of which may be NULL. Sum these to make a finding's key, so that the
 * order of the threads does not matter.
 */
uint64_t key_of_stacks(const struct stack *one, const struct stack *other);

/*
 * `key` identifies the call sites involved. If the process has had this finding before, only counts
 * the repeat and returns false. Otherwise finding_send() must follow.
 */
bool finding_open(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                  uint64_t key);

/* The same, for a finding that leaves a thread blocked. It replaces a milder one with its key. */
bool finding_open_blocking(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                           uint64_t key);

/* The same, for a finding that is only a note so far. Either of the above replaces it. */
bool finding_open_as_note(struct finding_builder *finding, enum finding_kind kind, uint32_t detail,
                          uint64_t key, enum cause note_cause);

/* For another type of message that has the form of a finding. It is never dropped as a repeat. */
void finding_open_as(struct finding_builder *finding, enum message_type type,
                     struct finding_header header);

/* Adds a thread. The events that are added next belong to it. */
void finding_begin_thread(struct finding_builder *finding, enum event_kind event_kind,
                          struct thread_identity who);

/*
 * The same, and lists the thread's first holds. A hold on `address`, which may be NULL, is listed
 * however many there are.
 */
void finding_add_thread(struct finding_builder *finding, struct checked_thread *thread,
                        const volatile void *address);

/*
 * `address` and `stack` may be NULL. model/finding_message.h says what `other` means for each
 * event.
 */
void finding_add_event(struct finding_builder *finding, enum event_kind event_kind,
                       const volatile void *address, struct lock_mode mode,
                       const struct stack *stack, struct thread_identity other);

/* Adds an event for an atomic operation. `modifies` says that it is a read-modify-write. */
void finding_add_atomic(struct finding_builder *finding, enum event_kind event_kind,
                        const struct stack *stack, bool modifies);

/* Returns whether the command will get it. */
bool finding_send(struct finding_builder *finding);

/* Sends a note, once for each cause, that something is going unchecked. */
void report_limit(enum cause cause);

/* The process is about to exit. Waits for the findings that other threads are sending. */
void findings_finish(void);

#endif

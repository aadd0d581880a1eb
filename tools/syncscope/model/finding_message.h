/*
 * The messages in which the checker's agent sends findings to the command. Each message has two
 * parts (see message.h). They hold raw addresses; host/finding_decode.c turns one into the
 * struct finding of finding.h.
 *
 *   MESSAGE_FINDING        Part one is an encoded profile, which holds the stacks and the locks.
 *                          Part two is a struct finding_header, then struct event_records, thread
 *                          by thread.
 *   MESSAGE_REPEATS        One part, an array of struct repeats.
 *   MESSAGE_SECOND_THREAD  No parts. The sender has started a second thread, so its findings that
 *                          were demoted with CAUSE_ONE_THREAD now count.
 *   MESSAGE_WAITING        Laid out like a finding. It is the note to print if the run is cut
 *                          short, and replaces the sender's previous one.
 *   MESSAGE_ALL_BLOCKED    Laid out like a finding. It is the hang to report if no other process
 *                          of the program can run either.
 *   MESSAGE_STILL_BLOCKED  One part, a struct still_blocked. It is sent a few times a second.
 */
#ifndef SYNCSCOPE_MODEL_FINDING_MESSAGE_H
#define SYNCSCOPE_MODEL_FINDING_MESSAGE_H

#include <stdint.h>

#include "model/finding_kinds.h"

enum {
    THREAD_NAME_SIZE = 16
};

struct thread_identity {
    int32_t id;                  /* the kernel's thread id; negative for a fiber; 0 for neither */
    char name[THREAD_NAME_SIZE]; /* NUL-terminated */
};

struct finding_header {
    uint64_t key;        /* identifies the finding among those of its process */
    uint32_t kind;       /* an enum finding_kind */
    uint32_t detail;     /* an enum cause; for NOTE_CRASH, the signal */
    uint32_t note_cause; /* an enum cause. Unless it is CAUSE_USUAL, this is only a note for now. */
    uint32_t blocks;     /* the problem leaves a thread blocked for ever */
    int32_t process;     /* in the sender's pid namespace; also the id of its main thread */
    char program[64];    /* NUL-terminated */
};

/* A more severe finding replaces an earlier one that has the same key. */
static inline unsigned severity_of(const struct finding_header *header)
{
    return finding_severity(header->note_cause, header->blocks);
}

struct event_record {
    uint32_t kind;                 /* an enum event_kind */
    uint32_t lock, node;           /* rows of the message's profile, or NO_ROW */
    uint16_t reads;                /* the lock is held or wanted for reading */
    uint16_t modifies;             /* the atomic operation is a read-modify-write */
    struct thread_identity thread; /* the thread that starts here, or the event's other thread */
};

/* How often a finding has occurred again since the previous MESSAGE_REPEATS. */
struct repeats {
    uint64_t key, count;
};

struct still_blocked {
    uint64_t key;          /* of the MESSAGE_ALL_BLOCKED that is still true */
    uint64_t is_confirmed; /* the agent was able to ask the kernel whether each thread sleeps */
};

#endif

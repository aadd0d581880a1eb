/* Decodes a finding that an agent has sent, and symbolizes its stacks and objects. */
#ifndef SYNCSCOPE_HOST_FINDING_DECODE_H
#define SYNCSCOPE_HOST_FINDING_DECODE_H

#include "model/finding.h"
#include "model/finding_message.h"
#include "model/message.h"

struct finding_options {
    const char *debug_folder; /* searched for separate debug files, or NULL */
    uint64_t stall_time;      /* the value of --stall, in nanoseconds */
    bool skips_libc;          /* leave libc's frames as offsets, which is faster */
    /*
     * For an explored run. A thread is given its index in this array as its id, since the index is
     * the same in every run.
     */
    const int32_t *thread_ids;
    uint32_t thread_count;
};

/* Reads only the header, which is cheap. Returns false if it is missing or of no known kind. */
bool finding_read_header(const struct message *message, struct finding_header *header);

/* For any message that is laid out like a finding. NULL if finding_read_header() fails. */
struct finding *finding_decode(const struct message *message,
                               const struct finding_options *options);

/* The same, with `header` in place of the message's own, which must be valid. */
struct finding *finding_decode_as(const struct message *message,
                                  const struct finding_header *header,
                                  const struct finding_options *options);

#endif

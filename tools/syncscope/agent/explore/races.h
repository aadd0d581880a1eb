/*
 * Finds data races and uses after free. Each granule keeps those of its accesses that a later one
 * could still race with. The first race that is not ignored ends the run.
 *
 * The calling thread must be marked as in the scheduler, and have begun a new epoch.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_RACES_H
#define SYNCSCOPE_AGENT_EXPLORE_RACES_H

#include "agent/explore/shadow.h"

enum access_flags {
    ACCESS_READS = 0,
    ACCESS_WRITES = 1,
    ACCESS_IS_ATOMIC = 2,
    ACCESS_FREES = 4,       /* with ACCESS_WRITES */
    ACCESS_IS_BENIGN = 8,   /* not an access, but an annotation that races there do not matter */
    ACCESS_IS_TRUSTED = 16, /* it is taken to be ordered after every earlier access */
};

/* `code` is the address of the access in the program's code, or NULL. */
void races_note_access(const volatile void *address, size_t size, unsigned flags, const void *code);

/* The memory has a new use, so no earlier access can race with a later one. */
void races_forget(struct granule *granule);

#endif

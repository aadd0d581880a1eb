/* Reads suppression files and matches findings against them. docs/check.md has their format. */
#ifndef SYNCSCOPE_HOST_SUPPRESS_H
#define SYNCSCOPE_HOST_SUPPRESS_H

#include "model/finding.h"

/* All zero is an empty list. */
struct suppressions {
    struct suppression *first;
    struct memory_region memory;
};

/* Adds the lines of a file. Exits with a message if it cannot be read, or has a bad line. */
void suppressions_read(struct suppressions *suppressions, const char *path);

void suppressions_free(struct suppressions *suppressions);

bool is_suppressed(const struct suppressions *suppressions, const struct finding *finding);

#endif

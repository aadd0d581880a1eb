/* Suppression files. Their format is in docs/check.md. */
#ifndef SYNCSCOPE_HOST_SUPPRESS_H
#define SYNCSCOPE_HOST_SUPPRESS_H

#include "report/finding.h"

/* All zero is none. */
struct suppressions {
    struct suppression *first;
};

/* Ends the program if the file cannot be read, or has a bad line. */
void suppressions_read(struct suppressions *suppressions, const char *path);

bool is_suppressed(const struct suppressions *suppressions, const json_t *finding);

#endif

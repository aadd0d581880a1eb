/* Makes names that come from the program, which may hold any bytes, safe to print. */
#ifndef SYNCSCOPE_REPORT_ESCAPE_H
#define SYNCSCOPE_REPORT_ESCAPE_H

#include <stdio.h>

/* Which bytes are written as \xNN. Each level includes the ones before it. */
enum escaping {
    ESCAPE_BAD_BYTES,  /* bytes that are not valid UTF-8 */
    ESCAPE_CONTROLS,   /* characters that could move the cursor or reorder a line */
    ESCAPE_FOR_FOLDED, /* the semicolon, which separates the frames of a folded stack */
};

void put_escaped(FILE *out, const char *text, enum escaping escaping);

/* The caller frees the result. */
char *escaped(const char *text, enum escaping escaping);

/* Joins a NULL-terminated list into a command line, quoted for a shell. The caller frees it. */
char *quoted_words(const char *const *words);

#endif

/* Times, counts and the program's names, made fit to print. */
#ifndef SYNCSCOPE_REPORT_WORDS_H
#define SYNCSCOPE_REPORT_WORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returned by value, so that it lasts to the end of the printf that uses it. */
struct phrase {
    char text[48];
};

/* Three digits, in a unit that keeps a short time from reading as zero. */
struct phrase say_time(uint64_t nanoseconds);
struct phrase say_time_change(uint64_t before, uint64_t after);
struct phrase say_share(uint64_t part, uint64_t whole);
struct phrase say_count(uint64_t count);

/* "1 wait", "2,000 waits". */
struct phrase say_amount(uint64_t count, const char *one, const char *many);

enum escaping {
    ESCAPE_BAD_BYTES,  /* what is not UTF-8 becomes \xNN */
    ESCAPE_CONTROLS,   /* so does what could move the cursor or reorder a line */
    ESCAPE_FOR_FOLDED, /* and the semicolon, which parts frames */
};

void put_escaped(FILE *out, const char *text, enum escaping escaping);

/* To be freed. */
char *escaped(const char *text, enum escaping escaping);

/* As a shell would need them, and to be freed. NULL follows the last. */
char *quoted_words(const char *const *words);

bool starts_with(const char *text, const char *prefix);

/* The part after the last slash. */
const char *base_name(const char *path);

#endif

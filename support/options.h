/* Command-line values. A bad one ends the program with one line and `usage_status`. */
#ifndef SUPPORT_OPTIONS_H
#define SUPPORT_OPTIONS_H

#include <getopt.h>
#include <stdint.h>
#include <stdio.h>

enum {
    EXIT_USAGE = 2,
    FIRST_LONG_OPTION = 256, /* number the long options from here */
};

extern int usage_status; /* EXIT_USAGE, unless the program sets another */

/* getopt_long. `letters` begins with ":" or "+:". Returns -1 at the end. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

uint64_t parse_integer(const char *option, const char *text, uint64_t least, uint64_t most);

/* From 0.001 to a day. Returns nanoseconds. */
int64_t parse_seconds(const char *option, const char *text);

/* Call first. If one of them were closed, the next file opened would take its place. */
void require_standard_streams(void);

/* Returns `status`, unless standard output could not be written. */
int finish_standard_output(int status);

/* Opens a file for results before the work begins, without yet touching what it holds. */
FILE *open_output(const char *option, const char *path);

/* Call after writing: cuts off what is left of the old contents, and closes the file. */
void finish_output(FILE *file, const char *path);

#endif

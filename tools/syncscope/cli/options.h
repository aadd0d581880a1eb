/* Option parsing that several commands share. A bad value exits with a one-line message. */
#ifndef SYNCSCOPE_CLI_OPTIONS_H
#define SYNCSCOPE_CLI_OPTIONS_H

#include <stdint.h>

#include "support/options.h"

#define DEFAULT_PROFILE "syncscope.prof"
#define DEFAULT_MEMORY_LIMIT (1024 << 20)

/* The arguments that follow the options. Exits if there are none. */
char **program_after_options(int argc, char **argv);

/*
 * The value of --json, or NULL if it is not given or help is asked for. It ignores errors in other
 * options, and leaves getopt at the start. That lets a command clear the last run's result first,
 * so that a usage error cannot leave it to be taken for this run's.
 */
const char *find_json_option(int argc, char **argv, const char *letters,
                             const struct option *options);

/* In bytes. */
uint64_t parse_memory_limit(const char *mebibytes);

/* Refuses "--", which suggests that the name was forgotten, and "-", for standard output. */
const char *parse_file_name(const char *option, const char *name);

/* The folder's absolute path, which the caller frees. */
char *parse_debug_folder(const char *path);

/* Prints to standard output, and returns the exit status. */
int print_help(const char *text);

#endif

/* The commands of syncscope, and what they share. */
#ifndef SYNCSCOPE_CLI_CLI_H
#define SYNCSCOPE_CLI_CLI_H

#include <stdbool.h>

#include "model/status.h"
#include "support/options.h"

#define DEFAULT_FILE "syncscope.prof"
#define DEFAULT_MEMORY_LIMIT (1024 << 20)

/* argv[0] is the command's name. Each returns the exit status. */
int check_command(int argc, char **argv);
int explore_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int report_command(int argc, char **argv);

/* What is left once the options have been read. Ends the command if that is nothing. */
char **program_after_options(int argc, char **argv);

/* In bytes. */
static inline uint64_t parse_memory_limit(const char *mebibytes)
{
    return parse_integer("--memory-limit", mebibytes, 1, 1 << 20) << 20;
}

/* Returns the name, unless it looks as if it has been forgotten, or is meant as standard output. */
const char *require_file_name(const char *option, const char *name);

/* The whole path of --debug-dir, to be freed. */
char *real_folder(const char *path);

/* Ends the command unless a file may be written there. */
void require_writable(const char *path);

bool are_one_file(const char *path, const char *other);

/* Prints to standard output, and returns the exit status. */
int print_help(const char *text);

#endif

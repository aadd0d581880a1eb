/* The commands of syncscope, and what they share. */
#ifndef SYNCSCOPE_CLI_CLI_H
#define SYNCSCOPE_CLI_CLI_H

#include "record/status.h"
#include "support/options.h"

#define DEFAULT_FILE "syncscope.prof"

/* argv[0] is the command's name. Each returns the exit status. */
int profile_command(int argc, char **argv);
int report_command(int argc, char **argv);

/* Prints to standard output, and returns the exit status. */
int print_help(const char *text);

#endif

/*
 * The commands of syncscope. Each parses its options into a struct, and passes that to host/.
 * argv[0] is the command's name, and the result is the exit status.
 */
#ifndef SYNCSCOPE_CLI_COMMANDS_H
#define SYNCSCOPE_CLI_COMMANDS_H

int check_command(int argc, char **argv);
int explore_command(int argc, char **argv);
int inspect_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int report_command(int argc, char **argv);

#endif

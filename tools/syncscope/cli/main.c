#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "cli/cli.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope COMMAND [OPTION]...\n"
    "Shows why a program's threads hang or wait. It needs no rebuild and no root.\n"
    "\n"
    "  check     run a program, and explain its deadlocks, hangs and misused locks\n"
    "  explore   run a test under many schedules, and save one that makes it fail\n"
    "  profile   run a program, and record its waits in a file\n"
    "  report    show a recorded file as text, JSON, folded stacks, pprof or a web page\n"
    "\n"
    "  -h, --help      this text; each command has its own\n"
    "  -V, --version\n"
    "\n"
    "Examples:\n"
    "  syncscope check -- ./server --threads 8\n"
    "  syncscope explore -- ./queue-test\n"
    "  syncscope profile -- ./server --threads 8\n"
    "  syncscope report syncscope.prof --by lock\n"
    "  syncscope report syncscope.prof --format html -o waits.html\n";

char **program_after_options(int argc, char **argv)
{
    if (optind == argc)
        die(EXIT_SYNCSCOPE_FAILED, "no program was given; see 'syncscope %s --help'", argv[0]);
    return argv + optind;
}

int print_help(const char *text)
{
    if (fputs(text, stdout) == EOF || fflush(stdout) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "standard output: %s", strerror(errno));
    return 0;
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

int main(int argc, char **argv)
{
    usage_status = EXIT_SYNCSCOPE_FAILED;
    if (argc < 2)
        die(EXIT_SYNCSCOPE_FAILED, "no command was given; see 'syncscope --help'");
    if (strcmp(argv[1], "check") == 0)
        return check_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "explore") == 0)
        return explore_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "profile") == 0)
        return profile_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "report") == 0)
        return report_command(argc - 1, argv + 1);
    if (is_either(argv[1], "-h", "--help") || strcmp(argv[1], "help") == 0)
        return print_help(usage);
    if (is_either(argv[1], "-V", "--version"))
        return print_help("syncscope " SYNCSCOPE_VERSION "\n");
    die(EXIT_SYNCSCOPE_FAILED, "no command is called '%s'; see 'syncscope --help'", argv[1]);
}

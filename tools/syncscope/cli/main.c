/* The syncscope program: picks the command that the first argument names. */
#include <stdbool.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "model/status.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope COMMAND [OPTION]...\n"
    "Shows why a program's threads hang or wait. It needs no rebuild and no root.\n"
    "\n"
    "  inspect   explain why a running process, or the one in a core file, hangs\n"
    "  check     run a program, and explain its deadlocks, hangs and misused locks\n"
    "  explore   run a test under many schedules, and save one that makes it fail\n"
    "  profile   run a program, and record its waits in a file\n"
    "  report    show a recorded file as text, a web page, or data for other tools\n"
    "\n"
    "  -h, --help      this text; each command has its own\n"
    "  -V, --version\n"
    "\n"
    "Examples:\n"
    "  syncscope inspect 1234\n"
    "  syncscope check -- ./server --threads 8\n"
    "  syncscope explore -- ./queue-test\n"
    "  syncscope profile -- ./server --threads 8\n"
    "  syncscope report syncscope.prof --by lock\n"
    "  syncscope report syncscope.prof --format html -o waits.html\n";

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"check", check_command},     {"explore", explore_command}, {"inspect", inspect_command},
    {"profile", profile_command}, {"report", report_command},
};

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

int main(int argc, char **argv)
{
    usage_status = EXIT_SYNCSCOPE_FAILED;
    if (argc < 2)
        die(EXIT_SYNCSCOPE_FAILED, "no command was given; see 'syncscope --help'");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    if (is_either(argv[1], "-h", "--help") || strcmp(argv[1], "help") == 0)
        return print_help(usage);
    if (is_either(argv[1], "-V", "--version"))
        return print_help("syncscope " SYNCSCOPE_VERSION "\n");
    die(EXIT_SYNCSCOPE_FAILED, "no command is called '%s'; see 'syncscope --help'", argv[1]);
}

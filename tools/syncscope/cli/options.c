/* Option parsing that several commands share. */
#include "cli/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/status.h"
#include "support/system.h"

char **program_after_options(int argc, char **argv)
{
    if (optind == argc)
        die(EXIT_SYNCSCOPE_FAILED, "no program was given; see 'syncscope %s --help'", argv[0]);
    return argv + optind;
}

const char *find_json_option(int argc, char **argv, const char *letters,
                             const struct option *options)
{
    const char *path = NULL;

    for (int option, index = -1; (option = getopt_long(argc, argv, letters, options, &index)) != -1;
         index = -1) {
        if (option == 'h') {
            path = NULL;
            break;
        }
        if (index >= 0 && option != ':' && strcmp(options[index].name, "json") == 0)
            path = parse_file_name("--json", optarg);
    }
    optind = 0;
    return path;
}

uint64_t parse_memory_limit(const char *mebibytes)
{
    return parse_integer("--memory-limit", mebibytes, 1, 1 << 20) << 20;
}

const char *parse_file_name(const char *option, const char *name)
{
    if (strcmp(name, "-") == 0 || strcmp(name, "--") == 0)
        die(EXIT_SYNCSCOPE_FAILED, "%s needs the name of a file, not '%s'", option, name);
    return name;
}

char *parse_debug_folder(const char *path)
{
    char *real = realpath(path, NULL);

    if (!real)
        die(EXIT_SYNCSCOPE_FAILED, "--debug-dir %s: %s", path, strerror(errno));
    return real;
}

int print_help(const char *text)
{
    if (fputs(text, stdout) == EOF || fflush(stdout) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "standard output: %s", strerror(errno));
    return 0;
}

#include "support/options.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/system.h"

int usage_status = EXIT_USAGE;

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    const int option = getopt_long(argc, argv, letters, options, NULL);

    if (option == ':')
        die(usage_status, "%s needs a value; see --help", argv[optind - 1]);
    if (option != '?')
        return option;
    if (optopt > UCHAR_MAX ||
        (optopt && strncmp(argv[optind - 1], "--", 2) == 0 && strchr(letters, optopt)))
        die(usage_status, "'%s': this option takes no value; see --help", argv[optind - 1]);
    if (optopt)
        die(usage_status, "unknown option '-%c'; see --help", optopt);
    die(usage_status, "unknown or ambiguous option '%s'; see --help", argv[optind - 1]);
}

uint64_t parse_integer(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char *end;

    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || value < least || value > most)
        die(usage_status, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
            option, least, most, text);
    return value;
}

int64_t parse_seconds(const char *option, const char *text)
{
    char *end;
    const double value = strtod(text, &end);

    if (*end || !(value >= 0.001 && value <= 86400))
        die(usage_status, "%s takes a number from 0.001 to 86400, not '%s'", option, text);
    return (int64_t)(value * (double)SECOND + 0.5);
}

void require_standard_streams(void)
{
#ifndef _WIN32 /* where a new file never takes the place of a standard handle */
    /* Read-only, so that a write to a stream that was closed still fails. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != stream)
            die(EXIT_FAILURE, "cannot open /dev/null: %s", strerror(errno));
    }
#endif
}

int finish_standard_output(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILURE, "cannot write to standard output");
    return status;
}

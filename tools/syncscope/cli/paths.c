/* The paths on a command line. They are judged before the program runs, so that its run is not
 * wasted. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "report/rows.h"
#include "support/system.h"

const char *require_file_name(const char *option, const char *name)
{
    if (strcmp(name, "-") == 0 || strcmp(name, "--") == 0)
        die(EXIT_SYNCSCOPE_FAILED, "%s needs the name of a file, not '%s'", option, name);
    return name;
}

char *real_folder(const char *path)
{
    char *real = realpath(path, NULL);

    if (!real)
        die(EXIT_SYNCSCOPE_FAILED, "--debug-dir %s: %s", path, strerror(errno));
    return real;
}

void require_writable(const char *path)
{
    struct stat file;
    char *real = realpath(path, NULL);
    char *copy = real ? real : strdup(path);

    require_memory(copy);
    if (!*path || path[strlen(path) - 1] == '/' ||
        (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        die(EXIT_SYNCSCOPE_FAILED, "cannot write '%s': not a regular file", path);
    if ((stat(path, &file) != 0 && errno != ENOENT) || access(dirname(copy), W_OK | X_OK) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "cannot write %s: %s", path, strerror(errno));
    free(copy);
}

bool are_one_file(const char *path, const char *other)
{
    struct stat one;
    struct stat two;

    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

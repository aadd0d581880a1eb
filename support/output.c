/* The output files of options.h. They are apart because Windows builds need none. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/options.h"
#include "support/system.h"

FILE *open_output(const char *option, const char *path)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");

    if (!file)
        die(usage_status, "%s: cannot write '%s': %s", option, path, strerror(errno));
    return file;
}

void finish_output(FILE *file, const char *path)
{
    struct stat status;

    if (fflush(file) != 0 || ferror(file) || fstat(fileno(file), &status) != 0 ||
        (S_ISREG(status.st_mode) && ftruncate(fileno(file), ftello(file)) != 0) ||
        fclose(file) != 0)
        die(EXIT_FAILURE, "cannot write '%s': %s", path, strerror(errno));
}

#include "base/replace_file.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool replace_file(const char *path, bool (*write)(FILE *file, const void *content),
                  const void *content)
{
    char real[PATH_MAX];
    char temporary[PATH_MAX];
    struct stat old;
    uint32_t random;
    const bool exists = lstat(path, &old) == 0;

    /* Renaming over a symbolic link would replace the link, and not the file that it points to. */
    if (exists) {
        if (!realpath(path, real) || stat(real, &old) != 0)
            return false;
        if (!S_ISREG(old.st_mode)) {
            errno = EEXIST;
            return false;
        }
        path = real;
    }
    if (getentropy(&random, sizeof random) != 0)
        return false;
    if (snprintf(temporary, sizeof temporary, "%s.%08x", path, random) >= (int)sizeof temporary) {
        errno = ENAMETOOLONG;
        return false;
    }

    FILE *file = fopen(temporary, "wbxe");
    if (!file)
        return false;
    if (exists)
        (void)fchmod(fileno(file), old.st_mode & 0777);
    if (write(file, content) && rename(temporary, path) == 0)
        return true;

    const int error = errno;
    unlink(temporary);
    errno = error;
    return false;
}

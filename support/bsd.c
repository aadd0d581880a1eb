/* The part of system.h that is particular to macOS and the BSDs. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/system.h"

const char *program_name(void)
{
    return getprogname();
}

void sleep_ns(int64_t duration)
{
    struct timespec left = {(time_t)(duration / SECOND), (long)(duration % SECOND)};

    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

int core_count(void)
{
    const long count = sysconf(_SC_NPROCESSORS_ONLN);

    if (count < 1)
        die(EXIT_FAILURE, "sysconf: %s", strerror(errno));
    return (int)count;
}

pid_t start_child(void)
{
    (void)fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        die(EXIT_FAILURE, "fork: %s", strerror(errno));
    return child;
}

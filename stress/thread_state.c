/* What Linux says of a thread. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stress/stress.h"

int thread_id(void)
{
    return (int)syscall(SYS_gettid);
}

bool thread_sleeps(int id)
{
    char path[48];
    char status[64] = "";

    (void)snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);

    const int file = open(path, O_RDONLY);
    REQUIRE(file >= 0 && read(file, status, sizeof status - 1) > 0, "cannot read %s: %s", path,
            strerror(errno));
    close(file);
    /* The state follows the thread's name, which is in parentheses. */
    return strstr(status, ") S ") != NULL;
}

/* The part of system.h that is particular to Linux. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "support/system.h"

const char *program_name(void)
{
    return program_invocation_short_name;
}

void sleep_ns(int64_t duration)
{
    const int64_t end = now_ns() + duration;
    const struct timespec until = {(time_t)(end / SECOND), (long)(end % SECOND)};

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}

int core_count(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        die(EXIT_FAILURE, "sched_getaffinity: %s", strerror(errno));
    return CPU_COUNT(&cores);
}

void keep_to_one_cpu(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        die(EXIT_FAILURE, "sched_setaffinity: %s", strerror(errno));
}

pid_t start_child(void)
{
    const pid_t parent = getpid();

    (void)fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        die(EXIT_FAILURE, "fork: %s", strerror(errno));
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return child;
}

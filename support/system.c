#include "support/system.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

void die(int status, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* A message can quote what the user typed, which must not break the line or the terminal. */
    for (char *c = message; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    }
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    (void)fflush(stderr); /* the program may have given it a buffer */
    _exit(status);
}

int64_t clock_ns(clockid_t clock)
{
    struct timespec time;

    if (clock_gettime(clock, &time) != 0)
        die(EXIT_FAILURE, "clock_gettime: %s", strerror(errno));
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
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

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        die(EXIT_FAILURE, "out of memory");
    return memory;
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, function, argument);

    if (error)
        die(EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result;
    const int error = pthread_join(thread, &result);

    if (error)
        die(EXIT_FAILURE, "cannot join a thread: %s", strerror(error));
    return result;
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

uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

#include "support/system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    (void)fprintf(stderr, "%s: %s\n", program_name(), message);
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

uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

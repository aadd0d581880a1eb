/* The part of the platform layer that is the same on every POSIX system. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#endif

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define LIBC_IS_SINGLE_THREADED __libc_single_threaded
#else
#define LIBC_IS_SINGLE_THREADED false
#endif

#include "platform/platform.h"

static int64_t read_system_clock(clockid_t clock)
{
    struct timespec now;

    if (clock_gettime(clock, &now) != 0)
        sync_platform_die("clock_gettime", NULL, -1, "the clock cannot be read");
    return (int64_t)now.tv_sec * SYNC_SECOND + now.tv_nsec;
}

int64_t sync_platform_now(void)
{
    return read_system_clock(CLOCK_MONOTONIC);
}

int64_t sync_platform_wall_time(void)
{
    return read_system_clock(CLOCK_REALTIME);
}

void sync_platform_block_signals(sigset_t *saved)
{
    /* An instruction raises these, and the kernel kills the process if it finds them blocked. */
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;

    (void)sigfillset(&blocked);
    for (size_t i = 0; i < sizeof synchronous / sizeof *synchronous; i++)
        (void)sigdelset(&blocked, synchronous[i]);
    /* If a sandbox refuses this call, it refuses the restoring one too. */
    (void)sigemptyset(saved);
    (void)pthread_sigmask(SIG_BLOCK, &blocked, saved);
}

void sync_platform_restore_signals(const sigset_t *saved)
{
    (void)pthread_sigmask(SIG_SETMASK, saved, NULL);
}

#ifdef SYNC_DEBUG
bool sync_platform_signals_are_blocked(void)
{
    sigset_t blocked;

    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 || sigismember(&blocked, SIGUSR1);
}
#endif

#ifdef __GLIBC__
/* Unlike pthread_cleanup_push(), these register a handler that glibc's longjmp runs too. */
__attribute__((visibility("default"))) void _pthread_cleanup_push(struct _pthread_cleanup_buffer *,
                                                                  void (*)(void *), void *);
__attribute__((visibility("default"))) void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *,
                                                                 int);
#endif

bool sync_platform_call_or_abandon(bool (*call)(void *), void *argument, void (*abandon)(void *),
                                   void *context)
{
    bool result;

#ifdef __GLIBC__
    /* longjmp goes by the buffer's address, and ASan moves variables of a fixed size off the stack.
     */
    const volatile size_t size = sizeof(struct _pthread_cleanup_buffer);
    struct _pthread_cleanup_buffer *buffer = __builtin_alloca(size);

    _pthread_cleanup_push(buffer, abandon, context);
    result = call(argument);
    _pthread_cleanup_pop(buffer, false);
#else
    pthread_cleanup_push(abandon, context);
    result = call(argument);
    pthread_cleanup_pop(false);
#endif
    return result;
}

/* The id of a thread's CPU clock is made from its kernel id, and takes no system call to get. */
uint32_t sync_platform_thread_stamp(void)
{
#ifdef __APPLE__
    uint64_t id = 0;

    (void)pthread_threadid_np(NULL, &id);
    return (uint32_t)id;
#else
    clockid_t clock = 0;

    (void)pthread_getcpuclockid(pthread_self(), &clock);
    return (uint32_t)clock;
#endif
}

bool sync_platform_is_single_threaded(void)
{
    return LIBC_IS_SINGLE_THREADED;
}

bool sync_platform_may_be_first_thread(void)
{
#ifdef __linux__
    return syscall(SYS_gettid) == getpid();
#else
    return true;
#endif
}

int32_t sync_platform_process_id(void)
{
    return getpid();
}

bool sync_platform_id_may_equal_parents(void)
{
    return getppid() == 0;
}

/* The caller may be inside stdio or malloc. */
void sync_platform_print(const char *format, ...)
{
    const int saved_errno = errno;
    char line[1024] = "libsync: ";
    size_t length = strlen(line);
    va_list arguments;
    int cancel_state;

    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length] = '\n';
    (void)!write(STDERR_FILENO, line, length + 1);
    (void)pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}

/*
 * The platform layer on Windows 8 and later, which has no signals, cancellation or fork. Win32
 * calls leave errno alone, and those that can set the last error have it restored.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

#include "platform/cpu.h"
#include "platform/platform.h"

/* A FILETIME counts 100 ns from 1601. */
#define FILETIME_TICK 100
#define FILETIME_OF_1970 INT64_C(116444736000000000)

int64_t sync_platform_now(void)
{
    LARGE_INTEGER count;
    LARGE_INTEGER rate;

    (void)QueryPerformanceCounter(&count);
    (void)QueryPerformanceFrequency(&rate);
    /* In two parts, since the whole count times a billion overflows within an hour. */
    return count.QuadPart / rate.QuadPart * SYNC_SECOND +
           count.QuadPart % rate.QuadPart * SYNC_SECOND / rate.QuadPart;
}

int64_t sync_platform_wall_time(void)
{
    FILETIME now;

    GetSystemTimePreciseAsFileTime(&now);
    return (((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) - FILETIME_OF_1970) *
           FILETIME_TICK;
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    const DWORD saved_error = GetLastError();
    const int64_t left = sync_time_left(deadline, (INFINITE - 1) * SYNC_MILLISECOND);
    /* Rounded up, or the caller would spin through the last millisecond. */
    const DWORD milliseconds = (DWORD)((left + SYNC_MILLISECOND - 1) / SYNC_MILLISECOND);

    (void)alone;
    (void)WaitOnAddress((void *)word, &expected, sizeof expected,
                        deadline == SYNC_NEVER ? INFINITE : milliseconds);
    SetLastError(saved_error);
}

/* Windows does not say whether it found a sleeper. */
bool sync_platform_wake(const uint32_t *word)
{
    WakeByAddressSingle((void *)word);
    return true;
}

void sync_platform_nap(void)
{
    Sleep(SYNC_NAP_TIME / SYNC_MILLISECOND);
}

void sync_platform_forget_sleepers(void)
{
}

void sync_platform_block_signals(sigset_t *saved)
{
    *saved = 0;
}

void sync_platform_restore_signals(const sigset_t *saved)
{
    (void)saved;
}

bool sync_platform_signals_are_blocked(void)
{
    return true;
}

/* ExitThread() does not unwind the stack, so there is no chance to call `abandon`. */
bool sync_platform_call_or_abandon(bool (*call)(void *), void *argument, void (*abandon)(void *),
                                   void *context)
{
    (void)abandon;
    (void)context;
    return call(argument);
}

/*
 * In Wine 8, FlushProcessWriteBuffers() returns without doing anything. A later Wine may fence, but
 * the call has no result that would tell, so none is trusted.
 */
bool sync_platform_membarrier_register(void)
{
    const DWORD saved_error = GetLastError();
    const HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
    const bool is_windows = ntdll && !GetProcAddress(ntdll, "wine_get_version");

    SetLastError(saved_error);
    return is_windows;
}

bool sync_platform_membarrier(void)
{
    /* The call is documented to fence the other threads. These two order the caller as well. */
    SYNC_FULL_FENCE();
    FlushProcessWriteBuffers();
    SYNC_FULL_FENCE();
    return true;
}

/* The mask describes only one group of processors, so with several it counts the machine's. */
unsigned sync_platform_cpu_count(void)
{
    const DWORD saved_error = GetLastError();
    DWORD_PTR allowed;
    DWORD_PTR present;
    const bool has_mask = GetActiveProcessorGroupCount() == 1 &&
                          GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    const unsigned count = has_mask ? (unsigned)__builtin_popcountll(allowed)
                                    : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);

    SetLastError(saved_error);
    return count ? count : 1024;
}

bool sync_platform_has_one_cpu(void)
{
    return sync_platform_cpu_count() == 1;
}

uint32_t sync_platform_thread_stamp(void)
{
    return GetCurrentThreadId();
}

bool sync_platform_is_single_threaded(void)
{
    return false;
}

/* Callers ask because a fork changes that thread's stamp. Here no stamp changes. */
bool sync_platform_may_be_first_thread(void)
{
    return false;
}

int32_t sync_platform_process_id(void)
{
    return (int32_t)GetCurrentProcessId();
}

bool sync_platform_id_may_equal_parents(void)
{
    return false;
}

void sync_platform_print(const char *format, ...)
{
    const DWORD saved_error = GetLastError();
    const int saved_errno = errno;
    char line[1024] = "libsync: ";
    size_t length = strlen(line);
    va_list arguments;
    DWORD written;

    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length] = '\n';
    (void)WriteFile(GetStdHandle(STD_ERROR_HANDLE), line, (DWORD)length + 1, &written, NULL);
    errno = saved_errno;
    SetLastError(saved_error);
}

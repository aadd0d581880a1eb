/* The part of system.h that is particular to Windows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "support/system.h"

const char *program_name(void)
{
    const char *separator = strrchr(__argv[0], '\\');

    return separator ? separator + 1 : __argv[0];
}

void sleep_ns(int64_t duration)
{
    const int64_t end = now_ns() + duration;

    for (int64_t left = duration; left > 0; left = end - now_ns())
        Sleep((DWORD)((left + MILLISECOND - 1) / MILLISECOND));
}

int core_count(void)
{
    return pthread_num_processors_np();
}

void *start_self(const char *argument, void *input, void *errors)
{
    static HANDLE job;
    WCHAR path[MAX_PATH];
    WCHAR command[256];
    PROCESS_INFORMATION child;
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = input,
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = errors};

    if (!job) {
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
            .BasicLimitInformation.LimitFlags =
                JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION};

        job = CreateJobObjectW(NULL, NULL);
        if (!job || !SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits,
                                             sizeof limits))
            die(EXIT_FAILURE, "cannot create a job: error %lu", GetLastError());
    }
    (void)fflush(NULL);
    (void)snwprintf(command, COUNT_OF(command), L"child %s", argument);
    if (GetModuleFileNameW(NULL, path, MAX_PATH) == MAX_PATH ||
        !SetHandleInformation(errors, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !CreateProcessW(path, command, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &startup,
                        &child) ||
        !AssignProcessToJobObject(job, child.hProcess))
        die(EXIT_FAILURE, "cannot start a process: error %lu", GetLastError());
    (void)ResumeThread(child.hThread);
    (void)CloseHandle(child.hThread);
    return child.hProcess;
}

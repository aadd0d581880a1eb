/* A trial's process on Windows. It inherits the shared trial_status as its standard input. */
#include <stdlib.h>
#include <windows.h>

#include "stress/runner.h"
#include "stress/trial_process.h"

static HANDLE status_mapping, output_file, child;

static void require(bool has_succeeded, const char *action)
{
    if (!has_succeeded)
        die(EXIT_FAILURE, "cannot %s: error %lu", action, GetLastError());
}

static void map_trial_status(HANDLE mapping)
{
    trial_status = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, sizeof *trial_status);
    require(trial_status != NULL, "map a trial's status");
}

void prepare_trial(void)
{
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    WCHAR folder[MAX_PATH + 1];
    WCHAR path[MAX_PATH];

    status_mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0,
                                        sizeof *trial_status, NULL);
    require(status_mapping != NULL, "create a trial's status");
    map_trial_status(status_mapping);

    require(GetTempPathW(COUNT_OF(folder), folder) && GetTempFileNameW(folder, L"syn", 0, path),
            "name a trial's output");
    output_file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS,
                              FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
    require(output_file != INVALID_HANDLE_VALUE, "create a trial's output");
}

void start_trial(const char *program)
{
    (void)program;
    child = start_self(TRIAL_ARGUMENT, status_mapping, output_file);
}

void join_runner(void)
{
    map_trial_status(GetStdHandle(STD_INPUT_HANDLE));
}

bool trial_has_ended(void)
{
    return WaitForSingleObject(child, 0) == WAIT_OBJECT_0;
}

void kill_trial(void)
{
    (void)TerminateProcess(child, EXIT_FAILURE);
}

char *read_trial_output(void)
{
    DWORD size = GetFileSize(output_file, NULL);

    require(size != INVALID_FILE_SIZE, "measure a trial's output");
    char *text = allocate((size_t)size + 1, 1);
    require(SetFilePointer(output_file, 0, NULL, FILE_BEGIN) == 0 &&
                ReadFile(output_file, text, size, &size, NULL),
            "read a trial's output");
    return text;
}

bool describe_crash(char *message, size_t size)
{
    DWORD status;

    require(GetExitCodeProcess(child, &status), "get a trial's exit status");
    if (status != 0)
        (void)snprintf(message, size, "exited with status %#lx", status);
    return status != 0;
}

void discard_trial(void)
{
    (void)CloseHandle(child);
    (void)CloseHandle(output_file);
    (void)CloseHandle(status_mapping);
    (void)UnmapViewOfFile(trial_status);
}

/* What the harness does on Windows, which has neither signals nor fork. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "tests/harness/harness.h"

/* The status with which the C runtime's abort() exits. */
#define ABORTED 3

pid_t own_thread_id(void)
{
    return (pid_t)GetCurrentThreadId();
}

bool is_entry_of(const sync_parked_thread_t *entry, const struct task *task)
{
    return entry->thread == (uint32_t)task->id;
}

/* A waker cannot tell a thread that sleeps from one that is about to, so tests need not either. */
bool kernel_says_asleep(pid_t id)
{
    (void)id;
    return true;
}

void interrupt(struct task *task)
{
    await_asleep(task);
    for (const unsigned sleeps = task->sleeps; task->sleeps == sleeps; sched_yield())
        wake_spuriously(task->sleep_word);
}

/* A test that has started threads cannot be skipped any more. */
void hold_in_handler(struct task *task)
{
    (void)task;
    die(EXIT_FAILURE, "this test must begin with needs_posix()");
}

/* The child starts afresh. Its argument says where its body is, relative to this function. */
__attribute__((constructor)) static void run_body_if_child(void)
{
    if (__argc != 2)
        return;
    ((void (*)(void))((intptr_t)run_body_if_child + strtoll(__argv[1], NULL, 10)))();
    _Exit(EXIT_SUCCESS);
}

struct outcome run_in_child(void (*body)(void))
{
    char argument[32];
    struct outcome outcome = {0};
    HANDLE reader;
    HANDLE writer;
    DWORD status;

    (void)snprintf(argument, sizeof argument, "%" PRIdPTR,
                   (intptr_t)body - (intptr_t)run_body_if_child);
    assert_true(CreatePipe(&reader, &writer, NULL, 0));
    const HANDLE child = start_self(argument, NULL, writer);
    CloseHandle(writer);
    for (DWORD length = 0, got; ReadFile(reader, outcome.errors + length,
                                         (DWORD)sizeof outcome.errors - 1 - length, &got, NULL) &&
                                got;)
        length += got;
    CloseHandle(reader);
    assert_int_equal(WaitForSingleObject(child, INFINITE), WAIT_OBJECT_0);
    assert_true(GetExitCodeProcess(child, &status));
    CloseHandle(child);
    outcome.status = (int)status;
    return outcome;
}

void assert_passes_in_child(void (*body)(void))
{
    const struct outcome outcome = run_in_child(body);

    assert_string_equal(outcome.errors, "");
    assert_int_equal(outcome.status, 0);
}

/* Windows loads a program at the same address in each process, so `object` is the child's too. */
void assert_aborts(void (*body)(void), const char *expected_format, const volatile void *object)
{
    struct outcome outcome = run_in_child(body);
    char expected[256];

    /* The C runtime may add a message of its own. */
    outcome.errors[snprintf(expected, sizeof expected, expected_format, object)] = '\0';
    assert_string_equal(outcome.errors, expected);
    assert_int_equal(outcome.status, ABORTED);
}

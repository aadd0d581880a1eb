/*
 * Each thread's own data on Windows: see thread.h. A TLS slot points to it. So does a fiber-local
 * slot, only because that kind has a callback for the end of a thread.
 */
#include <errno.h>
#include <windows.h>
#include <winternl.h>

#include "platform/platform.h"
#include "platform/thread.h"

struct thread_data {
    void *key_value;
    _Alignas(max_align_t) char locals[SYNC_THREAD_LOCALS_SIZE];
};

static INIT_ONCE slots_once = INIT_ONCE_STATIC_INIT;
static DWORD thread_slot, exit_slot;

/* A thread reads it only if it has set the key, and so has seen the key created. */
static void (*key_destructor)(void *);

sync_thread_t sync_thread_self(void)
{
    return GetCurrentThreadId();
}

static bool is_last_thread(void)
{
    ULONG is_last = 0;

    (void)NtQueryInformationThread(GetCurrentThread(), ThreadAmILastThread, &is_last,
                                   sizeof is_last, NULL);
    return is_last != 0;
}

/*
 * Windows also calls this when one thread deletes another's fiber, and in ExitProcess() after it
 * has killed the other threads, whose locks the destructor might wait for.
 */
static void WINAPI end_thread(void *argument)
{
    struct thread_data *data = argument;

    if (!data || data != TlsGetValue(thread_slot) || is_last_thread())
        return;

    void *value = data->key_value;
    data->key_value = NULL;
    if (value)
        key_destructor(value);
    (void)TlsSetValue(thread_slot, NULL);
    (void)HeapFree(GetProcessHeap(), 0, data);
}

/* The module is pinned, since any thread may now end with a call into it. */
static BOOL WINAPI allocate_slots(INIT_ONCE *once, void *parameter, void **context)
{
    HMODULE module;

    (void)once;
    (void)parameter;
    (void)context;
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                            (const void *)&slots_once, &module))
        return FALSE;
    thread_slot = TlsAlloc();
    if (thread_slot == TLS_OUT_OF_INDEXES)
        return FALSE;
    exit_slot = FlsAlloc(end_thread);
    if (exit_slot == FLS_OUT_OF_INDEXES)
        (void)TlsFree(thread_slot);
    return exit_slot != FLS_OUT_OF_INDEXES;
}

static struct thread_data *new_thread_data(void)
{
    struct thread_data *data = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, sizeof *data);

    if (data && TlsSetValue(thread_slot, data) && FlsSetValue(exit_slot, data))
        return data;
    (void)TlsSetValue(thread_slot, NULL);
    (void)HeapFree(GetProcessHeap(), 0, data);
    return NULL;
}

/* Returns NULL if the caller has none, and none may or can be made. */
static struct thread_data *own_thread_data(bool may_allocate)
{
    const DWORD saved_error = GetLastError();
    struct thread_data *data = NULL;

    if (InitOnceExecuteOnce(&slots_once, allocate_slots, NULL, NULL)) {
        data = TlsGetValue(thread_slot);
        if (!data && may_allocate)
            data = new_thread_data();
    }
    SetLastError(saved_error);
    return data;
}

void *sync_thread_locals(void)
{
    struct thread_data *data = own_thread_data(true);

    if (!data)
        sync_platform_die(__func__, NULL, -1, "out of memory or of thread-local slots");
    return data->locals;
}

int sync_key_create(sync_key_t *key, void (*destructor)(void *))
{
    *key = 0;
    key_destructor = destructor;
    return 0;
}

/* The module stays loaded, so there is nothing to give back. */
int sync_key_delete(sync_key_t key)
{
    (void)key;
    return 0;
}

void *sync_key_get(sync_key_t key)
{
    const struct thread_data *data = own_thread_data(false);

    (void)key;
    return data ? data->key_value : NULL;
}

int sync_key_set(sync_key_t key, void *value)
{
    struct thread_data *data = own_thread_data(true);

    (void)key;
    if (!data)
        return ENOMEM;
    data->key_value = value;
    return 0;
}

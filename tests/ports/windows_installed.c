/* A Windows program that uses only the installed headers, and the system's own threads. */
#define WIN32_LEAN_AND_MEAN
#include <stdio.h>
#include <windows.h>

#include <sync/all.h>

static sync_mutex_t mutex;
static int total;

static DWORD WINAPI count(void *unused)
{
    (void)unused;
    for (int i = 0; i < 10000; i++) {
        SYNC_MUTEX_GUARD(&mutex);
        total++;
    }
    return 0;
}

/* The other thread is asleep before the unlock, which must see that in the library's data. */
int main(void)
{
    sync_mutex_lock(&mutex);

    const HANDLE thread = CreateThread(NULL, 0, count, NULL, 0, NULL);
    while (thread && sync_parkinglot_list(NULL, 0) == 0)
        Sleep(1);
    sync_mutex_unlock(&mutex);
    (void)count(NULL);
    if (WaitForSingleObject(thread, INFINITE) != WAIT_OBJECT_0)
        return 1;
    printf("%s %d\n", sync_version(), total);
    return 0;
}

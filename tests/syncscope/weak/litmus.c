/*
 * Usage: litmus FILE THREAD...
 * Runs one litmus test of litmus.table, and appends its outcome to FILE. A memory order must be a
 * constant to a compiler, so this is not instrumented, and calls the runtime itself.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/membarrier.h>

uint32_t __tsan_atomic32_load(const volatile uint32_t *at, int order);
void __tsan_atomic32_store(volatile uint32_t *at, uint32_t value, int order);
uint32_t __tsan_atomic32_fetch_add(volatile uint32_t *at, uint32_t value, int order);
void __tsan_atomic_thread_fence(int order);

enum {
    MAX_THREADS = 4,
    MAX_LOADS = 4,
};

static uint32_t variables[2]; /* x and y */

struct thread {
    pthread_t handle;
    char *code;
    char loaded[MAX_LOADS + 1];
};

static int order_of(const char *operation)
{
    return strstr(operation, ".sc")    ? __ATOMIC_SEQ_CST
           : strstr(operation, ".ar")  ? __ATOMIC_ACQ_REL
           : strstr(operation, ".rel") ? __ATOMIC_RELEASE
           : strstr(operation, ".acq") ? __ATOMIC_ACQUIRE
                                       : __ATOMIC_RELAXED;
}

static void *run(void *argument)
{
    struct thread *thread = argument;
    char *loaded = thread->loaded;

    for (const char *operation; (operation = strsep(&thread->code, ","));) {
        uint32_t *variable = &variables[operation[1] == 'y'];
        const int order = order_of(operation);

        if (*operation == 'R')
            *loaded++ = (char)('0' + __tsan_atomic32_load(variable, order));
        else if (*operation == 'A')
            *loaded++ = (char)('0' + __tsan_atomic32_fetch_add(variable, 1, order));
        else if (*operation == 'W')
            __tsan_atomic32_store(variable, (uint32_t)(operation[2] - '0'), order);
        else if (*operation == 'F')
            __tsan_atomic_thread_fence(order);
        else if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
            abort();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct thread threads[MAX_THREADS] = {0};
    const int count = argc - 2;
    FILE *outcomes = fopen(argv[1], "ae");

    if (!outcomes || count > MAX_THREADS)
        abort();
    (void)syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    for (int i = 0; i < count; i++) {
        threads[i].code = argv[i + 2];
        pthread_create(&threads[i].handle, NULL, run, &threads[i]);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i].handle, NULL);
        (void)fputs(threads[i].loaded, outcomes);
    }
    (void)fprintf(outcomes, "/%u%u\n", variables[0], variables[1]);
    /* A schedule is saved only if it fails. */
    return fclose(outcomes) != 0 ||
           (getenv("FAIL_IF_ZERO") && threads[0].loaded[0] == '0' && threads[1].loaded[0] == '0');
}

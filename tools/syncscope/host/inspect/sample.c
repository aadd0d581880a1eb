#include "host/inspect/sample.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/inspect/memory.h"
#include "host/inspect/unwind.h"
#include "support/system.h"

enum {
    COPIED_STACK = 28 << 10,
    RING_SIZE = 32 << 10,
    /* ax, bx, cx, dx, si, di, bp, sp and ip, and then r8 to r15, as the kernel numbers them. */
    SAMPLED_REGISTERS = 0xff01ff,
};

#define SAMPLE_PERIOD (20 * MICROSECOND)
/* A thread that shares its processor with many others may take this long to get a turn. */
#define BATCH_TIME (100 * MILLISECOND)
#define TOTAL_TIME (400 * MILLISECOND)

struct sample_record {
    struct perf_event_header header;
    uint64_t time, abi, registers[REGISTER_COUNT];
    uint64_t stack_size;
    unsigned char stack[COPIED_STACK];
    uint64_t copied_size;
};

struct sampling {
    struct running_sample *sample;
    int event;
    struct perf_event_mmap_page *ring;
};

static size_t mapping_size(void)
{
    return (size_t)getpagesize() + RING_SIZE;
}

/* Only a privileged user may sample a thread while it is in the kernel. */
static int open_event(pid_t thread, bool in_kernel_too)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = SAMPLE_PERIOD,
                                    .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                                                   PERF_SAMPLE_STACK_USER,
                                    .disabled = true,
                                    .exclude_kernel = !in_kernel_too,
                                    .use_clockid = true,
                                    .clockid = CLOCK_MONOTONIC,
                                    .wakeup_events = 1,
                                    .sample_regs_user = SAMPLED_REGISTERS,
                                    .sample_stack_user = COPIED_STACK};

    return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool begin(struct sampling *sampling, struct running_sample *sample)
{
    const struct task *task = sample->task;
    struct inspection *inspection = task->target->inspection;
    int event = open_event(task->id, true);

    event = event < 0 ? open_event(task->id, false) : event;

    void *ring = event < 0
                     ? MAP_FAILED
                     : mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED) {
        if (errno != ESRCH)
            inspection->no_sample = strerrordesc_np(errno);
        if (event >= 0)
            (void)close(event);
        return false;
    }
    *sampling = (struct sampling){sample, event, ring};
    (void)ioctl(event, PERF_EVENT_IOC_REFRESH, 1); /* one sample, and then it turns itself off */
    return true;
}

static void unwind_sample(struct running_sample *sample, const struct sample_record *record)
{
    struct task *task = sample->task;
    static const unsigned char dwarf_numbers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                                8, 9, 10, 11, 12, 13, 14, 15};
    struct registers *registers = &task->state.registers;

    if (record->header.type != PERF_RECORD_SAMPLE || record->abi != PERF_SAMPLE_REGS_ABI_64 ||
        record->stack_size != COPIED_STACK || record->copied_size > COPIED_STACK)
        return;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->values[dwarf_numbers[i]] = record->registers[i];
    registers->known = (1U << REGISTER_COUNT) - 1;
    sample->time = (int64_t)record->time;
    memory_forget(task->target->inspection);
    task_unwind(task, (struct stack_copy){record->stack, record->copied_size});
}

static void finish(const struct sampling *sampling, int64_t deadline)
{
    const int64_t left = deadline - now_ns();
    uint64_t time_run = 0;

    (void)ppoll(&(struct pollfd){sampling->event, POLLIN, 0}, 1,
                &(struct timespec){.tv_nsec = left > 0 ? left : 0}, NULL);
    /* Pairs with the kernel's barrier before it advances the head. */
    if (__atomic_load_n(&sampling->ring->data_head, __ATOMIC_ACQUIRE) >=
        sizeof(struct sample_record))
        unwind_sample(sampling->sample, (void *)((char *)sampling->ring + getpagesize()));
    else if (read(sampling->event, &time_run, sizeof time_run) == sizeof time_run)
        sampling->sample->has_run = time_run != 0;
    (void)munmap(sampling->ring, mapping_size());
    (void)close(sampling->event);
}

void sample_tasks(struct running_sample *samples, size_t count, int64_t duration)
{
    struct sampling batch[TASKS_AT_ONCE];
    size_t begun = 0;

    for (struct running_sample *sample = samples; sample < samples + count; sample++) {
        sample->time = 0;
        sample->has_run = true;
        if (!sample->task->target->inspection->no_sample)
            begun += begin(&batch[begun], sample);
    }

    const int64_t deadline = now_ns() + duration;
    for (size_t i = 0; i < begun; i++)
        finish(&batch[i], deadline);
}

void sample_running_tasks(struct inspection *inspection)
{
    const int64_t deadline = now_ns() + TOTAL_TIME;
    struct running_sample batch[TASKS_AT_ONCE];
    size_t count = 0;
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        if (task->state.registers.known || now_ns() > deadline)
            continue;
        batch[count++].task = task;
        if (count == TASKS_AT_ONCE) {
            sample_tasks(batch, count, BATCH_TIME);
            count = 0;
        }
    }
    sample_tasks(batch, count, BATCH_TIME);
}

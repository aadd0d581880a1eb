#include "analysis/trace/simulation.h"

#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"

/* A binary heap of threads, each of which is in at most one heap or one queue. */
struct heap {
    struct heap_entry {
        double due;
        uint32_t thread;
    } * entries;
    size_t count;
};

/* A list through the threads' `next`. Each number is a thread's plus one, so all zero is empty. */
struct queue {
    uint32_t first, last;
};

struct simulated_thread {
    size_t step;
    enum {
        BEFORE_WORK,
        BEFORE_SLEEP,
        BEFORE_OPERATION,
    } phase;
    uint32_t next;
    unsigned holds, halved_holds;
    bool was_woken;
};

struct simulated_lock {
    struct queue waiters;
    uint32_t holds, writer; /* the writer's number plus one, or 0 */
    uint32_t woken;         /* how many waiters are on their way to it */
};

struct gate {
    struct queue waiters;
    uint32_t arrivals;
};

struct simulation {
    const struct workload *workload;
    struct scenario scenario;
    struct simulated_thread *threads;
    struct simulated_lock *locks;
    struct gate *gates;
    struct heap sleepers; /* due at a time */
    struct heap workers;  /* due at an amount of `served` */
    double now;           /* counted from the workload's start */
    double served;        /* the processor time that a thread would have had if it always worked */
    bool has_ended;
};

static void heap_push(struct heap *heap, double due, uint32_t thread)
{
    size_t at = heap->count++;

    for (; at > 0 && heap->entries[(at - 1) / 2].due > due; at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = (struct heap_entry){due, thread};
}

static uint32_t heap_pop(struct heap *heap)
{
    const uint32_t thread = heap->entries[0].thread;
    const struct heap_entry last = heap->entries[--heap->count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->entries[child + 1].due < heap->entries[child].due;
        if (heap->entries[child].due >= last.due)
            break;
        heap->entries[at] = heap->entries[child];
    }
    heap->entries[at] = last;
    return thread;
}

static void enqueue(struct simulation *run, struct queue *queue, uint32_t thread)
{
    run->threads[thread].next = 0;
    *(queue->first ? &run->threads[queue->last - 1].next : &queue->first) = thread + 1;
    queue->last = thread + 1;
}

static void wake_first(struct simulation *run, struct queue *queue, int64_t latency)
{
    const uint32_t thread = queue->first - 1;

    queue->first = run->threads[thread].next;
    run->threads[thread].was_woken = true;
    heap_push(&run->sleepers, run->now + (double)latency, thread);
}

static const struct step *step_of(const struct simulation *run, uint32_t thread)
{
    return &run->workload->threads[thread].steps[run->threads[thread].step];
}

static bool is_halved(const struct simulation *run, const struct step *step)
{
    return step->holder != NO_ROW && step->holder == run->scenario.halved;
}

static bool lock(struct simulation *run, uint32_t number, const struct step *step)
{
    struct simulated_thread *thread = &run->threads[number];
    struct simulated_lock *lock = &run->locks[step->object];
    const bool is_reserved = run->scenario.hands_over && lock->woken && !thread->was_woken;
    const bool is_free = step->reads ? !lock->writer : !lock->holds;

    lock->woken -= thread->was_woken;
    if (lock->writer != number + 1 && (is_reserved || !is_free)) {
        enqueue(run, &lock->waiters, number);
        return false;
    }
    lock->holds++;
    lock->writer = step->reads ? lock->writer : number + 1;
    thread->holds++;
    thread->halved_holds += is_halved(run, step);
    return true;
}

/* It wakes one writer, or all the readers at the front. */
static void unlock(struct simulation *run, uint32_t number, const struct step *step)
{
    struct simulated_lock *lock = &run->locks[step->object];

    run->threads[number].holds--;
    run->threads[number].halved_holds -= is_halved(run, step);
    if (--lock->holds)
        return;
    lock->writer = 0;
    for (bool wakes = !lock->woken; wakes && lock->waiters.first; lock->woken++) {
        const bool reads = step_of(run, lock->waiters.first - 1)->reads;

        wake_first(run, &lock->waiters, run->workload->lock_latencies[step->object]);
        wakes = reads && lock->waiters.first && step_of(run, lock->waiters.first - 1)->reads;
    }
}

static bool is_open(const struct simulation *run, uint32_t gate)
{
    return run->gates[gate].arrivals >= run->workload->gate_arrivals[gate];
}

static void arrive(struct simulation *run, uint32_t gate)
{
    struct queue *waiters = &run->gates[gate].waiters;

    run->gates[gate].arrivals++;
    while (is_open(run, gate) && waiters->first)
        wake_first(run, waiters, step_of(run, waiters->first - 1)->latency);
}

/* Returns false if the thread must wait, and try again when it is woken. */
static bool operate(struct simulation *run, uint32_t thread, const struct step *step)
{
    switch (step->operation) {
    case OPERATION_LOCK:
        return lock(run, thread, step);
    case OPERATION_UNLOCK:
        unlock(run, thread, step);
        return true;
    case OPERATION_ARRIVE:
        arrive(run, step->object);
        return true;
    case OPERATION_AWAIT:
        if (!is_open(run, step->object))
            enqueue(run, &run->gates[step->object].waiters, thread);
        return is_open(run, step->object);
    case OPERATION_END:
        run->has_ended |= step->time == run->workload->end;
        return true;
    default:
        return true;
    }
}

static double sleep_of(const struct simulation *run, uint32_t number, const struct step *step)
{
    const struct simulated_thread *thread = &run->threads[number];
    const bool *pollers = run->scenario.pollers;
    const double to_real_end = (double)(step->time - run->workload->start) - run->now;

    if (run->scenario.keeps_pace && run->workload->threads[number].may_be_paced &&
        step->doubtful_sleep > 0 && to_real_end > (double)step->sleep)
        return to_real_end;
    if (thread->halved_holds || (pollers && pollers[number] && !thread->holds))
        return (double)step->sleep / 2;
    return (double)step->sleep - (pollers ? (double)step->doubtful_sleep / 2 : 0);
}

/* Takes the thread through its steps, until one needs time to pass. */
static void advance(struct simulation *run, uint32_t number)
{
    struct simulated_thread *thread = &run->threads[number];

    for (; thread->step < run->workload->threads[number].step_count; thread->step++) {
        const struct step *step = step_of(run, number);

        if (thread->phase == BEFORE_WORK && step->work > 0) {
            thread->phase = BEFORE_SLEEP;
            heap_push(&run->workers,
                      run->served + (double)step->work / (thread->halved_holds ? 2 : 1), number);
            return;
        }
        if (thread->phase != BEFORE_OPERATION && step->sleep > 0) {
            thread->phase = BEFORE_OPERATION;
            heap_push(&run->sleepers, run->now + sleep_of(run, number, step), number);
            return;
        }
        thread->phase = BEFORE_OPERATION;

        const bool is_done = operate(run, number, step);
        thread->was_woken = false;
        if (!is_done)
            return;
        thread->phase = BEFORE_WORK;
    }
}

/* Lets time pass until some thread's work or sleep is over, and returns that thread. */
static uint32_t next_thread(struct simulation *run)
{
    const double processors = run->scenario.processors;
    const double workers = (double)run->workers.count;
    const double speed = workers > processors ? processors / workers : 1;
    const double work_ends = run->workers.count
                                 ? run->now + (run->workers.entries[0].due - run->served) / speed
                                 : INFINITY;
    const double sleep_ends = run->sleepers.count ? run->sleepers.entries[0].due : INFINITY;
    const double next = work_ends < sleep_ends ? work_ends : sleep_ends;

    run->served += (next - run->now) * speed;
    run->now = next;
    return heap_pop(work_ends < sleep_ends ? &run->workers : &run->sleepers);
}

int64_t simulate(const struct workload *workload, struct scenario scenario)
{
    const size_t count = workload->thread_count;
    struct simulation run = {workload,
                             scenario,
                             allocate_array(count, sizeof *run.threads),
                             allocate_array(workload->lock_count, sizeof *run.locks),
                             allocate_array(workload->gate_count, sizeof *run.gates),
                             {allocate_array(count, sizeof(struct heap_entry)), 0},
                             .workers = {allocate_array(count, sizeof(struct heap_entry)), 0}};

    for (uint32_t thread = 0; thread < count; thread++)
        heap_push(&run.sleepers, (double)(workload->threads[thread].start - workload->start),
                  thread);
    while (!run.has_ended && (run.sleepers.count || run.workers.count))
        advance(&run, next_thread(&run));
    free(run.threads);
    free(run.locks);
    free(run.gates);
    free(run.sleepers.entries);
    free(run.workers.entries);
    return run.has_ended ? workload->start + (int64_t)run.now : 0;
}

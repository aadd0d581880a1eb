#include "host/inspect/overview.h"

#include <stdlib.h>

#include "host/inspect/activity.h"
#include "host/inspect/holders.h"
#include "host/inspect/names.h"

struct ranked_thread {
    struct finding_thread thread;
    enum interest interest;
    size_t order, group_size, group_order;
};

static uintptr_t group_of(const struct ranked_thread *ranked)
{
    const struct thread_event *last = &ranked->thread.events[ranked->thread.event_count - 1];

    return (uintptr_t)last->stack.frames + last->kind;
}

/* Rare stacks come first, since a pool of equal threads is seldom the trouble. */
static int compare_threads(const void *left, const void *right)
{
    const struct ranked_thread *one = left, *other = right;
    const size_t keys[][2] = {{other->thread.is_shown_elsewhere, one->thread.is_shown_elsewhere},
                              {other->interest, one->interest},
                              {one->group_size, other->group_size},
                              {one->group_order, other->group_order},
                              {one->order, other->order}};

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    }
    return 0;
}

static void count_groups(struct ranked_thread *all, size_t count)
{
    struct table firsts = POINTER_TABLE;

    for (size_t i = 0; i < count; i++) {
        if (!pointer_table_get(&firsts, group_of(&all[i])))
            pointer_table_set(&firsts, group_of(&all[i]), &all[i]);
        ((struct ranked_thread *)pointer_table_get(&firsts, group_of(&all[i])))->group_size++;
    }
    for (size_t i = 0; i < count; i++) {
        const struct ranked_thread *first = pointer_table_get(&firsts, group_of(&all[i]));

        all[i].group_size = first->group_size;
        all[i].group_order = first->order;
    }
    table_clear(&firsts);
}

static void add_ids(struct table *ids, const struct finding *finding)
{
    for (size_t i = 0; finding && i < finding->thread_count; i++)
        pointer_table_set(ids, (uint64_t)finding->threads[i].ref.id, (void *)finding);
}

static struct table ids_shown(const struct findings *findings, const struct finding *another)
{
    struct table ids = POINTER_TABLE;
    const struct finding *finding;

    for (uint32_t row = 0; findings && (finding = findings_next_shown(findings, &row));)
        add_ids(&ids, finding);
    add_ids(&ids, another);
    return ids;
}

/* A thread that is the only one in another's way is not idle, whatever it waits for. */
static struct table ids_awaited(const struct inspection *inspection)
{
    struct table ids = POINTER_TABLE;
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        const struct holders *holders = task->wait.holders;

        if (holders && holders->count == 1 && holders->list->task)
            pointer_table_set(&ids, (uint64_t)holders->list->task->id, task);
    }
    return ids;
}

struct finding *overview_of(struct inspection *inspection, enum finding_kind kind,
                            const struct findings *shown, const struct finding *also_shown)
{
    struct finding *finding = finding_new(kind, CAUSE_USUAL);
    struct table shown_ids = ids_shown(shown, also_shown), awaited_ids = ids_awaited(inspection);
    struct ranked_thread *all = NULL;
    size_t count = 0;
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        struct ranked_thread ranked = {task_as_thread(task, NULL), task_interest(task),
                                       .order = count};

        if (ranked.interest == INTEREST_IDLE && pointer_table_get(&awaited_ids, (uint64_t)task->id))
            ranked.interest = INTEREST_WAITS_FOR_ANOTHER;
        ranked.thread.is_idle = ranked.interest == INTEREST_IDLE;
        ranked.thread.is_shown_elsewhere = pointer_table_get(&shown_ids, (uint64_t)task->id);
        *APPEND(&inspection->memory, all, count) = ranked;
    }
    table_clear(&shown_ids);
    table_clear(&awaited_ids);
    count_groups(all, count);
    if (count)
        qsort(all, count, sizeof *all, compare_threads);

    struct finding_thread *threads = region_allocate(&finding->memory, count, sizeof *threads);
    for (size_t i = 0; i < count; i++)
        threads[i] = all[i].thread;
    finding->threads = threads;
    finding->thread_count = count;
    if (inspection->target_count) {
        finding->process.id = inspection->targets[0]->id;
        finding->process.program = names_copy(inspection, inspection->targets[0]->program);
    }
    return finding;
}

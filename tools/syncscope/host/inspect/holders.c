#include "host/inspect/holders.h"

#include "host/inspect/live.h"
#include "host/inspect/memory.h"
#include "host/inspect/neighbours.h"

enum {
    /* Half of the smallest usual pid_max. An id further on may be from before the ids wrapped. */
    LATER_IDS = 16384,
    CANARY = 0x28, /* in a control block. It is the same in all the threads of a process */
};

struct holders_row {
    struct holders_key key;
    struct holders *holders;
};

struct holders *holders_new(struct inspection *inspection)
{
    return region_allocate(&inspection->memory, 1, sizeof(struct holders));
}

void holders_add(struct holders *holders, struct holder holder)
{
    *APPEND(&holder.target->inspection->memory, holders->list, holders->count) = holder;
}

struct holders *holders_of_task(struct task *holder)
{
    struct holders *holders = holders_new(holder->target->inspection);

    holders_add(holders, (struct holder){holder->target, holder, 0});
    return holders;
}

struct holders *holders_gone(struct inspection *inspection, enum liveness liveness, pid_t id)
{
    struct holders *holders = holders_new(inspection);

    holders->liveness = liveness;
    holders->gone_id = id;
    return holders;
}

struct holders *holders_shared(struct inspection *inspection, struct holders_key key, bool *is_new)
{
    const uint32_t number = row_of(&inspection->holders, &key);
    struct holders_row *row = table_row(&inspection->holders, number);

    *is_new = !row->holders;
    if (*is_new)
        row->holders = holders_new(inspection);
    return row->holders;
}

void holders_forget(struct inspection *inspection)
{
    table_clear(&inspection->holders);
    inspection->holders = TABLE_OF(struct holders_row);
    inspection->round++;
}

static struct holders *holders_if_alive(struct task *owner)
{
    return task_has_ended(owner)
               ? holders_gone(owner->target->inspection, THREAD_HAS_EXITED, owner->inner_id)
               : holders_of_task(owner);
}

/*
 * Once in a round is enough. A thread that starts later and takes a lock may seem to be gone, but
 * it is then on the list by the round that has to confirm that.
 */
static bool list_new_tasks(struct target *target)
{
    if (!target_is_live(target) || target->listed_in_round == target->inspection->round)
        return true;
    if (target->refusal || !live_add_new_tasks(target))
        return false;
    target->listed_in_round = target->inspection->round;
    return true;
}

static bool is_in_shared_memory(const struct task *waiter)
{
    const struct target_mapping *mapping = target_mapping_at(waiter->target, waiter->wait.address);

    return waiter->wait.is_shared && mapping && mapping->is_shared;
}

/* The owner is a thread of any process that maps the same object. Containers may repeat its id. */
static struct holders *owner_among_sharers(struct task *waiter, pid_t owner)
{
    struct inspection *inspection = waiter->target->inspection;
    struct holders *holders = holders_new(inspection);
    bool sees_all = !neighbour_is_hidden(owner);
    size_t count;
    const pid_t *sharers = neighbours_that_map(
        inspection, target_mapping_at(waiter->target, waiter->wait.address), &count);

    for (size_t i = 0; i < count; i++) {
        struct target *sharer = live_target(inspection, sharers[i]);

        sees_all &= list_new_tasks(sharer);

        struct task *task = target_task_by_id(sharer, owner);
        if (task && !task_has_ended(task))
            holders_add(holders, (struct holder){.target = sharer, .task = task});
    }
    if (holders->count)
        return holders;
    return sees_all ? holders_gone(inspection, THREAD_HAS_EXITED, owner) : NULL;
}

/* The thread that forked has kept its thread pointer, but has a new id. */
static struct holders *owner_in_forked_process(struct target *target, pid_t owner)
{
    struct task *main_thread = target->tasks[0];
    const bool may_exist = target_is_live(target) && target->id == target->inner_id;
    const uint64_t pointer = may_exist ? live_thread_pointer(target, owner) : 0;

    (void)find_thread_pointers(target);
    if (task_has_ended(main_thread) ||
        (pointer && main_thread->thread_pointer && pointer != main_thread->thread_pointer))
        return holders_gone(target->inspection, THREAD_LOST_IN_FORK, owner);
    if (!pointer && target->inner_id > 1 && owner > target->inner_id &&
        owner - target->inner_id < LATER_IDS)
        return holders_gone(target->inspection, THREAD_HAS_EXITED, owner);

    struct holders *holders = holders_of_task(main_thread);
    holders->predates_fork = !pointer;
    holders->gone_id = owner;
    return holders;
}

static struct holders *search_by_id(struct task *waiter, uint64_t id)
{
    struct target *target = waiter->target;
    const pid_t owner = (pid_t)id;

    if (is_in_shared_memory(waiter))
        return owner_among_sharers(waiter, owner);
    /* A core does not say which mappings were shared, and has no other process. */
    if (!list_new_tasks(target) || (!target_is_live(target) && waiter->wait.is_shared))
        return NULL;
    if (target_task_by_id(target, owner))
        return holders_if_alive(target_task_by_id(target, owner));
    return target->is_forked ? owner_in_forked_process(target, owner)
                             : holders_gone(target->inspection, THREAD_HAS_EXITED, owner);
}

/* The search for a thread that is not listed is slow, so all the lock's waiters share one. */
static struct holders *search_once(struct task *waiter, uint64_t owner,
                                   struct holders *search(struct task *, uint64_t))
{
    const struct holders_key key = {waiter->wait.kind, waiter->wait.address, owner,
                                    (uint64_t)waiter->target->id};
    bool is_new;
    struct holders *shared = holders_shared(waiter->target->inspection, key, &is_new);
    const struct holders *found = is_new ? search(waiter, owner) : NULL;

    if (found)
        *shared = *found;
    return shared->count || shared->liveness != THREAD_IS_ALIVE ? shared : NULL;
}

struct holders *holders_by_id(struct task *waiter, pid_t owner)
{
    struct task *task = target_task_by_id(waiter->target, owner);
    const bool is_in_container = waiter->target->id != waiter->target->inner_id;

    if (task && !(is_in_container && is_in_shared_memory(waiter)))
        return holders_if_alive(task);
    return owner > 0 ? search_once(waiter, (uint64_t)owner, search_by_id) : NULL;
}

bool find_thread_pointers(struct target *target)
{
    for (; target->tasks_with_pointer < target->task_count; target->tasks_with_pointer++) {
        struct task *task = target->tasks[target->tasks_with_pointer];

        if (target_is_live(target) && !task_has_ended(task))
            task_set_thread_pointer(task, live_thread_pointer(target, task->id));
        target->lacks_pointer |= !task->thread_pointer && !task_has_ended(task);
    }
    return !target->lacks_pointer;
}

bool is_thread_pointer(struct target *target, uint64_t address)
{
    (void)find_thread_pointers(target);
    if (target_task_by_pointer(target, address))
        return true;
    if (!memory_has_control_block(target, address))
        return false;

    /* Other objects may point at themselves in the same way. */
    for (size_t i = 0; i < target->task_count; i++) {
        const uint64_t known = target->tasks[i]->thread_pointer;

        if (memory_has_control_block(target, known))
            return memory_word(target, known + CANARY) == memory_word(target, address + CANARY);
    }
    return false;
}

/* A new thread may have the pointer of one that has ended. It then has the table's row. */
static struct task *living_task_at(struct target *target, uint64_t pointer)
{
    (void)find_thread_pointers(target);

    struct task *task = target_task_by_pointer(target, pointer);
    return task && !task_has_ended(task) ? task : NULL;
}

static struct holders *search_by_pointer(struct task *waiter, uint64_t owner)
{
    struct target *target = waiter->target;
    const bool is_listed = list_new_tasks(target);
    struct task *task = living_task_at(target, owner);

    if (task)
        return holders_of_task(task);
    if (!is_listed || target->lacks_pointer)
        return NULL;

    struct holders *gone = holders_gone(
        target->inspection, target->is_forked ? THREAD_LOST_IN_FORK : THREAD_HAS_EXITED, 0);
    gone->may_be_reused = true;
    return gone;
}

struct holders *holders_by_pointer(struct task *waiter, uint64_t owner)
{
    struct task *task = living_task_at(waiter->target, owner);

    if (task)
        return holders_of_task(task);
    return owner ? search_once(waiter, owner, search_by_pointer) : NULL;
}

bool same_holders(const struct holders *one, const struct holders *other)
{
    if (!one || !other || one->count != other->count || one->liveness != other->liveness ||
        one->gone_id != other->gone_id || one->is_inferred != other->is_inferred)
        return one == other;
    for (size_t i = 0; i < one->count; i++) {
        if (one->list[i].target != other->list[i].target ||
            one->list[i].task != other->list[i].task ||
            one->list[i].clause != other->list[i].clause)
            return false;
    }
    return true;
}

#include "host/inspect/target.h"

#include <elf.h>
#include <stdlib.h>

#include "base/text.h"

/* An array doubles whenever its count is a power of two, so it needs no field for its room. */
void *grow_array(struct memory_region *memory, void *array, size_t count, size_t element_size)
{
    if (count & (count - 1))
        return array;

    void *larger = region_allocate(memory, count ? 2 * count : 1, element_size);
    return count ? memcpy(larger, array, count * element_size) : larger;
}

void *pointer_table_get(const struct table *table, uint64_t number)
{
    const uint32_t row = table_find(table, &number);

    return row == NO_ROW ? NULL : ((struct pointer_row *)table_row(table, row))->value;
}

void pointer_table_set(struct table *table, uint64_t number, void *value)
{
    const uint32_t row = row_of(table, &number);

    ((struct pointer_row *)table_row(table, row))->value = value;
}

struct target *inspection_add_target(struct inspection *inspection, pid_t id)
{
    struct target *target = region_allocate(&inspection->memory, 1, sizeof *target);

    *target = (struct target){.inspection = inspection,
                              .id = id,
                              .inner_id = id,
                              .reader = id,
                              .program = "",
                              .tasks_by_id = POINTER_TABLE,
                              .tasks_by_pointer = POINTER_TABLE,
                              .absl_queues = POINTER_TABLE,
                              .core = -1};
    *APPEND(&inspection->memory, inspection->targets, inspection->target_count) = target;
    pointer_table_set(&inspection->targets_by_id, (uint64_t)id, target);
    return target;
}

struct target *inspection_find_target(const struct inspection *inspection, pid_t id)
{
    return pointer_table_get(&inspection->targets_by_id, (uint64_t)id);
}

struct task *target_add_task(struct target *target, pid_t id, pid_t inner_id)
{
    struct memory_region *memory = &target->inspection->memory;
    struct task *task = region_allocate(memory, 1, sizeof *task);

    *task = (struct task){target, id, inner_id, .name = target->program};
    *APPEND(memory, target->tasks, target->task_count) = task;
    pointer_table_set(&target->tasks_by_id, (uint64_t)inner_id, task);
    return task;
}

struct task *target_task_by_id(const struct target *target, pid_t inner_id)
{
    return pointer_table_get(&target->tasks_by_id, (uint64_t)inner_id);
}

struct task *target_task_by_pointer(const struct target *target, uint64_t thread_pointer)
{
    return pointer_table_get(&target->tasks_by_pointer, thread_pointer);
}

void task_set_thread_pointer(struct task *task, uint64_t pointer)
{
    task->thread_pointer = pointer;
    if (pointer)
        pointer_table_set(&task->target->tasks_by_pointer, pointer, task);
}

void target_read_auxiliary_vector(struct target *target, const void *bytes, size_t size)
{
    Elf64_auxv_t pair;

    for (size_t at = 0; at + sizeof pair <= size; at += sizeof pair) {
        memcpy(&pair, (const char *)bytes + at, sizeof pair);
        if (pair.a_type == AT_ENTRY)
            target->entry_point = pair.a_un.a_val;
        else if (pair.a_type == AT_SYSINFO_EHDR)
            target->vdso = pair.a_un.a_val;
    }
}

static int compare_to_mapping(const void *address, const void *element)
{
    const struct target_mapping *mapping = element;

    return (*(const uint64_t *)address >= mapping->end) -
           (*(const uint64_t *)address < mapping->start);
}

const struct target_mapping *target_mapping_at(const struct target *target, uint64_t address)
{
    return target->mapping_count ? bsearch(&address, target->mappings, target->mapping_count,
                                           sizeof *target->mappings, compare_to_mapping)
                                 : NULL;
}

void target_complete_name(struct target *target)
{
    const struct target_mapping *executable = target_mapping_at(target, target->entry_point);

    if (executable && strlen(target->program) == 15 &&
        starts_with(base_name(executable->path), target->program))
        target->program = base_name(executable->path);
}

struct task *next_task(struct task_iterator *iterator)
{
    for (; iterator->target < iterator->inspection->target_count; iterator->target++) {
        const struct target *target = iterator->inspection->targets[iterator->target];

        while (iterator->task < target->task_count) {
            struct task *task = target->tasks[iterator->task++];

            if (!task_has_ended(task))
                return task;
        }
        if (iterator->fiber < target->fiber_count)
            return target->fibers[iterator->fiber++];
        iterator->task = iterator->fiber = 0;
    }
    return NULL;
}

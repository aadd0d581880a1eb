#include "host/inspect/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "host/inspect/calls.h"
#include "host/inspect/fibers.h"
#include "host/inspect/memory.h"
#include "host/inspect/unwind.h"
#include "host/inspect/x86_64.h"
#include "host/procfs.h"
#include "model/message.h"

enum {
    FORKED_WITHOUT_EXEC = 0x40, /* PF_FORKNOEXEC, in the flags of `stat` */
    KERNEL_THREAD = 0x200000,   /* PF_KTHREAD */
    STACK_ATTEMPTS = 8,
};

static const char *status_text(struct memory_region *memory, const char *status, const char *name)
{
    const char *value = proc_status_field(status, name);

    return region_format(memory, "%.*s", (int)strcspn(value, "\n"), value);
}

/* Its fields are "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside a call, or "running". */
static void read_call(const struct task *task, struct task_state *state)
{
    char text[256];

    (void)proc_read_task_file(task->target->id, task->id, "syscall", text, sizeof text);
    if (starts_with(text, "running"))
        state->letter = 'R';
    state->call = proc_parse_syscall(text);

    char *last = strrchr(text, ' ');
    const char *at = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
    if (!at)
        return;
    state->registers.values[REGISTER_SP] = proc_parse_number(&at, 16);
    state->registers.values[REGISTER_PC] = proc_parse_number(&at, 16);
    if (state->registers.values[REGISTER_PC])
        state->registers.known = 1U << REGISTER_SP | 1U << REGISTER_PC;
    if (state->call.number == CALL_RESTART)
        state->call.number =
            code_syscall_number(task->target, state->registers.values[REGISTER_PC]);
}

/* The count is read first, so that it is no later than the call. */
static struct task_state state_from(const struct task *task, const char *status)
{
    struct task_state state = {
        .letter = *proc_status_field(status, "State"),
        .call.number = PROC_NO_SYSCALL,
        .switches = proc_status_number(status, "voluntary_ctxt_switches", 10) +
                    proc_status_number(status, "nonvoluntary_ctxt_switches", 10),
    };

    if (!state.letter || state.letter == 'X')
        state.letter = 'Z';
    if (state.letter == 'Z')
        return state;
    read_call(task, &state);
    if (!state.registers.known)
        state.letter = 'R';
    else if (state.letter == 'R')
        state.letter = 'S';
    return state;
}

struct task_state live_state(const struct task *task)
{
    return task->fiber ? fiber_state(task)
                       : state_from(task, procfs_status(task->target->id, task->id));
}

struct task_state live_call(const struct task *task)
{
    struct task_state state = {.letter = 'Z'};

    read_call(task, &state);
    if (state.registers.known)
        state.letter = 'S';
    return state;
}

bool states_are_in_same_call(const struct task_state *one, const struct task_state *other)
{
    return one->call.number != PROC_NO_SYSCALL && one->call.number == other->call.number &&
           one->registers.values[REGISTER_SP] == other->registers.values[REGISTER_SP] &&
           one->registers.values[REGISTER_PC] == other->registers.values[REGISTER_PC];
}

void live_capture_stack(struct task *task)
{
    for (int attempt = 0; attempt < STACK_ATTEMPTS && task->state.registers.known; attempt++) {
        memory_forget(task->target->inspection);
        task_unwind(task, (struct stack_copy){0});

        const struct task_state after = live_state(task);
        if (after.registers.known && after.switches == task->state.switches)
            return;
        task->state = after;
    }
    /* The stack has changed under each attempt, so only a sample can show it. */
    task->state =
        (struct task_state){task_has_ended(task) ? 'Z' : 'R', .call = {.number = PROC_NO_SYSCALL}};
    task->stack = (struct native_stack){0};
}

/* The agent's thread never ends a wait of the program's. */
static bool is_programs_thread(const struct target *target, pid_t id, const char *name)
{
    return id == target->id || strcmp(name, AGENT_THREAD_NAME) != 0;
}

bool live_add_new_tasks(struct target *target)
{
    char path[PROC_PATH_SIZE];

    (void)snprintf(path, sizeof path, "/proc/%d/task", target->id);

    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (pid_t id; (id = procfs_next_id(folder));) {
        const bool is_in_our_namespace = target->inner_id == target->id;

        if (is_in_our_namespace && target_task_by_id(target, id))
            continue;

        const char *status = procfs_status(target->id, id);
        const pid_t inner_id = procfs_id_at_level(status, "NSpid", INNERMOST_LEVEL);
        const char *name = status_text(&target->inspection->report_memory, status, "Name");
        if (!*status || target_task_by_id(target, inner_id) ||
            !is_programs_thread(target, id, name))
            continue;

        struct task *task = target_add_task(target, id, inner_id);
        task->name = name;
        task->state = state_from(task, status);
    }
    return true;
}

/* The kernel knows a thread's list of robust mutexes, which glibc keeps in its control block. */
uint64_t live_thread_pointer(struct target *target, pid_t thread)
{
    uintptr_t list = 0;
    size_t size;

    if (syscall(SYS_get_robust_list, thread, &list, &size) != 0)
        return 0;
    for (uint64_t at = list & ~(uint64_t)15; list && list - at < TARGET_PAGE_SIZE; at -= 16) {
        if (memory_has_control_block(target, at))
            return at;
    }
    return 0;
}

static void read_mappings(struct target *target)
{
    struct memory_region *memory = &target->inspection->memory;
    size_t count = 0;
    struct procfs_maps maps = procfs_maps_open(target->reader);

    for (struct procfs_mapping line; procfs_maps_next(&maps, &line);) {
        const bool is_as_last = count && strcmp(target->mappings[count - 1].path, line.path) == 0;
        const char *path =
            is_as_last ? target->mappings[count - 1].path : region_format(memory, "%s", line.path);

        *APPEND(memory, target->mappings, count) =
            (struct target_mapping){line.range.start,     line.range.end, line.offset, path,
                                    line.range.is_shared, line.device,    line.inode};
    }
    target->mapping_count = count;
}

static uint64_t process_flags(pid_t id)
{
    char text[1024];

    (void)proc_read_task_file(id, id, "stat", text, sizeof text);

    const char *field = strrchr(text, ')');
    for (int number = 2; field && number < 9; number++)
        field = strchr(field + 1, ' ');
    return field ? proc_parse_number(&field, 10) : 0;
}

/* The kernel gives one error for all of these, so look for the first that applies. */
static const char *explain_denial(const struct target *target)
{
    const char *status = procfs_status(target->id, target->id);
    const char *ids = proc_status_field(status, "Uid");
    char scope[4] = "";
    char path[PROC_PATH_SIZE];
    struct stat folder;
    FILE *yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");

    if (yama) {
        (void)!fgets(scope, sizeof scope, yama);
        (void)fclose(yama);
    }
    if (*scope == '3')
        return "Yama forbids all tracing until the next boot (kernel.yama.ptrace_scope is 3). Make "
               "the process dump core, and use --core";
    if (geteuid() == 0)
        return "permission is denied even to root. In a container, add the capability SYS_PTRACE";
    if (proc_parse_number(&ids, 10) != geteuid())
        return "permission is denied, as it belongs to another user. Run syncscope with sudo";
    if (stat(proc_task_path(path, target->id, target->reader, "syscall"), &folder) == 0 &&
        folder.st_uid != geteuid())
        return "permission is denied, as it has changed its user or is not dumpable. Run syncscope "
               "with sudo";
    if (*scope > '0')
        return "Yama lets only its ancestors read it. Run syncscope with sudo, or set "
               "kernel.yama.ptrace_scope=0 with sysctl";
    return "permission is denied, by a security module or since it has capabilities that you lack. "
           "Run syncscope with sudo";
}

/* Returns the refusal, or NULL. A process that has ended is left with no tasks. */
static const char *read_target(struct target *target)
{
    const char *status = procfs_status(target->id, target->id);
    char bytes[4096];

    target->program = status_text(&target->inspection->report_memory, status, "Name");
    target->inner_id = procfs_id_at_level(status, "NSpid", INNERMOST_LEVEL);
    target->caught_signals = proc_status_number(status, "SigCgt", 16) << 1;

    const uint64_t flags = process_flags(target->id);
    target->is_forked = flags & FORKED_WITHOUT_EXEC;
    target->reader = procfs_living_thread(target->id);
    if (target->id == getpid())
        return "it is syncscope itself";
    if (flags & KERNEL_THREAD)
        return "it is a thread of the kernel";
    if (!target->reader)
        return NULL;
    errno = 0;
    if (!proc_read_task_file(target->id, target->reader, "syscall", bytes, sizeof bytes))
        return errno == EPERM || errno == EACCES ? explain_denial(target) : NULL;
    target_read_auxiliary_vector(
        target, bytes,
        proc_read_task_file(target->id, target->reader, "auxv", bytes, sizeof bytes));

    /* The class and the machine, as an ELF file for x86-64 has them. */
    if (proc_read_task_file(target->id, target->reader, "exe", bytes, 21) == 20 &&
        (bytes[4] != 2 || bytes[18] != 62))
        return "it is not a 64-bit x86 program, which is the only kind that inspect can read";
    read_mappings(target);
    target_complete_name(target);
    if (target->entry_point && !memory_word(target, target->entry_point) && errno == EPERM)
        return "a seccomp filter refuses process_vm_readv. In a container, add the capability "
               "SYS_PTRACE";
    (void)live_add_new_tasks(target);
    return NULL;
}

struct target *live_target(struct inspection *inspection, pid_t id)
{
    struct target *target = inspection_find_target(inspection, id);

    if (!target) {
        target = inspection_add_target(inspection, id);
        target->refusal = read_target(target);
    }
    return target;
}

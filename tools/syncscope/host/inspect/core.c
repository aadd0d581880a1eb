#include "host/inspect/core.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "host/inspect/calls.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/x86_64.h"
#include "model/status.h"
#include "report/escape.h"
#include "support/system.h"

/* Where x86-64's NT_PRSTATUS and NT_PRPSINFO have what is needed here. */
enum {
    STATUS_ID = 32,
    STATUS_REGISTERS = 112,
    INFO_FLAGS = 8,
    INFO_ID = 24,
    INFO_NAME = 40,
    INFO_NAME_SIZE = 16,
    FORKED_WITHOUT_EXEC = 0x40,

    BLOCK_THREAD_ID = 0x2d0, /* in a thread's control block */
};

/* The registers of NT_PRSTATUS, in their order. */
/* clang-format off */
enum saved_register {
    R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIGINAL_RAX, RIP, CS,
    FLAGS, RSP, SS, FS_BASE, SAVED_COUNT,
};
/* clang-format on */

#define MAX_NOTES_SIZE (UINT64_C(1) << 32)

#define REFUSE(path, format, ...) die(EXIT_SYNCSCOPE_FAILED, "%s: " format, path, __VA_ARGS__)

static _Noreturn void refuse_as_truncated(const char *path)
{
    REFUSE(path, "%s",
           "the core is truncated. Dump it again with `ulimit -c unlimited` and room on the disk, "
           "or copy it again");
}

/* Whether the result shows a call that the dump has interrupted: EINTR, or an ERESTART code. */
static bool is_interrupted(uint64_t result)
{
    return -result == EINTR || (-result >= 512 && -result <= 516);
}

static void read_thread(struct target *target, const char *note, size_t size)
{
    static const enum saved_register by_dwarf_number[REGISTER_COUNT] = {
        RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP};
    uint64_t saved[SAVED_COUNT];
    int32_t id;

    if (size < STATUS_REGISTERS + sizeof saved)
        return;
    memcpy(&id, note + STATUS_ID, sizeof id);
    memcpy(saved, note + STATUS_REGISTERS, sizeof saved);
    if (id <= 0)
        return;

    struct task *task = target_task_by_id(target, id);
    const bool is_blocked = saved[ORIGINAL_RAX] < INT32_MAX && is_interrupted(saved[RAX]);
    task = task ? task : target_add_task(target, id, id);
    task->state = (struct task_state){
        is_blocked ? 'S' : 'R',
        {is_blocked ? (long)saved[ORIGINAL_RAX] : PROC_NO_SYSCALL,
         {saved[RDI], saved[RSI], saved[RDX], saved[R10], saved[R8], saved[R9]}},
        .registers = {.known = (1U << REGISTER_COUNT) - 1}};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        task->state.registers.values[i] = saved[by_dwarf_number[i]];
    task_set_thread_pointer(task, saved[FS_BASE]);
}

/* The main thread is added as one that has ended, until its own note says otherwise. */
static void read_process(struct target *target, const char *note, size_t size)
{
    uint64_t flags;

    if (size < INFO_NAME + INFO_NAME_SIZE || target->task_count)
        return;
    memcpy(&flags, note + INFO_FLAGS, sizeof flags);
    memcpy(&target->id, note + INFO_ID, sizeof target->id);
    target->inner_id = target->reader = target->id;
    target->is_forked = flags & FORKED_WITHOUT_EXEC;
    target->program =
        region_format(&target->inspection->report_memory, "%.*s", INFO_NAME_SIZE, note + INFO_NAME);
    target_add_task(target, target->id, target->id)->state =
        (struct task_state){'Z', .call = {.number = PROC_NO_SYSCALL}};
}

/* NT_FILE has a count and a page size, three numbers for each mapping, and then their paths. */
static void read_files(struct target *target, const char *note, size_t size)
{
    struct memory_region *memory = &target->inspection->memory;
    uint64_t header[2], numbers[3];

    if (size < sizeof header)
        return;
    memcpy(header, note, sizeof header);
    if (header[0] > (size - sizeof header) / sizeof numbers)
        return;

    const char *path = note + sizeof header + header[0] * sizeof numbers;
    for (uint64_t i = 0; i < header[0] && memchr(path, 0, (size_t)(note + size - path)); i++) {
        memcpy(numbers, note + sizeof header + i * sizeof numbers, sizeof numbers);
        *APPEND(memory, target->mappings, target->mapping_count) =
            (struct target_mapping){numbers[0], numbers[1], numbers[2] * header[1],
                                    .path = region_format(memory, "%s", path)};
        path += strlen(path) + 1;
    }
}

static void read_notes(struct target *target, Elf_Data *notes)
{
    for (int pass = 0; notes && pass < 2; pass++) {
        GElf_Nhdr note;
        size_t name, descriptor;

        for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name, &descriptor)) > 0;) {
            const char *bytes = (const char *)notes->d_buf + descriptor;

            if (note.n_namesz != sizeof "CORE" ||
                memcmp((const char *)notes->d_buf + name, "CORE", sizeof "CORE") != 0)
                continue;
            if (pass == 0 && note.n_type == NT_PRPSINFO)
                read_process(target, bytes, note.n_descsz);
            else if (pass == 0 && note.n_type == NT_FILE)
                read_files(target, bytes, note.n_descsz);
            else if (pass == 0 && note.n_type == NT_AUXV)
                target_read_auxiliary_vector(target, bytes, note.n_descsz);
            else if (pass == 1 && note.n_type == NT_PRSTATUS && target->task_count)
                read_thread(target, bytes, note.n_descsz);
        }
    }
}

/* For both segments and mappings, which start with their address. */
static int compare_starts(const void *one, const void *other)
{
    return (*(const uint64_t *)one > *(const uint64_t *)other) -
           (*(const uint64_t *)one < *(const uint64_t *)other);
}

static void read_segments(struct target *target, Elf *elf, const char *path, uint64_t file_size)
{
    struct memory_region *memory = &target->inspection->memory;
    size_t count = 0;
    GElf_Phdr header;

    if (elf_getphdrnum(elf, &count) != 0 || count == 0)
        refuse_as_truncated(path);
    for (size_t i = 0; i < count; i++) {
        if (!gelf_getphdr(elf, (int)i, &header) ||
            (header.p_filesz &&
             (header.p_offset > file_size || header.p_filesz > file_size - header.p_offset)))
            refuse_as_truncated(path);
        if (header.p_type == PT_LOAD && header.p_filesz)
            *APPEND(memory, target->segments, target->segment_count) = (struct core_segment){
                header.p_vaddr, header.p_vaddr + header.p_filesz, header.p_offset};
        else if (header.p_type == PT_NOTE && !target->task_count &&
                 header.p_filesz < MAX_NOTES_SIZE)
            read_notes(target, elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz,
                                                    ELF_T_NHDR));
    }
    for (size_t i = 0; i < target->segment_count; i++) {
        if (target->vdso && target->segments[i].start == target->vdso)
            *APPEND(memory, target->mappings, target->mapping_count) =
                (struct target_mapping){target->vdso, target->segments[i].end, .path = "[vdso]"};
    }
    if (!target->task_count || !target->segment_count || !target->mapping_count)
        REFUSE(path, "%s",
               "the core is damaged: it lacks its threads, its memory or its list of files");
    qsort(target->segments, target->segment_count, sizeof *target->segments, compare_starts);
    qsort(target->mappings, target->mapping_count, sizeof *target->mappings, compare_starts);
}

/*
 * gcore records the ids of its own PID namespace, and the locks have those of the process's. glibc
 * keeps the latter in each control block, followed by padding.
 */
static void read_inner_ids(struct target *target)
{
    table_clear(&target->tasks_by_id);
    for (size_t i = 0; i < target->task_count; i++) {
        struct task *task = target->tasks[i];
        const uint64_t block = task->thread_pointer;
        const pid_t id = (pid_t)memory_u32(target, block + BLOCK_THREAD_ID);

        if (memory_has_control_block(target, block) && id > 0 && id <= HIGHEST_ID &&
            memory_u32(target, block + BLOCK_THREAD_ID + 4) == 0)
            task->inner_id = id;
        pointer_table_set(&target->tasks_by_id, (uint64_t)task->inner_id, task);
    }
    target->inner_id = target->tasks[0]->inner_id;
}

static void require_executable(struct target *target, const char *path)
{
    struct target_module *module = modules_of(target)->executable;

    if (!module)
        REFUSE(
            path, "%s",
            "the core lacks its program's ELF header. It is damaged, or was dumped without bit 4 "
            "of /proc/PID/coredump_filter");
    if (module_elf(module))
        return;

    const char *name =
        escaped(target->executable ? target->executable : module->path, ESCAPE_CONTROLS);
    if (module->file == FILE_MISSING)
        REFUSE(path, "cannot open its program, %s. Give the path of a copy after the core's", name);
    REFUSE(path,
           "%s is a different build from the program that dumped it. Give the path of that very "
           "build after the core's",
           name);
}

struct target *core_target(struct inspection *inspection, const char *path, const char *program)
{
    struct target *target = inspection_add_target(inspection, 0);
    struct stat status;
    GElf_Ehdr header;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        REFUSE(path, "%s", "a core must be a regular file");
    target->core = open(path, O_RDONLY | O_CLOEXEC);
    if (target->core < 0 || fstat(target->core, &status) != 0)
        REFUSE(path, "%s", strerror(errno));
    target->executable = program;
    target->is_descendant = true;

    (void)elf_version(EV_CURRENT);
    Elf *elf = elf_begin(target->core, ELF_C_READ, NULL);
    if (status.st_size == 0)
        refuse_as_truncated(path);
    if (!elf || !gelf_getehdr(elf, &header))
        REFUSE(
            path, "%s",
            "this is not a core file. If it is compressed, unpack it, as `coredumpctl dump` does");
    if (header.e_type != ET_CORE)
        REFUSE(path, "%s", "this is a program or a library. The core comes first, after --core");
    if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64)
        REFUSE(path, "%s", "inspect reads only the cores of 64-bit x86 programs");
    read_segments(target, elf, path, (uint64_t)status.st_size);
    (void)elf_end(elf);
    require_executable(target, path);
    target_complete_name(target);
    read_inner_ids(target);

    for (size_t i = 0; i < target->task_count; i++) {
        struct task *task = target->tasks[i];

        if (task->state.call.number == CALL_RESTART)
            task->state.call.number = code_syscall_number(target, task_pc(task));
    }
    return target;
}

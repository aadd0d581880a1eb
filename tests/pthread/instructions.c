/* What a lock and an unlock execute on x86-64, found by stepping through them in a child. */
#include <linux/membarrier.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

enum {
    LOCK_PREFIX = 0xf0,
    BREAKPOINT = 0xcc,
    TRACED_PAIRS = 4,
};

static bool is_other_prefix(unsigned char byte)
{
    static const unsigned char legacy[] = {0xf2, 0xf3, 0x2e, 0x36, 0x3e,
                                           0x26, 0x64, 0x65, 0x66, 0x67};

    return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof legacy);
}

/* A lock prefix, an xchg with memory, an mfence, or a system call. */
static bool is_costly(const unsigned char *code)
{
    while (is_other_prefix(*code))
        code++;
    return code[0] == LOCK_PREFIX || ((code[0] & 0xfe) == 0x86 && code[1] >> 6 != 3) ||
           (code[0] == 0x0f && ((code[1] == 0xae && code[2] == 0xf0) || code[1] == 0x05));
}

static int lock_between_breakpoints(void)
{
    const struct timespec unused = {0, 0};

    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        return errno;
    /* The first pair has the dynamic linker bind the calls. */
    for (int pair = 0; pair <= TRACED_PAIRS; pair++) {
        OK(block_until(CLOCK_REALTIME, &unused));
        OK(unlock());
        if (pair == 0)
            __asm__ volatile("int3" ::: "memory");
    }
    __asm__ volatile("int3" ::: "memory");
    return 0;
}

static void await_trap(pid_t child)
{
    int status;

    EXPECT(child, waitpid(child, &status, 0));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EPERM)
        skip_case();
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
}

/* The child's code is at the same addresses as ours. */
static const unsigned char *next_instruction(pid_t child)
{
    struct user_regs_struct registers;

    OK(ptrace(PTRACE_GETREGS, child, NULL, &registers));
    return (const unsigned char *)registers.rip;
}

static int count_costly_instructions(void)
{
    const pid_t child = start_process(lock_between_breakpoints);
    int count = 0;

    await_trap(child);
    for (const unsigned char *code; *(code = next_instruction(child)) != BREAKPOINT;) {
        count += is_costly(code);
        OK(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
        await_trap(child);
    }
    OK(kill(child, SIGKILL));
    EXPECT(-SIGKILL, finish_process(child));
    return count;
}

static void one_thread_needs_no_atomic_instruction(void)
{
    EXPECT(0, count_costly_instructions());
    take_in_streak(mutex);
    EXPECT(0, count_costly_instructions());
}

static void several_threads_need_them(void)
{
    become_multithreaded();
    CHECK(count_costly_instructions() >= TRACED_PAIRS);
}

static void one_thread_needs_them_for_a_shared_mutex(void)
{
    CHECK(count_costly_instructions() >= TRACED_PAIRS);
}

static bool can_bias(void)
{
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);

    return !is_testing_glibc() && !getenv("LIBSYNC_MEMBARRIER") && commands > 0 &&
           (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

/* The one case in which the implementations differ. It shows that STREAK does test a bias. */
static void a_streak_is_long_enough_for_a_bias(void)
{
    EXPECT(can_bias(), count_costly_instructions() == 0);
}

int main(int argc, char **argv)
{
    /* glibc has no such path for an adaptive mutex, a trylock or a timed lock. */
    ADD(one_thread_needs_no_atomic_instruction, ON_MUTEX | NORMAL | RECURSIVE | ERRORCHECK);
    ADD(one_thread_needs_no_atomic_instruction, ON_MUTEX | C11_UNTIMED);
    ADD(several_threads_need_them, ON_MUTEX);
    ADD(one_thread_needs_them_for_a_shared_mutex, ON_MUTEX | SHARED_MUTEX);
    ADD(a_streak_is_long_enough_for_a_bias, ON_MUTEX | STREAK);
    return run_cases(argc, argv);
}

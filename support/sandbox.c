#include "support/sandbox.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/system.h"

static void install(long system_call, uint32_t action, unsigned flags)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)system_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(code), code};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) != 0)
        die(EXIT_FAILURE, "cannot install a seccomp filter: %s", strerror(errno));
}

void sandbox_refuse(long system_call, int error)
{
    install(system_call, SECCOMP_RET_ERRNO | (uint32_t)error, SECCOMP_FILTER_FLAG_TSYNC);
}

void sandbox_refuse_in_thread(long system_call, int error)
{
    install(system_call, SECCOMP_RET_ERRNO | (uint32_t)error, 0);
}

void sandbox_forbid(long system_call)
{
    install(system_call, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC);
}

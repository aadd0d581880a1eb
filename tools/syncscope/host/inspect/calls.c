#include "host/inspect/calls.h"

#include "support/system.h"

enum {
    IS_IDLE = 1,
    TAKES_DESCRIPTOR = 2,
};

static const struct {
    const char *name;
    unsigned flags;
} calls[] = {
    [0] = {"read", TAKES_DESCRIPTOR},
    [1] = {"write", TAKES_DESCRIPTOR},
    [2] = {"open", 0},
    [3] = {"close", TAKES_DESCRIPTOR},
    [7] = {"poll", IS_IDLE},
    [16] = {"ioctl", TAKES_DESCRIPTOR},
    [17] = {"pread", TAKES_DESCRIPTOR},
    [18] = {"pwrite", TAKES_DESCRIPTOR},
    [19] = {"readv", TAKES_DESCRIPTOR},
    [20] = {"writev", TAKES_DESCRIPTOR},
    [23] = {"select", IS_IDLE},
    [26] = {"msync", 0},
    [34] = {"pause", IS_IDLE},
    [35] = {"nanosleep", 0},
    [40] = {"sendfile", TAKES_DESCRIPTOR},
    [42] = {"connect", TAKES_DESCRIPTOR},
    [43] = {"accept", IS_IDLE | TAKES_DESCRIPTOR},
    [44] = {"sendto", TAKES_DESCRIPTOR},
    [45] = {"recvfrom", TAKES_DESCRIPTOR},
    [46] = {"sendmsg", TAKES_DESCRIPTOR},
    [47] = {"recvmsg", TAKES_DESCRIPTOR},
    [56] = {"clone", 0},
    [58] = {"vfork", 0},
    [61] = {"wait4", 0},
    [65] = {"semop", 0},
    [69] = {"msgsnd", 0},
    [70] = {"msgrcv", IS_IDLE},
    [72] = {"fcntl", TAKES_DESCRIPTOR},
    [73] = {"flock", TAKES_DESCRIPTOR},
    [74] = {"fsync", TAKES_DESCRIPTOR},
    [75] = {"fdatasync", TAKES_DESCRIPTOR},
    [128] = {"sigtimedwait", IS_IDLE},
    [130] = {"sigsuspend", IS_IDLE},
    [202] = {"futex", 0},
    [208] = {"io_getevents", IS_IDLE},
    [220] = {"semtimedop", 0},
    [230] = {"clock_nanosleep", 0},
    [232] = {"epoll_wait", IS_IDLE},
    [242] = {"mq_timedsend", 0},
    [243] = {"mq_timedreceive", IS_IDLE},
    [247] = {"waitid", 0},
    [257] = {"openat", 0},
    [262] = {"fstatat", 0},
    [270] = {"pselect", IS_IDLE},
    [271] = {"ppoll", IS_IDLE},
    [275] = {"splice", 0},
    [281] = {"epoll_pwait", IS_IDLE},
    [288] = {"accept4", IS_IDLE | TAKES_DESCRIPTOR},
    [299] = {"recvmmsg", TAKES_DESCRIPTOR},
    [318] = {"getrandom", 0},
    [332] = {"statx", 0},
    [426] = {"io_uring_enter", IS_IDLE},
    [435] = {"clone3", 0},
    [441] = {"epoll_pwait2", IS_IDLE},
    [449] = {"futex_waitv", IS_IDLE},
};

const char *call_name(long number)
{
    return (unsigned long)number < COUNT_OF(calls) ? calls[number].name : NULL;
}

bool call_is_idle(long number)
{
    return call_name(number) && (calls[number].flags & IS_IDLE);
}

bool call_takes_descriptor(long number)
{
    return call_name(number) && (calls[number].flags & TAKES_DESCRIPTOR);
}

/*
 * Calls that a program makes while it has one thread, and that ours would spoil. The kernel refuses
 * some namespaces to a process with threads. glibc repeats a change of ids in every thread, and
 * aborts if that fails in one, as it does when only the caller has kept its capabilities
 * across a change of user.
 */
#include "agent/collector.h"
#include "agent/wrap/wrap.h"

#define WRAP_ALONE(name, parameters, ...) \
    WRAPPER int name parameters           \
    {                                     \
        collector_step_aside();           \
        return REAL(name)(__VA_ARGS__);   \
    }

WRAP_ALONE(unshare, (int flags), flags)
WRAP_ALONE(setns, (int fd, int nstype), fd, nstype)
WRAP_ALONE(setuid, (uid_t uid), uid)
WRAP_ALONE(seteuid, (uid_t uid), uid)
WRAP_ALONE(setreuid, (uid_t ruid, uid_t euid), ruid, euid)
WRAP_ALONE(setresuid, (uid_t ruid, uid_t euid, uid_t suid), ruid, euid, suid)

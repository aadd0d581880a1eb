/*
 * Calls that a program makes while it has one thread, and that ours would spoil. The kernel refuses
 * some namespaces to a process with threads. glibc repeats a change of ids in every thread, and
 * aborts if that fails in one, as it does once the caller has changed its own capabilities.
 */
#include <grp.h>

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
WRAP_ALONE(initgroups, (const char *user, gid_t group), user, group)
WRAP_ALONE(setgroups, (size_t n, const gid_t *groups), n, groups)
WRAP_ALONE(setgid, (gid_t gid), gid)
WRAP_ALONE(setegid, (gid_t gid), gid)
WRAP_ALONE(setregid, (gid_t rgid, gid_t egid), rgid, egid)
WRAP_ALONE(setresgid, (gid_t rgid, gid_t egid, gid_t sgid), rgid, egid, sgid)
WRAP_ALONE(setuid, (uid_t uid), uid)
WRAP_ALONE(seteuid, (uid_t uid), uid)
WRAP_ALONE(setreuid, (uid_t ruid, uid_t euid), ruid, euid)
WRAP_ALONE(setresuid, (uid_t ruid, uid_t euid, uid_t suid), ruid, euid, suid)

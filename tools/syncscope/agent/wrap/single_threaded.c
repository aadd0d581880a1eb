/*
 * Calls that work only in a single-threaded process, and that the collector thread would break. The
 * wrappers stop that thread first if the program itself has only one.
 *
 * The kernel refuses some namespace changes to a process with several threads. And glibc repeats a
 * change of ids in every thread and aborts if it fails in one, which happens once the caller has
 * changed its own capabilities.
 */
#include <grp.h>

#include "agent/collector.h"
#include "agent/wrap/wrap.h"

#define WRAP_SINGLE_THREADED(name, parameters, ...) \
    WRAPPER int name parameters                     \
    {                                               \
        collector_stop_if_single_threaded();        \
        return NEXT(name)(__VA_ARGS__);             \
    }

WRAP_SINGLE_THREADED(unshare, (int flags), flags)
WRAP_SINGLE_THREADED(setns, (int fd, int nstype), fd, nstype)
WRAP_SINGLE_THREADED(initgroups, (const char *user, gid_t group), user, group)
WRAP_SINGLE_THREADED(setgroups, (size_t n, const gid_t *groups), n, groups)
WRAP_SINGLE_THREADED(setgid, (gid_t gid), gid)
WRAP_SINGLE_THREADED(setegid, (gid_t gid), gid)
WRAP_SINGLE_THREADED(setregid, (gid_t rgid, gid_t egid), rgid, egid)
WRAP_SINGLE_THREADED(setresgid, (gid_t rgid, gid_t egid, gid_t sgid), rgid, egid, sgid)
WRAP_SINGLE_THREADED(setuid, (uid_t uid), uid)
WRAP_SINGLE_THREADED(seteuid, (uid_t uid), uid)
WRAP_SINGLE_THREADED(setreuid, (uid_t ruid, uid_t euid), ruid, euid)
WRAP_SINGLE_THREADED(setresuid, (uid_t ruid, uid_t euid, uid_t suid), ruid, euid, suid)

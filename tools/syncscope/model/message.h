/*
 * What the agent tells the command, through mailbox.h. Both ends are of one build, so none of this
 * is a stored format.
 */
#ifndef SYNCSCOPE_MODEL_MESSAGE_H
#define SYNCSCOPE_MODEL_MESSAGE_H

#include <stdint.h>
#include <sys/stat.h>

/* The environment variable that hands the agent its settings. */
#define SETTINGS_VARIABLE "SYNCSCOPE_AGENT"

/* The name of the agent's own thread. */
#define AGENT_THREAD_NAME "syncscope"

/* The variable holds these, in this order, in hexadecimal and with a colon after each. */
enum setting {
    SETTING_SEGMENT, /* see mailbox.h for these three */
    SETTING_SOCKET,
    SETTING_SECRET, /* any user can reach the socket, but cannot read our environment */
    SETTING_MEMORY_LIMIT,
    SETTING_KEEP_RECURSION,
    SETTING_STALL,         /* in nanoseconds */
    SETTING_CONTROL_BLOCK, /* a process id times 2^32, plus its descriptor; see board.h */
    SETTING_COUNT,
};

enum message_type {
    MESSAGE_LOADED,
    MESSAGE_EXEC, /* `process` is about to run the program whose name is the first part */
    MESSAGE_EXEC_FAILED,
    MESSAGE_SPAWNED, /* as MESSAGE_EXEC, but from the parent, and so perhaps after MESSAGE_LOADED */
    /* The profile bodies of a struct snapshot. The first is empty if it has not changed. */
    MESSAGE_SNAPSHOT,
    MESSAGE_EXIT, /* all has been sent, and the program is about to end */
    /* The rest are the checker's. finding.h describes them. */
    MESSAGE_FINDING,
    FIRST_CHECKER_MESSAGE = MESSAGE_FINDING,
    MESSAGE_REPEATS,
    MESSAGE_SECOND_THREAD,
    MESSAGE_WAITING,
    MESSAGE_ALL_BLOCKED,
    MESSAGE_STILL_BLOCKED,
    MESSAGE_ENDED_BY_HANDLER, /* in place of MESSAGE_EXIT */
};

/* The two parts follow it. */
struct message_header {
    uint32_t type;
    int32_t process;
    int64_t born;      /* tells apart the programs that one process runs */
    uint32_t sequence; /* of its snapshots, which may arrive out of order */
    uint32_t forked;   /* so it has sent no MESSAGE_LOADED */
    uint64_t sizes[2];
    uint32_t is_cut_off; /* the program that is being started will reach neither mailbox */
    int32_t sender;      /* as it numbers itself, in this namespace */
    uint64_t pid_namespace;
};

/* `path` is that of a process's link to it in /proc. Returns 0 if that cannot be read. */
static inline uint64_t pid_namespace_at(const char *path)
{
    struct stat link;

    return stat(path, &link) == 0 ? link.st_ino : 0;
}

#endif

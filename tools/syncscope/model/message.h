/*
 * The settings that the command gives an agent, and the messages that the agent sends back through
 * mailbox.h. Both ends come from one build, so none of this is a stored format.
 */
#ifndef SYNCSCOPE_MODEL_MESSAGE_H
#define SYNCSCOPE_MODEL_MESSAGE_H

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* The environment variable that hands the agent its settings. */
#define SETTINGS_VARIABLE "SYNCSCOPE_AGENT"

/* The name of the agent's own thread. */
#define AGENT_THREAD_NAME "syncscope"

/* SETTINGS_VARIABLE holds these, in this order, in hexadecimal and with a colon after each. */
enum setting {
    SETTING_SEGMENT, /* the System V id of the first mailbox */
    SETTING_SOCKET,  /* the name of the socket that hands out the second */
    /* The password for that socket. Other users can reach it, but cannot read this variable. */
    SETTING_SECRET,
    SETTING_MEMORY_LIMIT, /* in bytes */
    SETTING_KEEP_RECURSION,
    SETTING_RECORD_FROM, /* for the profiler: nanoseconds on the monotonic clock, or 0 */
    SETTING_FILTERS,     /* for the profiler: the command's proc_count_filters() */
    SETTING_STALL,       /* in nanoseconds */
    /* The command's process id times 2^32, plus its descriptor for the control_block.h memory. */
    SETTING_CONTROL_BLOCK,
    SETTING_COUNT,
};

enum message_type {
    MESSAGE_LOADED, /* the agent has started in a new program */
    MESSAGE_EXEC,   /* `process` is about to run the program whose name is the first part */
    MESSAGE_EXEC_FAILED,
    /* Like MESSAGE_EXEC, but the parent sends it, so it may follow the child's MESSAGE_LOADED. */
    MESSAGE_SPAWNED,
    /* The two profile bodies of a struct snapshot. The first is empty if it has not changed. */
    MESSAGE_SNAPSHOT,
    /* Two arrays of struct trace_event: what is new, and the waits that are under way. */
    MESSAGE_TRACE,
    MESSAGE_EXIT, /* everything has been sent, and the program is about to end */
    /* Only the checker sends the rest. finding_message.h describes their parts. */
    MESSAGE_FINDING,
    FIRST_CHECKER_MESSAGE = MESSAGE_FINDING,
    MESSAGE_REPEATS,
    MESSAGE_SECOND_THREAD,
    MESSAGE_WAITING,
    MESSAGE_ALL_BLOCKED,
    MESSAGE_STILL_BLOCKED,
    MESSAGE_ENDED_BY_HANDLER, /* replaces MESSAGE_EXIT if a signal handler ends the program */
};

/* A message is this header, and then two parts, either of which may be empty. */
struct message_header {
    uint32_t type;
    int32_t process; /* that the message is about */
    /* These three are for MESSAGE_SNAPSHOT and MESSAGE_TRACE. */
    int64_t start_time; /* of the agent, which tells apart the programs that one process runs */
    uint32_t sequence;  /* since one agent's snapshots may arrive out of order */
    uint32_t forked;    /* the sender is a child of fork, and so has sent no MESSAGE_LOADED */

    uint64_t sizes[2]; /* of the parts */
    /* Of MESSAGE_EXEC and MESSAGE_SPAWNED: the new program will be unable to reach any mailbox. */
    uint32_t is_cut_off;
    int32_t sender;         /* its process id in its own PID namespace */
    uint64_t pid_namespace; /* the inode of that; 0 if unknown, or UINT64_MAX if unknown and new */
};

/* A message as the command has received it. */
struct message {
    struct message_header header;
    unsigned char *parts; /* one after the other, and then a NUL */
    /*
     * The sender's process id in the command's PID namespace. A process in another namespace that
     * ended before its first message was read gets a number that no real process can have.
     */
    pid_t sender;
};

/* The inode of the namespace behind a path such as /proc/PID/ns/pid, or 0 if it cannot be read. */
static inline uint64_t pid_namespace_at(const char *path)
{
    struct stat link;

    return stat(path, &link) == 0 ? link.st_ino : 0;
}

#endif

/*
 * What the agent tells the command: one message a connection, to an abstract Unix socket. That
 * needs no descriptor to stay open, and still works after chdir, chroot and setuid. Both ends are
 * of one build, so none of this is a stored format.
 */
#ifndef SYNCSCOPE_RECORD_MESSAGE_H
#define SYNCSCOPE_RECORD_MESSAGE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The environment variable that hands the agent its settings. */
#define SETTINGS_VARIABLE "SYNCSCOPE_AGENT"

/* It holds these, in this order, in hexadecimal and with a colon after each. */
enum setting {
    SETTING_SOCKET,
    SETTING_SECRET, /* any user can connect to the socket, but cannot read our environment */
    SETTING_MEMORY_LIMIT,
    SETTING_KEEP_RECURSION,
    SETTING_STALL, /* in nanoseconds */
    SETTING_BOARD, /* a process id times 2^32, plus its descriptor; see board.h */
    SETTING_COUNT,
};

enum message_type {
    MESSAGE_LOADED,
    MESSAGE_EXEC, /* `process` is about to run the program whose name is the first part */
    MESSAGE_EXEC_FAILED,
    MESSAGE_SPAWNED, /* as MESSAGE_EXEC, but from the parent, and so perhaps after MESSAGE_LOADED */
    /* The profile bodies of a struct snapshot. The first is empty if it has not changed. */
    MESSAGE_SNAPSHOT,
    MESSAGE_FAREWELL, /* all has been sent, and the program is about to end */
    MESSAGE_FINDING,  /* see finding.h for these two */
    MESSAGE_REPEATS,
};

/* The two parts follow it. */
struct message_header {
    uint64_t secret;
    uint32_t type;
    int32_t process;
    int64_t born;      /* tells apart the programs that one process runs */
    uint32_t sequence; /* of its snapshots, which may arrive out of order */
    uint32_t forked;   /* so it has sent no MESSAGE_LOADED */
    uint64_t sizes[2];
};

static inline socklen_t socket_address(struct sockaddr_un *address, uint64_t name)
{
    static const char prefix[] = "\0syncscope-";
    size_t length = sizeof prefix - 1;

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, prefix, length);
    for (; name; name >>= 4)
        address->sun_path[length++] = "0123456789abcdef"[name & 15];
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

#endif

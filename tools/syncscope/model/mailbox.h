/*
 * The memory through which the agents send messages to the command. An agent maps it as its process
 * starts, and needs nothing more afterwards: no descriptor, no path, no namespace and no identity.
 * Both ends are of one build, so none of this is a stored format.
 *
 * A message is cut into chunks. A sender claims any free cell, fills it, and marks it full. So no
 * sender waits for another, and one that is stopped or killed keeps only its own cell.
 *
 * A chunk gets its ticket before it is marked full. The command reads the count of tickets, and
 * then takes the full cells with a lower ticket, in order. So if one message was sent before
 * another was begun, in any process, it is taken first.
 */
#ifndef SYNCSCOPE_MODEL_MAILBOX_H
#define SYNCSCOPE_MODEL_MAILBOX_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    MAILBOX_CELLS = 512,
    CHUNK_CAPACITY = 8000,
};

enum cell_state {
    CELL_FREE,
    CELL_CLAIMED,
    CELL_FULL,
};

struct chunk_header {
    uint64_t ticket;
    uint64_t message; /* the ticket of the message's first chunk */
    uint64_t size;
};

struct mailbox {
    uint64_t secret; /* tells it from a segment with the same id in another IPC namespace */
    _Atomic uint64_t tickets;
    _Atomic uint32_t posts, drains; /* futexes, which change when cells become full and free */
    /* Findings that an agent has begun to put together, and has not sent whole. */
    _Atomic uint32_t unsent_findings;
    _Atomic uint32_t states[MAILBOX_CELLS];
    struct cell {
        struct chunk_header header;
        unsigned char bytes[CHUNK_CAPACITY];
    } cells[MAILBOX_CELLS];
};

/*
 * The first mailbox is a System V segment that only the command's user can attach. A program that
 * starts as another user, or in another IPC namespace, sends the secret to this datagram socket,
 * and gets the descriptor of a second mailbox.
 */
static inline socklen_t mailbox_socket_address(struct sockaddr_un *address, uint64_t name)
{
    static const char prefix[] = "\0syncscope-";
    size_t length = sizeof prefix - 1;

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, prefix, length);
    for (; name; name >>= 4)
        address->sun_path[length++] = "0123456789abcdef"[name & 15];
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

/* The control part of that reply. */
union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

#endif

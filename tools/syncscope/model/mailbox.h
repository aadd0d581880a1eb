/*
 * The mailbox: a message queue in shared memory, with many senders (the agents) and one receiver
 * (the command). An agent maps it as its process starts. From then on it needs no descriptor, path,
 * namespace or user id to send, so the program cannot cut it off by changing any of those. Both
 * ends come from one build, so none of this is a stored format.
 *
 * A message is split into chunks, one to a cell. A sender claims any free cell, fills it, and marks
 * it full. So no sender waits for another, and one that is stopped or killed ties up only its own
 * cell.
 *
 * Each chunk takes a sequence number before its cell is marked full. The command reads
 * `next_sequence`, and then takes the full cells that have lower numbers, in order. So if one
 * message was sent before another was begun, even by a different process, it is received first.
 */
#ifndef SYNCSCOPE_MODEL_MAILBOX_H
#define SYNCSCOPE_MODEL_MAILBOX_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "model/waiter_count.h"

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
    uint64_t sequence;
    uint64_t first_sequence; /* of the message's first chunk, which identifies the message */
    uint64_t size;
};

struct mailbox {
    /* Distinguishes this segment from one that has the same id in another IPC namespace. */
    uint64_t secret;
    _Atomic uint64_t next_sequence;
    /* Futex words. A sender increments `posts` for each cell that it fills, and the command
     * increments `drains` for each that it frees. */
    _Atomic uint32_t posts, drains;
    /* How many findings agents have begun to build and have not yet sent in full. If it stays above
     * zero, a finding was lost. */
    _Atomic uint32_t unsent_findings;
    _Atomic uint32_t states[MAILBOX_CELLS]; /* each is an enum cell_state */
    struct waiter_count waiters;
    struct cell {
        struct chunk_header header;
        unsigned char bytes[CHUNK_CAPACITY];
    } cells[MAILBOX_CELLS];
};

/*
 * The first mailbox is a System V segment that only the command's user can attach. A program that
 * starts as another user, or in another IPC namespace, sends the secret to an abstract datagram
 * socket, and the reply carries the descriptor of a second mailbox.
 *
 * Fills in the address of that socket from SETTING_SOCKET, and returns its length.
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

/* The ancillary data of that reply: one descriptor, as SCM_RIGHTS. */
union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

#endif

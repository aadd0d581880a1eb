/* Sends messages to the command, in chunks, through the cells of the shared mailbox. */
#include "agent/channel.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/attach.h"
#include "agent/guard.h"
#include "agent/timed_lock.h"
#include "model/mailbox.h"

/* Written while the process has one thread. */
static const uint64_t *settings;
static struct mailbox *mailbox;
static pid_t own_process;
static uint64_t own_namespace;

/*
 * Set when a wait for a free cell has timed out. Senders then fail at once, until one finds a free
 * cell again.
 */
static _Atomic bool is_stalled;

/*
 * getppid() returns 0 if the parent is outside our PID namespace. That shows that we are in a new
 * one, even when /proc cannot say which.
 */
static uint64_t find_namespace(void)
{
    const uint64_t found = pid_namespace_at("/proc/self/ns/pid");

    return found ? found : getppid() == 0 ? UINT64_MAX : own_namespace;
}

void channel_after_fork(void)
{
    own_process = getpid();
    own_namespace = find_namespace();
}

void channel_open(const uint64_t given[SETTING_COUNT])
{
    settings = given;
    if (!settings[SETTING_SECRET])
        return;
    channel_after_fork();
    mailbox = attach_mailbox(settings);
}

/* Returns the index of the claimed cell, or MAILBOX_CELLS if none is free. */
static size_t try_to_claim(void)
{
    for (size_t at = 0; at < MAILBOX_CELLS; at++) {
        uint32_t state = atomic_load_explicit(&mailbox->states[at], memory_order_relaxed);

        /* Pairs with the command's release of the cell. */
        if (state == CELL_FREE &&
            atomic_compare_exchange_strong_explicit(&mailbox->states[at], &state, CELL_CLAIMED,
                                                    memory_order_acquire, memory_order_relaxed))
            return at;
    }
    return MAILBOX_CELLS;
}

static size_t claim_cell(void)
{
    for (int64_t give_up = 0;;) {
        /* Pairs with the command's release, so that we see the cells that it had freed by then. */
        const uint32_t drains = atomic_load_explicit(&mailbox->drains, memory_order_acquire);
        const size_t at = try_to_claim();

        if (at == MAILBOX_CELLS && !give_up)
            give_up = monotonic_now() + COMMAND_TIMEOUT_SECONDS * INT64_C(1000000000);
        if (at < MAILBOX_CELLS || atomic_load_explicit(&is_stalled, memory_order_relaxed) ||
            monotonic_now() > give_up) {
            atomic_store_explicit(&is_stalled, at == MAILBOX_CELLS, memory_order_relaxed);
            return at;
        }
        (void)syscall(SYS_futex, &mailbox->drains, FUTEX_WAIT, drains,
                      &(struct timespec){.tv_sec = 1});
    }
}

/* Moves bytes from the parts to the cell, until it is full or they are used up. */
static void fill(struct cell *cell, struct iovec *parts, size_t count, uint64_t *size)
{
    *size = 0;
    for (struct iovec *part = parts; part < parts + count; part++) {
        const size_t room = CHUNK_CAPACITY - (size_t)*size;
        const size_t taken = part->iov_len < room ? part->iov_len : room;

        if (taken == 0)
            continue;
        memcpy(cell->bytes + *size, part->iov_base, taken);
        *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
        *size += taken;
    }
}

static bool post(struct message_header *header, const void *first, const void *second)
{
    struct iovec parts[] = {{header, sizeof *header},
                            {(void *)first, (size_t)header->sizes[0]},
                            {(void *)second, (size_t)header->sizes[1]}};
    struct chunk_header chunk = {0};

    while (parts[0].iov_len || parts[1].iov_len || parts[2].iov_len) {
        const bool is_first = parts[0].iov_len != 0;
        const size_t at = claim_cell();

        if (at == MAILBOX_CELLS)
            return false;
        fill(&mailbox->cells[at], parts, sizeof parts / sizeof *parts, &chunk.size);
        /* Pairs with the command's acquire of the count, which then sees our earlier chunks. */
        chunk.sequence =
            atomic_fetch_add_explicit(&mailbox->next_sequence, 1, memory_order_release);
        chunk.first_sequence = is_first ? chunk.sequence : chunk.first_sequence;
        mailbox->cells[at].header = chunk;
        /* Pairs with the command's acquire of the state. */
        atomic_store_explicit(&mailbox->states[at], CELL_FULL, memory_order_release);
        /* Pairs with the acquire of the command's thread that sleeps on this word. */
        atomic_fetch_add_explicit(&mailbox->posts, 1, memory_order_release);
        (void)syscall(SYS_futex, &mailbox->posts, FUTEX_WAKE, 1);
    }
    return true;
}

bool channel_send(struct message_header header, const void *first, const void *second)
{
    const int saved_errno = errno;

    if (!mailbox)
        return false;

    /* The guard keeps our futex calls from being taken for the program's. */
    const bool entered = guard_enter_briefly();
    header.sender = getpid();
    /* A child of vfork or clone has run no fork handler, so the cached namespace may be wrong. */
    header.pid_namespace = header.sender == own_process ? own_namespace : find_namespace();
    header.is_cut_off = (header.type == MESSAGE_EXEC || header.type == MESSAGE_SPAWNED) &&
                        !can_attach_mailbox(settings);

    const bool sent = post(&header, first, second);
    errno = saved_errno;
    if (entered)
        guard_leave_briefly();
    return sent;
}

void channel_announce(enum message_type type, int32_t process, const char *text)
{
    const struct message_header header = {
        .type = type, .process = process, .sizes = {text ? strnlen(text, PATH_MAX) : 0}};

    (void)channel_send(header, text, NULL);
}

void channel_begin_finding(void)
{
    if (mailbox)
        atomic_fetch_add_explicit(&mailbox->unsent_findings, 1, memory_order_relaxed);
}

void channel_end_finding(void)
{
    /* Pairs with the command's acquire: if it sees none unsent, it can take them all. */
    if (mailbox)
        atomic_fetch_sub_explicit(&mailbox->unsent_findings, 1, memory_order_release);
}

struct waiter_count *channel_waiter_count(void)
{
    return mailbox ? &mailbox->waiters : NULL;
}

/* Reassembles the chunks in the mailboxes into messages. */
#include "host/receiver.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/descendants.h"
#include "model/alloc.h"
#include "support/system.h"

/* A finding that is still unsent after this long counts as lost. */
#define SEND_TIMEOUT (200 * MILLISECOND)

enum {
    FIRST_FAKE_PID = 1 << 30 /* above the largest that the kernel gives */
};

struct foreign_sender {
    struct foreign_sender_key {
        uint64_t pid_namespace, pid;
    } key;
    pid_t local_pid; /* in the command's namespace */
};

struct full_cell {
    struct chunk_header chunk;
    size_t index;
};

void receiver_open(struct receiver *receiver, uint64_t settings[SETTING_COUNT],
                   message_handler_t *handler, void *context)
{
    *receiver = (struct receiver){.pid_namespace = pid_namespace_at("/proc/self/ns/pid"),
                                  .foreign_senders = TABLE_OF(struct foreign_sender),
                                  .handler = handler,
                                  .context = context};
    mailboxes_open(&receiver->mailboxes, settings);
}

static pid_t local_pid_of_sender(struct receiver *receiver, const struct message_header *header)
{
    if (!header->pid_namespace || header->pid_namespace == receiver->pid_namespace)
        return header->sender;

    const uint32_t row =
        row_of(&receiver->foreign_senders,
               &(struct foreign_sender_key){header->pid_namespace, (uint64_t)header->sender});
    struct foreign_sender *sender = table_row(&receiver->foreign_senders, row);
    if (!sender->local_pid)
        sender->local_pid = descendant_in_namespace(header->pid_namespace, header->sender);
    if (!sender->local_pid)
        sender->local_pid = (pid_t)(FIRST_FAKE_PID + row);
    return sender->local_pid;
}

static void remove_partial(struct reassembly *reassembly, struct partial_message *partial)
{
    buffer_free(&partial->bytes);
    reassembly->count--;
    memmove(partial, partial + 1,
            (size_t)(reassembly->messages + reassembly->count - partial) * sizeof *partial);
}

/* The message that the chunk begins or continues, or NULL if its beginning has been dropped. */
static struct partial_message *partial_for(struct reassembly *reassembly, struct chunk_header chunk)
{
    if (chunk.first_sequence == chunk.sequence) {
        if (reassembly->count == MAX_PARTIAL_MESSAGES)
            remove_partial(reassembly, reassembly->messages);
        reassembly->messages[reassembly->count++] =
            (struct partial_message){.first_sequence = chunk.first_sequence};
    }
    for (size_t at = reassembly->count; at-- > 0;) {
        if (reassembly->messages[at].first_sequence == chunk.first_sequence)
            return &reassembly->messages[at];
    }
    return NULL;
}

/* Returns false if the bytes cannot be a message, nor the beginning of one. */
static bool deliver_if_complete(struct receiver *receiver, struct reassembly *reassembly,
                                struct partial_message *partial)
{
    struct message message;
    const uint64_t *sizes = message.header.sizes;

    if (partial->bytes.size < sizeof message.header)
        return false;
    memcpy(&message.header, partial->bytes.bytes, sizeof message.header);
    if (sizes[0] > MAX_BODY_SIZE || sizes[1] > MAX_BODY_SIZE)
        return false;
    if (partial->bytes.size != sizeof message.header + sizes[0] + sizes[1])
        return partial->bytes.size < sizeof message.header + sizes[0] + sizes[1];
    buffer_append(&partial->bytes, "", 1);
    require_memory(!partial->bytes.failed);
    message.parts = partial->bytes.bytes + sizeof message.header;
    message.sender = local_pid_of_sender(receiver, &message.header);
    receiver->handler(receiver->context, &message);
    remove_partial(reassembly, partial);
    return true;
}

static void take_chunk(struct receiver *receiver, size_t which, struct full_cell cell)
{
    struct mailbox *mailbox = receiver->mailboxes.all[which];
    struct reassembly *reassembly = &receiver->reassemblies[which];
    struct partial_message *partial =
        cell.chunk.size <= CHUNK_CAPACITY ? partial_for(reassembly, cell.chunk) : NULL;

    if (partial)
        buffer_append(&partial->bytes, mailbox->cells[cell.index].bytes, (size_t)cell.chunk.size);
    /* These two pair with the acquires by which agent/channel.c claims a cell. */
    atomic_store_explicit(&mailbox->states[cell.index], CELL_FREE, memory_order_release);
    atomic_fetch_add_explicit(&mailbox->drains, 1, memory_order_release);
    (void)syscall(SYS_futex, &mailbox->drains, FUTEX_WAKE, 1);
    if (partial && deliver_if_complete(receiver, reassembly, partial))
        return;
    if (partial)
        remove_partial(reassembly, partial);
    receiver->has_dropped = true;
}

static int by_sequence(const void *left, const void *right)
{
    const uint64_t a = ((const struct full_cell *)left)->chunk.sequence;
    const uint64_t b = ((const struct full_cell *)right)->chunk.sequence;

    return (a > b) - (a < b);
}

/* Takes the chunks of one mailbox whose sequence numbers are below `bound`. */
static void drain_below(struct receiver *receiver, size_t which, uint64_t bound)
{
    const struct mailbox *mailbox = receiver->mailboxes.all[which];
    struct full_cell full[MAILBOX_CELLS];
    size_t count = 0;

    for (size_t at = 0; at < MAILBOX_CELLS; at++) {
        /* Pairs with the release of CELL_FULL in agent/channel.c. */
        if (atomic_load_explicit(&mailbox->states[at], memory_order_acquire) != CELL_FULL)
            continue;
        full[count] = (struct full_cell){mailbox->cells[at].header, at};
        count += full[count].chunk.sequence < bound;
    }
    qsort(full, count, sizeof *full, by_sequence);
    for (size_t i = 0; i < count; i++)
        take_chunk(receiver, which, full[i]);
}

void receiver_drain(struct receiver *receiver)
{
    uint64_t bounds[MAILBOX_COUNT] = {0};

    /*
     * A process can move from the first mailbox to the second when it calls exec. Reading the
     * first's bound last, and draining it first, keeps that process's messages in order.
     */
    for (size_t i = MAILBOX_COUNT; i-- > 0;) {
        const struct mailbox *mailbox = receiver->mailboxes.all[i];

        /* Pairs with the release of `next_sequence` in agent/channel.c. */
        if (mailbox)
            bounds[i] = atomic_load_explicit(&mailbox->next_sequence, memory_order_acquire);
    }
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        if (bounds[i])
            drain_below(receiver, i, bounds[i]);
    }
}

bool receiver_has_lost_findings(const struct receiver *receiver)
{
    const int64_t deadline = now_ns() + SEND_TIMEOUT;

    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        const struct mailbox *mailbox = receiver->mailboxes.all[i];

        /* Pairs with the release in channel_end_finding(). */
        while (mailbox && atomic_load_explicit(&mailbox->unsent_findings, memory_order_acquire)) {
            if (now_ns() > deadline)
                return true;
            sleep_ns(MILLISECOND);
        }
    }
    return receiver->has_dropped;
}

#include "host/inbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/descendants.h"
#include "model/mailbox.h"
#include "model/status.h"
#include "report/rows.h"
#include "support/system.h"

#define LONGEST_SEND (200 * MILLISECOND)

enum {
    BEYOND_PROCESS_IDS = 1 << 30
};

struct foreign_sender {
    struct foreign_sender_key {
        uint64_t pid_namespace, id;
    } key;
    pid_t own_id;
};

static void require(bool done)
{
    if (!done)
        die(EXIT_SYNCSCOPE_FAILED, "cannot listen for the agent: %s", strerror(errno));
}

/* Linux lets a removed segment be attached for as long as anyone has it, so nothing is left behind.
 */
static struct mailbox *make_segment(uint64_t settings[SETTING_COUNT])
{
    const int id = shmget(IPC_PRIVATE, sizeof(struct mailbox), 0600);
    struct mailbox *mailbox = shmat(id, NULL, 0);

    (void)shmctl(id, IPC_RMID, NULL);
    settings[SETTING_SEGMENT] = (uint32_t)id;
    if (mailbox == MAP_FAILED)
        return NULL;
    mailbox->secret = settings[SETTING_SECRET];
    return mailbox;
}

/* It is sealed, because we would crash if a program made it shorter. */
static struct mailbox *make_file(int *file)
{
    *file = memfd_create("syncscope", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(*file, sizeof(struct mailbox)) != 0 ||
        fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
        return NULL;

    struct mailbox *mailbox =
        mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
    return mailbox == MAP_FAILED ? NULL : mailbox;
}

void inbox_open(struct inbox *inbox, uint64_t settings[SETTING_COUNT])
{
    const int arrivals = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* A limit on the size of files applies to the second mailbox, which few programs need. */
    const sighandler_t on_large_file = signal(SIGXFSZ, SIG_IGN);
    struct sockaddr_un address;
    uint64_t random[2];

    require(arrivals >= 0 && getrandom(random, sizeof random, 0) == sizeof random);
    settings[SETTING_SOCKET] = random[0];
    settings[SETTING_SECRET] = inbox->secret = random[1] | 1;
    inbox->sources[0] = (struct source){make_segment(settings), .arrivals = arrivals};
    inbox->sources[1] = (struct source){make_file(&inbox->second_file), .arrivals = arrivals};
    (void)signal(SIGXFSZ, on_large_file);
    require(inbox->sources[0].mailbox || inbox->sources[1].mailbox);
    inbox->pid_namespace = pid_namespace_at("/proc/self/ns/pid");
    inbox->foreign_senders = TABLE_OF(struct foreign_sender);
    inbox->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(inbox->socket >= 0 &&
            (!inbox->sources[1].mailbox || bind(inbox->socket, (const struct sockaddr *)&address,
                                                mailbox_socket_address(&address, random[0])) == 0));
}

/* poll() cannot wait for a futex. */
static void *relay_posts(void *argument)
{
    const struct source *source = argument;

    for (;;) {
        /* Pairs with the sender's release. */
        const uint32_t posts = atomic_load_explicit(&source->mailbox->posts, memory_order_acquire);

        (void)eventfd_write(source->arrivals, 1);
        (void)syscall(SYS_futex, &source->mailbox->posts, FUTEX_WAIT, posts, NULL);
    }
    return NULL;
}

static void *hand_out_second_mailbox(void *argument)
{
    const struct inbox *inbox = argument;
    union descriptor_message control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};

    memcpy(CMSG_DATA(&control.header), &inbox->second_file, sizeof(int));
    for (;;) {
        struct sockaddr_un caller;
        struct msghdr reply = {.msg_name = &caller,
                               .msg_namelen = sizeof caller,
                               .msg_control = &control,
                               .msg_controllen = sizeof control};
        uint64_t secret;

        if (recvfrom(inbox->socket, &secret, sizeof secret, 0, (struct sockaddr *)&caller,
                     &reply.msg_namelen) == sizeof secret &&
            secret == inbox->secret)
            (void)sendmsg(inbox->socket, &reply, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    return NULL;
}

static void start_threads(struct inbox *inbox)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        if (inbox->sources[i].mailbox)
            (void)start_thread(relay_posts, &inbox->sources[i]);
    }
    (void)start_thread(hand_out_second_mailbox, inbox);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    inbox->has_threads = true;
}

void inbox_wait(struct inbox *inbox, int other, int milliseconds)
{
    struct pollfd events[] = {{other, POLLIN, 0}, {inbox->sources->arrivals, POLLIN, 0}};

    if (!inbox->has_threads)
        start_threads(inbox);
    (void)poll(events, COUNT_OF(events), milliseconds);
    (void)eventfd_read(inbox->sources->arrivals, &(eventfd_t){0});
}

static pid_t sender_of(struct inbox *inbox, const struct message_header *header)
{
    if (!header->pid_namespace || header->pid_namespace == inbox->pid_namespace)
        return header->sender;

    const uint32_t row =
        row_of(&inbox->foreign_senders,
               &(struct foreign_sender_key){header->pid_namespace, (uint64_t)header->sender});
    struct foreign_sender *known = table_row(&inbox->foreign_senders, row);
    if (!known->own_id)
        known->own_id = descendant_in_namespace(header->pid_namespace, header->sender);
    if (!known->own_id)
        known->own_id = (pid_t)(BEYOND_PROCESS_IDS + row);
    return known->own_id;
}

static void drop_partial(struct source *source, struct partial_message *partial)
{
    buffer_free(&partial->bytes);
    source->partial_count--;
    memmove(partial, partial + 1,
            (size_t)(source->partial + source->partial_count - partial) * sizeof *partial);
}

/* NULL if the message's beginning has been dropped. */
static struct partial_message *partial_for(struct source *source, struct chunk_header chunk)
{
    if (chunk.message == chunk.ticket) {
        if (source->partial_count == MAX_PARTIAL_MESSAGES)
            drop_partial(source, source->partial);
        source->partial[source->partial_count++] = (struct partial_message){.id = chunk.message};
    }
    for (size_t at = source->partial_count; at-- > 0;) {
        if (source->partial[at].id == chunk.message)
            return &source->partial[at];
    }
    return NULL;
}

struct receiver {
    struct inbox *inbox;
    void (*take)(void *context, const struct message *message);
    void *context;
};

/* Returns false if the bytes are no message. The program can write over the mailbox. */
static bool deliver_if_whole(const struct receiver *to, struct source *source,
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
    message.sender = sender_of(to->inbox, &message.header);
    to->take(to->context, &message);
    drop_partial(source, partial);
    return true;
}

struct full_cell {
    struct chunk_header chunk;
    size_t at;
};

static void take_chunk(const struct receiver *to, struct source *source, struct full_cell cell)
{
    struct mailbox *mailbox = source->mailbox;
    struct partial_message *partial =
        cell.chunk.size <= CHUNK_CAPACITY ? partial_for(source, cell.chunk) : NULL;

    if (partial)
        buffer_append(&partial->bytes, mailbox->cells[cell.at].bytes, (size_t)cell.chunk.size);
    /* These two pair with the acquires in the agent's claim_cell(). */
    atomic_store_explicit(&mailbox->states[cell.at], CELL_FREE, memory_order_release);
    atomic_fetch_add_explicit(&mailbox->drains, 1, memory_order_release);
    (void)syscall(SYS_futex, &mailbox->drains, FUTEX_WAKE, 1);
    if (partial && deliver_if_whole(to, source, partial))
        return;
    if (partial)
        drop_partial(source, partial);
    to->inbox->has_dropped = true;
}

static int by_ticket(const void *left, const void *right)
{
    const uint64_t a = ((const struct full_cell *)left)->chunk.ticket;
    const uint64_t b = ((const struct full_cell *)right)->chunk.ticket;

    return (a > b) - (a < b);
}

static void drain_below(const struct receiver *to, struct source *source, uint64_t bound)
{
    const struct mailbox *mailbox = source->mailbox;
    struct full_cell full[MAILBOX_CELLS];
    size_t count = 0;

    for (size_t at = 0; at < MAILBOX_CELLS; at++) {
        /* Pairs with the sender's release of the state. */
        if (atomic_load_explicit(&mailbox->states[at], memory_order_acquire) != CELL_FULL)
            continue;
        full[count] = (struct full_cell){mailbox->cells[at].header, at};
        count += full[count].chunk.ticket < bound;
    }
    qsort(full, count, sizeof *full, by_ticket);
    for (size_t i = 0; i < count; i++)
        take_chunk(to, source, full[i]);
}

void inbox_drain(struct inbox *inbox, void (*take)(void *context, const struct message *message),
                 void *context)
{
    const struct receiver receiver = {inbox, take, context};
    uint64_t bounds[MAILBOX_COUNT] = {0};

    /* A process moves from the first mailbox to the second, so the first gets the later bound. */
    for (size_t i = MAILBOX_COUNT; i-- > 0;) {
        /* Pairs with the senders' releases of their tickets. */
        if (inbox->sources[i].mailbox)
            bounds[i] =
                atomic_load_explicit(&inbox->sources[i].mailbox->tickets, memory_order_acquire);
    }
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        if (bounds[i])
            drain_below(&receiver, &inbox->sources[i], bounds[i]);
    }
}

bool inbox_has_lost_findings(const struct inbox *inbox)
{
    const int64_t give_up = now_ns() + LONGEST_SEND;

    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        const struct mailbox *mailbox = inbox->sources[i].mailbox;

        /* Pairs with the release in channel_end_finding(). */
        while (mailbox && atomic_load_explicit(&mailbox->unsent_findings, memory_order_acquire)) {
            if (now_ns() > give_up)
                return true;
            sleep_ns(MILLISECOND);
        }
    }
    return inbox->has_dropped;
}

/* Creates the mailboxes, and runs the threads that watch them and hand one out. */
#include "host/mailboxes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/status.h"
#include "support/system.h"

static void require(bool done)
{
    if (!done)
        die(EXIT_SYNCSCOPE_FAILED, "cannot listen for the agent: %s", strerror(errno));
}

/*
 * The segment is marked for removal at once, so that it cannot outlive the run. Linux still lets
 * processes attach it for as long as one has it mapped.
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

/* The file is sealed, because the command would get SIGBUS if the program truncated it. */
static struct mailbox *make_memfd(int *file)
{
    *file = memfd_create("syncscope", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(*file, sizeof(struct mailbox)) != 0 ||
        fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
        return NULL;

    struct mailbox *mailbox =
        mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
    return mailbox == MAP_FAILED ? NULL : mailbox;
}

void mailboxes_open(struct mailboxes *mailboxes, uint64_t settings[SETTING_COUNT])
{
    /* RLIMIT_FSIZE applies to the memfd. Few programs need that mailbox, so do without it then. */
    const sighandler_t on_large_file = signal(SIGXFSZ, SIG_IGN);
    struct sockaddr_un address;
    uint64_t random[2];

    mailboxes->events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    require(mailboxes->events >= 0 && getrandom(random, sizeof random, 0) == sizeof random);
    settings[SETTING_SOCKET] = random[0];
    /* To the agent, a secret of 0 means that there is no mailbox. */
    settings[SETTING_SECRET] = mailboxes->secret = random[1] | 1;
    mailboxes->all[0] = make_segment(settings);
    mailboxes->all[1] = make_memfd(&mailboxes->memfd);
    (void)signal(SIGXFSZ, on_large_file);
    require(mailboxes->all[0] || mailboxes->all[1]);
    mailboxes->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(mailboxes->socket >= 0);
    if (mailboxes->all[1])
        require(bind(mailboxes->socket, (const struct sockaddr *)&address,
                     mailbox_socket_address(&address, settings[SETTING_SOCKET])) == 0);
}

/* poll() cannot wait for a futex, so this thread turns each wake into a write to the eventfd. */
static void *watch_mailbox(void *argument)
{
    const struct mailbox_watch *watch = argument;

    for (;;) {
        /* Pairs with the release of `posts` in agent/channel.c. */
        const uint32_t posts = atomic_load_explicit(&watch->mailbox->posts, memory_order_acquire);

        (void)eventfd_write(watch->events, 1);
        (void)syscall(SYS_futex, &watch->mailbox->posts, FUTEX_WAIT, posts, NULL);
    }
    return NULL;
}

/* Sends the memfd to each agent that knows the secret. */
static void *serve_socket(void *argument)
{
    const struct mailboxes *mailboxes = argument;
    union descriptor_message control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};

    memcpy(CMSG_DATA(&control.header), &mailboxes->memfd, sizeof(int));
    for (;;) {
        struct sockaddr_un caller;
        struct msghdr reply = {.msg_name = &caller,
                               .msg_namelen = sizeof caller,
                               .msg_control = &control,
                               .msg_controllen = sizeof control};
        uint64_t secret;

        if (recvfrom(mailboxes->socket, &secret, sizeof secret, 0, (struct sockaddr *)&caller,
                     &reply.msg_namelen) == sizeof secret &&
            secret == mailboxes->secret)
            (void)sendmsg(mailboxes->socket, &reply, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    return NULL;
}

void mailboxes_start_threads(struct mailboxes *mailboxes)
{
    sigset_t all;
    sigset_t old;

    /* The threads inherit this mask, so that they take no signal that is meant for another. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        mailboxes->watches[i] = (struct mailbox_watch){mailboxes->all[i], mailboxes->events};
        if (mailboxes->all[i])
            (void)start_thread(watch_mailbox, &mailboxes->watches[i]);
    }
    (void)start_thread(serve_socket, mailboxes);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

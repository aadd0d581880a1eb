/* Maps the command's mailbox: its System V segment, or else a file that its socket hands out. */
#include "agent/attach.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

static bool can_attach_segment(const uint64_t *settings)
{
    struct shmid_ds segment;

    return shmctl((int)settings[SETTING_SEGMENT], IPC_STAT, &segment) == 0 &&
           segment.shm_segsz == sizeof(struct mailbox);
}

static struct mailbox *attach_segment(const uint64_t *settings)
{
    struct mailbox *segment =
        can_attach_segment(settings) ? shmat((int)settings[SETTING_SEGMENT], NULL, 0) : MAP_FAILED;

    if (segment == MAP_FAILED)
        return NULL;
    if (segment->secret == settings[SETTING_SECRET])
        return segment;
    (void)shmdt(segment);
    return NULL;
}

/* Returns -1 if the command's socket is out of reach. */
static int connect_to_command(const uint64_t *settings)
{
    const int connection = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address;
    const socklen_t size = mailbox_socket_address(&address, settings[SETTING_SOCKET]);

    if (connection < 0 || connect(connection, (const struct sockaddr *)&address, size) == 0)
        return connection;
    close(connection);
    return -1;
}

static int request_descriptor(const uint64_t *settings, int connection)
{
    const struct timeval timeout = {.tv_sec = COMMAND_TIMEOUT_SECONDS};
    const sa_family_t any_name = AF_UNIX;
    union descriptor_message control = {0};
    struct msghdr reply = {.msg_control = &control, .msg_controllen = sizeof control};
    int descriptor = -1;

    if (bind(connection, (const struct sockaddr *)&any_name, sizeof any_name) == 0 &&
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
        TEMP_FAILURE_RETRY(send(connection, &settings[SETTING_SECRET], sizeof *settings, 0)) > 0 &&
        TEMP_FAILURE_RETRY(recvmsg(connection, &reply, MSG_CMSG_CLOEXEC)) >= 0 &&
        control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&descriptor, CMSG_DATA(&control.header), sizeof descriptor);
    return descriptor;
}

static struct mailbox *attach_through_socket(const uint64_t *settings)
{
    const int connection = connect_to_command(settings);

    if (connection < 0)
        return NULL;

    const int file = request_descriptor(settings, connection);
    close(connection);
    if (file < 0)
        return NULL;

    struct mailbox *mapped =
        mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

struct mailbox *attach_mailbox(const uint64_t settings[SETTING_COUNT])
{
    struct mailbox *mailbox = attach_segment(settings);

    if (!mailbox)
        mailbox = attach_through_socket(settings);
    if (mailbox)
        (void)madvise(mailbox, sizeof *mailbox, MADV_DONTDUMP);
    return mailbox;
}

bool can_attach_mailbox(const uint64_t settings[SETTING_COUNT])
{
    int cancel_state;

    if (can_attach_segment(settings))
        return true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    const int connection = connect_to_command(settings);
    if (connection >= 0)
        close(connection);
    pthread_setcancelstate(cancel_state, &cancel_state);
    return connection >= 0;
}

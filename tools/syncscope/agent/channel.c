#include "agent/channel.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

/* For how long a command that has been stopped can hold up the program. */
static const struct timeval patience = {.tv_sec = 5};

static struct sockaddr_un address;
static socklen_t address_size;
static uint64_t secret;

void channel_open(uint64_t socket_name, uint64_t given_secret)
{
    secret = given_secret;
    address_size = socket_name ? socket_address(&address, socket_name) : 0;
}

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

static bool connect_to_command(int socket)
{
    if (setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0)
        return false;
    while (connect(socket, (const struct sockaddr *)&address, address_size) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

bool channel_send(struct message_header header, const void *first, const void *second)
{
    const int saved_errno = errno;
    int cancel_state;

    if (!address_size)
        return false;
    header.secret = secret;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    const int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool sent =
        line >= 0 && connect_to_command(line) && send_all(line, &header, sizeof header) &&
        send_all(line, first, header.sizes[0]) && send_all(line, second, header.sizes[1]);
    if (line >= 0)
        close(line);
    pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
    return sent;
}

void channel_announce(enum message_type type, int32_t process, const char *text)
{
    const struct message_header header = {
        .type = type, .process = process, .sizes = {text ? strnlen(text, PATH_MAX) : 0}};

    (void)channel_send(header, text, NULL);
}

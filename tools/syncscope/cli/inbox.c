#include "cli/inbox.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "record/format.h"
#include "record/status.h"
#include "support/system.h"

void inbox_open(struct inbox *inbox, uint64_t settings[SETTING_COUNT])
{
    struct sockaddr_un address;
    uint64_t random[2];

    if (getrandom(random, sizeof random, 0) != sizeof random)
        die(EXIT_SYNCSCOPE_FAILED, "getrandom: %s", strerror(errno));
    settings[SETTING_SOCKET] = random[0];
    settings[SETTING_SECRET] = inbox->secret = random[1];
    inbox->caller_count = 0;
    inbox->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (inbox->socket < 0 ||
        bind(inbox->socket, (const struct sockaddr *)&address,
             socket_address(&address, random[0])) != 0 ||
        listen(inbox->socket, SOMAXCONN) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "cannot listen for the agent: %s", strerror(errno));
}

void inbox_wait(const struct inbox *inbox, int other, int milliseconds)
{
    struct pollfd sources[MAX_CALLERS + 2] = {{other, POLLIN, 0}, {inbox->socket, POLLIN, 0}};

    for (size_t i = 0; i < inbox->caller_count; i++)
        sources[i + 2] = (struct pollfd){inbox->callers[i].socket, POLLIN, 0};
    (void)poll(sources, inbox->caller_count + 2, milliseconds);
}

enum progress {
    WHOLE,
    UNFINISHED,
    BROKEN,
};

/* Reads on until `end` bytes of the message have come. `bytes` is for those from `start`. */
static enum progress receive(struct caller *caller, void *bytes, size_t start, size_t end)
{
    while (caller->received < end) {
        const ssize_t got = read(caller->socket, (char *)bytes + (caller->received - start),
                                 end - caller->received);

        if (got <= 0)
            return got < 0 && errno == EAGAIN ? UNFINISHED : BROKEN;
        caller->received += (size_t)got;
    }
    return WHOLE;
}

static enum progress receive_message(const struct inbox *inbox, struct caller *caller)
{
    struct message_header *header = &caller->message.header;
    const enum progress progress = receive(caller, header, 0, sizeof *header);

    if (progress != WHOLE)
        return progress;
    if (header->secret != inbox->secret || header->sizes[0] > MAX_BODY_SIZE ||
        header->sizes[1] > MAX_BODY_SIZE)
        return BROKEN;

    const size_t size = (size_t)(header->sizes[0] + header->sizes[1]);
    if (!caller->message.parts)
        caller->message.parts = allocate(size + 1, 1);
    return receive(caller, caller->message.parts, sizeof *header, sizeof *header + size);
}

static void hang_up(struct inbox *inbox, size_t at)
{
    close(inbox->callers[at].socket);
    free(inbox->callers[at].message.parts);
    inbox->caller_count--;
    memmove(&inbox->callers[at], &inbox->callers[at + 1],
            (inbox->caller_count - at) * sizeof *inbox->callers);
}

/* The oldest that has not given the secret, or else the oldest. */
static size_t least_welcome(const struct inbox *inbox)
{
    for (size_t at = 0; at < inbox->caller_count; at++) {
        if (!inbox->callers[at].message.parts)
            return at;
    }
    return 0;
}

static bool answer(struct inbox *inbox)
{
    const int line = accept4(inbox->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred sender = {0};

    if (line < 0)
        return false;
    /* The agent's send then fails, and its next snapshot has all that this one had. */
    if (inbox->caller_count == MAX_CALLERS)
        hang_up(inbox, least_welcome(inbox));
    (void)getsockopt(line, SOL_SOCKET, SO_PEERCRED, &sender, &(socklen_t){sizeof sender});
    inbox->callers[inbox->caller_count++] = (struct caller){line, .message.sender = sender.pid};
    return true;
}

void inbox_drain(struct inbox *inbox, void (*take)(void *context, const struct message *message),
                 void *context)
{
    /* No more can have been waiting when we began, and a busy program must not keep us here. */
    int answers_left = SOMAXCONN + 1;

    for (size_t at = 0; at < inbox->caller_count || (answers_left-- > 0 && answer(inbox));) {
        at = at < inbox->caller_count ? at : inbox->caller_count - 1;

        const enum progress progress = receive_message(inbox, &inbox->callers[at]);
        if (progress == WHOLE)
            take(context, &inbox->callers[at].message);
        if (progress == UNFINISHED)
            at++;
        else
            hang_up(inbox, at);
    }
}

/* Keeps each agent's latest snapshot, and merges them into one profile. */
#include "host/recording.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/format.h"
#include "support/system.h"

enum {
    /*
     * Processes that end after this many are pooled in the profile, so that the file of a program
     * that keeps starting others does not keep growing.
     */
    MAX_SEPARATE_PROCESSES = 64,
};

/* The latest snapshot from one agent, still encoded. A process gets a new agent at each exec. */
struct agent_snapshot {
    struct agent_snapshot *next;
    pid_t process;
    int64_t start_time;
    struct body {
        uint32_t sequence;
        struct buffer bytes;
    } bodies[2];
};

void recording_init(struct recording *recording)
{
    *recording = (struct recording){0};
    require_memory(profile_init(&recording->ended));
}

static struct agent_snapshot *find_or_add(struct recording *recording,
                                          const struct message *message)
{
    struct agent_snapshot *snapshot = recording->latest;

    while (snapshot && (snapshot->process != message->sender ||
                        snapshot->start_time != message->header.start_time))
        snapshot = snapshot->next;
    if (!snapshot) {
        snapshot = allocate(1, sizeof *snapshot);
        *snapshot = (struct agent_snapshot){recording->latest, message->sender,
                                            .start_time = message->header.start_time};
        recording->latest = snapshot;
        recording->forked_count += message->header.forked;
    }
    return snapshot;
}

void recording_take(struct recording *recording, const struct message *message)
{
    const struct message_header *header = &message->header;
    const unsigned char *bytes = message->parts;

    if (header->type != MESSAGE_SNAPSHOT)
        return;

    struct agent_snapshot *snapshot = find_or_add(recording, message);
    for (size_t i = 0; i < COUNT_OF(snapshot->bodies); bytes += header->sizes[i++]) {
        struct body *body = &snapshot->bodies[i];

        if (header->sizes[i] == 0 || header->sequence < body->sequence)
            continue;
        body->sequence = header->sequence;
        body->bytes.size = 0;
        buffer_append(&body->bytes, bytes, (size_t)header->sizes[i]);
        require_memory(!body->bytes.failed);
    }
    recording->changed = true;
}

/* Returns whether the snapshot had any waits. */
static bool merge_snapshot(struct profile *into, const struct agent_snapshot *snapshot, bool pooled)
{
    bool waited = false;

    for (size_t i = 0; i < COUNT_OF(snapshot->bodies); i++) {
        const struct buffer *bytes = &snapshot->bodies[i].bytes;
        struct profile profile;

        if (bytes->size == 0)
            continue;
        require_memory(profile_init(&profile));
        /* A program can corrupt its agent's memory. Drop only that body, and keep the others. */
        if (profile_decode(&profile, bytes->bytes, bytes->size))
            into->dropped++;
        else
            require_memory(profile_merge(into, &profile, pooled));
        waited |= profile.locks.count > 0;
        profile_free(&profile);
    }
    return waited;
}

static void free_snapshot(struct agent_snapshot *snapshot)
{
    for (size_t i = 0; i < COUNT_OF(snapshot->bodies); i++)
        buffer_free(&snapshot->bodies[i].bytes);
    free(snapshot);
}

void recording_end_process(struct recording *recording, pid_t process)
{
    const bool pooled = recording->ended_count >= MAX_SEPARATE_PROCESSES;
    bool waited = false;

    for (struct agent_snapshot **link = &recording->latest, *snapshot; (snapshot = *link);) {
        if (snapshot->process != process) {
            link = &snapshot->next;
            continue;
        }
        waited |= merge_snapshot(&recording->ended, snapshot, pooled);
        *link = snapshot->next;
        free_snapshot(snapshot);
    }
    recording->ended_count += waited;
}

void recording_merge(const struct recording *recording, struct profile *whole)
{
    require_memory(profile_init(whole) && profile_merge(whole, &recording->ended, false));
    for (const struct agent_snapshot *one = recording->latest; one; one = one->next)
        (void)merge_snapshot(whole, one, false);
}

void recording_free(struct recording *recording)
{
    for (struct agent_snapshot *snapshot = recording->latest, *next; snapshot; snapshot = next) {
        next = snapshot->next;
        free_snapshot(snapshot);
    }
    profile_free(&recording->ended);
}

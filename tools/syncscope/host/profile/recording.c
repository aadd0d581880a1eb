/* Keeps each agent's latest snapshot and its trace, and merges them into one profile. */
#include "host/profile/recording.h"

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
    /* A process's gain is the run's only if it ended within this many percent of the run's end. */
    LAST_PROCESS_MARGIN = 5,
};

#define CONTENTION_LIFETIME SECOND
#define EXIT_TIME (20 * MILLISECOND)

/* The latest snapshot from one agent, still encoded. A process gets a new agent at each exec. */
struct agent_snapshot {
    struct agent_snapshot *next;
    pid_t process;
    int64_t start_time; /* or 0 if the sampler has found the process before its first message */
    struct process_trace trace;
    struct body {
        uint32_t sequence;
        struct buffer bytes;
    } bodies[2];
};

void recording_init(struct recording *recording, struct trace_settings settings)
{
    *recording = (struct recording){.settings = settings};
    require_memory(profile_init(&recording->ended) && profile_init(&recording->sampled));
}

static struct agent_snapshot *add_snapshot(struct recording *recording, pid_t process)
{
    struct agent_snapshot *snapshot = allocate(1, sizeof *snapshot);

    *snapshot = (struct agent_snapshot){recording->latest, .process = process};
    process_trace_init(&snapshot->trace, process, &recording->settings);
    return recording->latest = snapshot;
}

static struct agent_snapshot *find_or_add(struct recording *recording,
                                          const struct message *message)
{
    struct agent_snapshot *snapshot = recording->latest;

    while (snapshot &&
           (snapshot->process != message->sender ||
            (snapshot->start_time && snapshot->start_time != message->header.start_time)))
        snapshot = snapshot->next;
    if (!snapshot)
        snapshot = add_snapshot(recording, message->sender);
    if (!snapshot->start_time) {
        snapshot->start_time = message->header.start_time;
        recording->forked_count += message->header.forked;
    }
    return snapshot;
}

struct process_trace *recording_find_trace(struct recording *recording, pid_t process, bool adds)
{
    struct agent_snapshot *snapshot = recording->latest;

    while (snapshot && snapshot->process != process)
        snapshot = snapshot->next;
    if (!snapshot && adds)
        snapshot = add_snapshot(recording, process);
    return snapshot ? &snapshot->trace : NULL;
}

static void free_snapshot(struct agent_snapshot *snapshot)
{
    for (size_t i = 0; i < COUNT_OF(snapshot->bodies); i++)
        buffer_free(&snapshot->bodies[i].bytes);
    process_trace_free(&snapshot->trace);
    free(snapshot);
}

/* A process that has sent nothing for a while has no agent, or no waits, and needs no samples. */
void recording_add_tick(struct recording *recording, const struct tick *tick)
{
    for (struct agent_snapshot **link = &recording->latest, *snapshot; (snapshot = *link);) {
        const struct tick *first = (const void *)snapshot->trace.ticks.bytes;

        if (!snapshot->start_time && first && tick->time - first->time > CONTENTION_LIFETIME) {
            *link = snapshot->next;
            free_snapshot(snapshot);
            continue;
        }
        process_trace_add_tick(&snapshot->trace, tick);
        link = &snapshot->next;
    }
    recording->changed |= recording->sampled.unseen_waits.count > 0;
}

bool recording_is_contended(const struct recording *recording, int64_t now)
{
    int64_t last = recording->settings.from;

    for (const struct agent_snapshot *one = recording->latest; one; one = one->next)
        last = later(last, one->trace.last_contention);
    return now - last < CONTENTION_LIFETIME;
}

void recording_take(struct recording *recording, const struct message *message)
{
    const struct message_header *header = &message->header;
    const unsigned char *bytes = message->parts;

    if (header->type != MESSAGE_SNAPSHOT && header->type != MESSAGE_TRACE)
        return;

    struct agent_snapshot *snapshot = find_or_add(recording, message);
    recording->changed = true;
    if (header->type == MESSAGE_TRACE) {
        process_trace_take(&snapshot->trace, message, &recording->sampled);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(snapshot->bodies); bytes += header->sizes[i++]) {
        struct body *body = &snapshot->bodies[i];

        if (header->sizes[i] == 0 || header->sequence < body->sequence)
            continue;
        body->sequence = header->sequence;
        body->bytes.size = 0;
        buffer_append(&body->bytes, bytes, (size_t)header->sizes[i]);
        require_memory(!body->bytes.failed);
    }
}

static bool has_gains(const struct profile *profile)
{
    for (uint32_t row = 0; row < profile->hold_sites.count; row++) {
        if (hold_site_has_gain(profile_hold_site(profile, row)))
            return true;
    }
    return false;
}

/* Returns whether the snapshot had any waits. It is of a process that has ended if `into` is. */
static bool merge_snapshot(struct recording *recording, struct profile *into,
                           struct agent_snapshot *snapshot, bool pooled)
{
    bool waited = false;

    for (size_t i = 0; i < COUNT_OF(snapshot->bodies); i++) {
        const struct buffer *bytes = &snapshot->bodies[i].bytes;
        struct profile profile;

        if (bytes->size == 0)
            continue;
        require_memory(profile_init(&profile));
        /* A program can corrupt its agent's memory. Drop only that body, and keep the others. */
        if (profile_decode(&profile, bytes->bytes, bytes->size)) {
            into->dropped++;
        } else {
            if (i == 0)
                process_trace_export(&snapshot->trace, &profile, &recording->sampled,
                                     into == &recording->ended);
            require_memory(profile_merge(into, &profile, pooled));
        }
        if (has_gains(&profile)) {
            recording->estimated_count++;
            recording->estimated_until = snapshot->trace.last_event;
        }
        waited |= profile.locks.count > 0;
        profile_free(&profile);
    }
    return waited;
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
        waited |= merge_snapshot(recording, &recording->ended, snapshot, pooled);
        *link = snapshot->next;
        free_snapshot(snapshot);
    }
    recording->ended_count += waited;
}

/* If other processes went on, they may have kept the run from ending any sooner. */
static void doubt_gains(const struct recording *recording, struct profile *whole)
{
    const int64_t end = recording->program_ended;
    const int64_t margin = (end - recording->settings.from) / 100 * LAST_PROCESS_MARGIN + EXIT_TIME;

    if (recording->estimated_count <= 1 && end && llabs(end - recording->estimated_until) <= margin)
        return;
    for (uint32_t row = 0; row < whole->hold_sites.count; row++) {
        struct gain *gain = &profile_hold_site(whole, row)->gain;

        if (gain->least)
            *gain = (struct gain){0, gain->most, DOUBT_OTHER_PROCESSES};
    }
}

static void add_unseen_waits(struct profile *whole, const struct profile *sampled)
{
    for (uint32_t i = 0; i < sampled->unseen_waits.count; i++) {
        const struct unseen_wait *wait = profile_unseen_wait(sampled, i);
        const struct unseen_wait_key key = {
            profile_copy_stack(whole, sampled, (uint32_t)wait->key.node)};

        require_memory(key.node != NO_ROW);

        const uint32_t row = row_of(&whole->unseen_waits, &key);
        profile_unseen_wait(whole, row)->time += wait->time;
    }
}

void recording_merge(struct recording *recording, struct profile *whole)
{
    require_memory(profile_init(whole) && profile_merge(whole, &recording->ended, false));
    for (struct agent_snapshot *one = recording->latest; one; one = one->next)
        (void)merge_snapshot(recording, whole, one, false);
    add_unseen_waits(whole, &recording->sampled);
    doubt_gains(recording, whole);
    whole->flags =
        recording->sampled.flags | (recording->settings.has_timeline ? PROFILE_HAS_TIMELINE : 0);
    whole->processors = recording->settings.processors;
}

void recording_free(struct recording *recording)
{
    for (struct agent_snapshot *snapshot = recording->latest, *next; snapshot; snapshot = next) {
        next = snapshot->next;
        free_snapshot(snapshot);
    }
    profile_free(&recording->ended);
    profile_free(&recording->sampled);
}

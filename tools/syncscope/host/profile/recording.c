/* Keeps each agent's latest snapshot and its trace, and merges them into one profile. */
#include "host/profile/recording.h"

#include <stdlib.h>

#include "analysis/holder_groups.h"
#include "analysis/trace/gains.h"
#include "model/alloc.h"
#include "model/format.h"
#include "support/system.h"

enum {
    /*
     * Processes that end after this many are pooled in the profile, so that the file of a program
     * that keeps starting others does not keep growing.
     */
    MAX_SEPARATE_PROCESSES = 64,
    /* Other processes may have this many percent of the run's end, and of its contention. */
    OTHERS_MARGIN = 5,
    MAX_WINDOWS_SIZE = 128 << 20, /* of all processes together, in bytes */
};

#define SILENCE_LIMIT SECOND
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

static void limit_windows(struct recording *recording)
{
    for (;;) {
        struct process_trace *largest = NULL;
        size_t total = 0;

        for (struct agent_snapshot *one = recording->latest; one; one = one->next) {
            const size_t size = process_trace_window_size(&one->trace);

            if (!largest || size > process_trace_window_size(largest))
                largest = &one->trace;
            total += size;
        }
        if (total <= MAX_WINDOWS_SIZE)
            return;
        process_trace_empty_window(largest);
    }
}

/* A process that has sent nothing for a while has no agent, or no waits, and needs no samples. */
void recording_add_tick(struct recording *recording, const struct tick *tick)
{
    for (struct agent_snapshot **link = &recording->latest, *snapshot; (snapshot = *link);) {
        const struct tick *first = (const void *)snapshot->trace.ticks.bytes;

        if (!snapshot->start_time && first && tick->time - first->time > SILENCE_LIMIT) {
            *link = snapshot->next;
            free_snapshot(snapshot);
            continue;
        }
        process_trace_add_tick(&snapshot->trace, tick);
        link = &snapshot->next;
    }
    limit_windows(recording);
    recording->changed |= recording->sampled.unseen_waits.count > 0;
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

static uint64_t contention_of(const struct profile *profile)
{
    uint64_t time = 0;

    for (uint32_t row = 0; row < profile->locks.count; row++)
        time +=
            lock_is_idle(profile_lock(profile, row)) ? 0 : profile_lock(profile, row)->waits.total;
    return time;
}

/* Only the chief process's trace is kept for the estimates. */
static void merge_ended(struct recording *recording, struct agent_snapshot *snapshot,
                        const struct profile *profile, bool pooled)
{
    const uint64_t contention = contention_of(profile);
    struct row_map map = {allocate_array(profile->nodes.count, sizeof *map.nodes),
                          allocate_array(profile->locks.count, sizeof *map.locks)};

    require_memory(profile_merge_mapped(&recording->ended, profile, pooled, &map));
    recording->ended_contention += contention;
    if (contention > recording->chief_contention) {
        if (recording->chief)
            free_snapshot(recording->chief);
        recording->chief = snapshot;
        recording->chief_contention = contention;
        process_trace_renumber(&snapshot->trace, profile, map);
    }
    free(map.nodes);
    free(map.locks);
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
        const bool is_damaged = profile_decode(&profile, bytes->bytes, bytes->size) != NULL;
        const bool has_ended = into == &recording->ended;
        into->dropped += is_damaged;
        if (!is_damaged && i == 0)
            process_trace_export(&snapshot->trace, &profile, &recording->sampled, has_ended);
        if (!is_damaged && i == 0 && has_ended)
            merge_ended(recording, snapshot, &profile, pooled);
        else if (!is_damaged)
            require_memory(profile_merge(into, &profile, pooled));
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
        if (snapshot != recording->chief)
            free_snapshot(snapshot);
    }
    recording->ended_count += waited;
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
    whole->flags =
        recording->sampled.flags | (recording->settings.has_timeline ? PROFILE_HAS_TIMELINE : 0);
    whole->processors = recording->settings.processors;
}

/* If other processes did much of the run's work, they may keep it from ending any sooner. */
static bool is_chief_the_run(const struct recording *recording)
{
    const struct process_trace *chief = &recording->chief->trace;
    const int64_t end = recording->program_ended;
    const int64_t margin = (end - recording->settings.from) / 100 * OTHERS_MARGIN + EXIT_TIME;

    return llabs(end - chief->last_event) <= margin &&
           recording->ended_contention - recording->chief_contention <=
               recording->ended_contention / 100 * OTHERS_MARGIN;
}

/* No one trace can be simulated, so the gains are bounded by the holds of all the processes. */
static void bound_gains(struct profile *whole)
{
    uint32_t *groups = group_holders(whole);

    estimate_gains(whole, groups, NULL, (int64_t)whole->duration);
    free(groups);
    for (uint32_t row = 0; row < whole->hold_sites.count; row++) {
        struct hold_site *site = profile_hold_site(whole, row);

        if (hold_site_has_gain(site))
            site->gain.doubt = DOUBT_OTHER_PROCESSES;
    }
}

/* The ended processes were merged first, so their rows have the same numbers in `whole`. */
void recording_estimate(struct recording *recording, struct profile *whole)
{
    if (!recording->chief || !recording->chief->trace.last_event)
        return;
    if (is_chief_the_run(recording))
        process_trace_estimate(&recording->chief->trace, whole);
    else
        bound_gains(whole);
}

void recording_free(struct recording *recording)
{
    for (struct agent_snapshot *snapshot = recording->latest, *next; snapshot; snapshot = next) {
        next = snapshot->next;
        free_snapshot(snapshot);
    }
    if (recording->chief)
        free_snapshot(recording->chief);
    profile_free(&recording->ended);
    profile_free(&recording->sampled);
}

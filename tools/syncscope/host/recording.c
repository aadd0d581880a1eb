#include "host/recording.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "model/format.h"
#include "model/status.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

/* So that the file of a program that keeps starting others does not keep growing. */
enum {
    MAX_SEPARATE_PROCESSES = 64,
    MAX_MISSED_PROGRAMS = 32,
};

/* The latest snapshot of one program, as it was sent. */
struct part {
    struct part *next;
    int64_t born;
    struct body {
        uint32_t sequence;
        struct buffer bytes;
    } bodies[2];
};

struct member {
    struct member *next;
    pid_t id;
    bool ended;
    bool has_reported, sent_exit; /* a child that never waits does neither */
    bool has_spoken;
    bool is_cut_off; /* so that program could not report, even if it loaded the agent */
    char *awaited;   /* the program that it has begun to run, until that loads the agent */
    struct part *parts;
};

static struct member *member_of(struct recording *recording, pid_t id)
{
    struct member *member = recording->members;

    while (member && member->id != id)
        member = member->next;
    if (!member) {
        member = allocate(1, sizeof *member);
        *member = (struct member){recording->members, .id = id};
        recording->members = member;
    }
    return member;
}

static void take_snapshot(struct recording *recording, const struct message *message)
{
    const struct message_header *header = &message->header;
    struct member *member = member_of(recording, message->sender);
    struct part *part = member->parts;
    const unsigned char *bytes = message->parts;

    while (part && part->born != header->born)
        part = part->next;
    if (!part) {
        part = allocate(1, sizeof *part);
        *part = (struct part){member->parts, .born = header->born};
        member->parts = part;
        member->has_reported = true;
        recording->settled.process_count += header->forked;
    }
    for (size_t i = 0; i < COUNT_OF(part->bodies); bytes += header->sizes[i++]) {
        struct body *body = &part->bodies[i];

        if (header->sizes[i] == 0 || header->sequence < body->sequence)
            continue;
        body->sequence = header->sequence;
        body->bytes.size = 0;
        buffer_append(&body->bytes, bytes, (size_t)header->sizes[i]);
        require_memory(!body->bytes.failed);
    }
    recording->changed = true;
}

static void await_program(struct member *member, const char *name)
{
    free(member->awaited);
    member->awaited = name ? strdup(name) : NULL;
    require_memory(member->awaited || !name);
}

/* The process has been started on that program, which is listed as missed unless it reports. */
static void expect(struct recording *recording, pid_t process, const char *name)
{
    struct member *member = member_of(recording, process);

    if (!member->has_spoken)
        await_program(member, name);
}

void recording_init(struct recording *recording, pid_t program, const char *name)
{
    *recording = (struct recording){.program = program};
    require_memory(profile_init(&recording->settled));
    expect(recording, program, name);
}

static void take(void *context, const struct message *message)
{
    struct recording *recording = context;
    const enum message_type type = message->header.type;
    const char *name = (const char *)message->parts;

    if (recording->listen)
        recording->listen(recording->listener, message);
    if (type >= FIRST_CHECKER_MESSAGE)
        return;
    if (type == MESSAGE_SNAPSHOT) {
        take_snapshot(recording, message);
        return;
    }
    if (type == MESSAGE_SPAWNED) {
        expect(recording, message->header.process, name);
        member_of(recording, message->header.process)->is_cut_off = message->header.is_cut_off;
        return;
    }

    /* These differ in a PID namespace. A parent knows its child by the second. */
    struct member *sender = member_of(recording, message->sender);
    struct member *member = member_of(recording, message->header.process);

    sender->has_reported |= type == MESSAGE_LOADED;
    if (type != MESSAGE_EXEC)
        sender->sent_exit = type == MESSAGE_EXIT;
    member->has_spoken = true;
    member->is_cut_off = message->header.is_cut_off;
    await_program(member, type == MESSAGE_EXEC ? name : NULL);
    if (type == MESSAGE_LOADED) {
        recording->settled.process_count++;
        recording->changed = true;
    }
}

void recording_receive(struct recording *recording, struct inbox *inbox)
{
    inbox_drain(inbox, take, recording);
}

/* Returns whether there were any waits. */
static bool merge_member(struct profile *into, const struct member *member, bool pooled)
{
    bool waited = false;

    for (const struct part *part = member->parts; part; part = part->next) {
        for (size_t i = 0; i < COUNT_OF(part->bodies); i++) {
            const struct buffer *bytes = &part->bodies[i].bytes;
            struct profile profile;

            if (bytes->size == 0)
                continue;
            require_memory(profile_init(&profile));
            /* A program can write over the agent's memory. That must not cost us the others. */
            if (profile_decode(&profile, bytes->bytes, bytes->size))
                into->dropped++;
            else
                require_memory(profile_merge(into, &profile, pooled));
            waited |= profile.locks.count > 0;
            profile_free(&profile);
        }
    }
    return waited;
}

static void free_member(struct member *member)
{
    for (struct part *part = member->parts, *next; part; part = next) {
        next = part->next;
        for (size_t i = 0; i < COUNT_OF(part->bodies); i++)
            buffer_free(&part->bodies[i].bytes);
        free(part);
    }
    free(member->awaited);
    free(member);
}

static void add_missed_program(struct profile *profile, const char *path)
{
    if (profile->missed_programs.count < MAX_MISSED_PROGRAMS)
        (void)row_of(&profile->missed_programs,
                     &(struct missed_program_key){string_of(profile, path)});
}

void recording_settle(struct recording *recording, struct inbox *inbox)
{
    /* In this order: all that a process sent before it ended is then in. */
    recording_receive(recording, inbox);
    for (struct member *member = recording->members; member; member = member->next)
        member->ended = member->id > 0 && kill(member->id, 0) != 0 && errno == ESRCH;
    recording_receive(recording, inbox);

    for (struct member **link = &recording->members, *member; (member = *link);) {
        if (!member->ended) {
            link = &member->next;
            continue;
        }
        recording->settled_count += merge_member(
            &recording->settled, member, recording->settled_count >= MAX_SEPARATE_PROCESSES);
        if (member->awaited) {
            add_missed_program(&recording->settled, member->awaited);
            recording->has_cut_off |= member->is_cut_off;
            recording->misses_program |= member->id == recording->program;
            recording->changed = true;
        }
        if (member->has_reported && !member->sent_exit) {
            recording->settled.flags |= PROFILE_CUT_SHORT;
            recording->changed = true;
        }
        *link = member->next;
        free_member(member);
    }
}

void recording_require_agent(const struct recording *recording, const struct launch *launch,
                             const char *program, const char *done)
{
    const bool exited = WIFEXITED(launch->status);

    if (recording->settled.process_count == 0)
        die(EXIT_SYNCSCOPE_FAILED,
            "could not attach: %s ended (%s %d) without loading the agent, so nothing was %s",
            program, exited ? "status" : "signal",
            exited ? WEXITSTATUS(launch->status) : WTERMSIG(launch->status), done);
}

void recording_put_missed(const struct recording *recording, const char *heading)
{
    const struct profile *settled = &recording->settled;

    for (uint32_t i = 0; i < settled->missed_programs.count; i++) {
        (void)fprintf(stderr, "syncscope: %s: ", heading);
        put_escaped(stderr, profile_string(settled, profile_missed_program(settled, i)->key.path),
                    ESCAPE_CONTROLS);
        (void)fputs(" did not load the agent. It is static, setuid or built with TSan, or was "
                    "started without syncscope's environment or out of its reach.\n",
                    stderr);
    }
}

void recording_gather(const struct recording *recording, struct profile *whole)
{
    const struct profile *settled = &recording->settled;

    require_memory(profile_init(whole) && profile_merge(whole, settled, false));
    whole->flags = settled->flags;
    whole->process_count = settled->process_count;
    for (uint32_t i = 0; i < settled->missed_programs.count; i++)
        add_missed_program(whole,
                           profile_string(settled, profile_missed_program(settled, i)->key.path));
    for (const struct member *member = recording->members; member; member = member->next)
        (void)merge_member(whole, member, false);
}

void recording_free(struct recording *recording)
{
    for (struct member *member = recording->members, *next; member; member = next) {
        next = member->next;
        free_member(member);
    }
    profile_free(&recording->settled);
}

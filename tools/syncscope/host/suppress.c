#include "host/suppress.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/status.h"
#include "report/escape.h"
#include "support/system.h"

enum {
    MAX_FILE_SIZE = 1 << 20
};

struct suppression {
    struct suppression *next;
    enum finding_kind kind;
    char glob[]; /* for fnmatch() */
};

/*
 * Strips white space from both ends. That includes no-break spaces, which come from pasted text,
 * and byte order marks, which can start any line of a file that was concatenated from others.
 */
static char *trim(char *text)
{
    static const char *const blanks[] = {" ", "\t", "\f", "\v", "\u00a0", "\ufeff"};

    for (size_t i = 0; i < COUNT_OF(blanks);) {
        const size_t size = strlen(blanks[i]);
        const size_t length = strlen(text);

        if (strncmp(text, blanks[i], size) == 0) {
            text += size;
            i = 0;
        } else if (length >= size && strcmp(text + length - size, blanks[i]) == 0) {
            text[length - size] = '\0';
            i = 0;
        } else {
            i++;
        }
    }
    return text;
}

/* Turns a pattern into a glob: it matches anywhere unless ^ or $ anchors it, and only * is wild. */
static void add(struct suppressions *suppressions, enum finding_kind kind, const char *pattern)
{
    struct suppression *added = region_allocate(&suppressions->memory, 1,
                                                sizeof *added + 2 * strlen(pattern) + sizeof "**");
    char *glob = added->glob;

    if (*pattern == '^')
        pattern++;
    else
        *glob++ = '*';
    for (; *pattern && strcmp(pattern, "$") != 0; pattern++) {
        if (strchr("?[\\", *pattern))
            *glob++ = '\\';
        *glob++ = *pattern;
    }
    if (!*pattern)
        *glob = '*';
    added->kind = kind;
    added->next = suppressions->first;
    suppressions->first = added;
}

/* FINDING_KIND_COUNT if no kind that can be suppressed has that name. */
static enum finding_kind kind_named(const char *name)
{
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        if (finding_kind_is_suppressible(kind) && strcasecmp(name, finding_kind_name(kind)) == 0)
            return kind;
    }
    return FINDING_KIND_COUNT;
}

static void read_line(struct suppressions *suppressions, char *line, const char *path,
                      unsigned number)
{
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark > line && (mark[-1] == ' ' || mark[-1] == '\t')) {
            *mark = '\0';
            break;
        }
    }
    line = trim(line);
    if (!*line || *line == '#')
        return;

    char *colon = strchr(line, ':');
    if (!colon)
        die(EXIT_SYNCSCOPE_FAILED, "%s, line %u: '%.60s' is not KIND:PATTERN", path, number,
            escaped(line, ESCAPE_CONTROLS));
    *colon = '\0';

    const char *name = trim(line);
    const char *pattern = trim(colon + 1);
    const enum finding_kind kind = kind_named(name);
    if (kind == FINDING_KIND_COUNT)
        die(EXIT_SYNCSCOPE_FAILED,
            "%s, line %u: no kind is called '%.60s'; see 'syncscope check --help'", path, number,
            escaped(name, ESCAPE_CONTROLS));
    if (!*pattern)
        die(EXIT_SYNCSCOPE_FAILED, "%s, line %u: there is no pattern; * matches everything", path,
            number);
    add(suppressions, kind, pattern);
}

void suppressions_read(struct suppressions *suppressions, const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = allocate(MAX_FILE_SIZE + 2, 1);
    const size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    unsigned number = 1;

    if (!file || ferror(file))
        die(EXIT_SYNCSCOPE_FAILED, "cannot read %s: %s", path, strerror(errno));
    (void)fclose(file);
    if (size > MAX_FILE_SIZE)
        die(EXIT_SYNCSCOPE_FAILED, "%s is too large for a suppression file: the limit is 1 MiB",
            path);
    if (strlen(text) != size)
        die(EXIT_SYNCSCOPE_FAILED, "%s has a NUL byte; if it is UTF-16, save it as UTF-8", path);
    for (char *line = text, *next; *line; line = next, number++) {
        char *end = line + strcspn(line, "\r\n");

        next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        read_line(suppressions, line, path, number);
    }
    free(text);
}

void suppressions_free(struct suppressions *suppressions)
{
    region_free(&suppressions->memory);
    suppressions->first = NULL;
}

/* A path also matches without its folder, which is how the text report prints it. */
static bool matches_name(const char *glob, const char *name)
{
    return *name && (fnmatch(glob, name, 0) == 0 || fnmatch(glob, base_name(name), 0) == 0);
}

/* As in "queue.c:42". */
static bool matches_line(const char *glob, const struct finding_frame *frame)
{
    char line[NAME_MAX + 16];

    (void)snprintf(line, sizeof line, "%s:%" PRIu32, base_name(frame->file), frame->line);
    return *frame->file && fnmatch(glob, line, 0) == 0;
}

static bool matches_event(const char *glob, const struct thread_event *event)
{
    for (size_t i = 0; i < event->stack.depth; i++) {
        const struct finding_frame *frame = &event->stack.frames[i];

        if (matches_name(glob, frame->function) || matches_name(glob, frame->file) ||
            matches_line(glob, frame) || matches_name(glob, frame->module))
            return true;
    }
    return event->object && matches_name(glob, event->object->name);
}

bool is_suppressed(const struct suppressions *suppressions, const struct finding *finding)
{
    for (const struct suppression *rule = suppressions->first; rule; rule = rule->next) {
        struct event_iterator events = {.finding = finding};

        if (rule->kind != finding->kind)
            continue;
        for (const struct thread_event *event; (event = next_thread_event(&events));) {
            if (event->kind != EVENT_ALLOCATES && matches_event(rule->glob, event))
                return true;
        }
    }
    return false;
}

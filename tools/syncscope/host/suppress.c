#include "host/suppress.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/status.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

enum {
    MAX_FILE_SIZE = 1 << 20
};

struct suppression {
    struct suppression *next;
    enum finding_kind kind;
    char glob[]; /* for fnmatch() */
};

/* With no-break spaces, which come of pasting, and the byte order marks of files that were joined.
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

static void add(struct suppressions *suppressions, enum finding_kind kind, const char *pattern)
{
    struct suppression *added = allocate(1, sizeof *added + 2 * strlen(pattern) + sizeof "**");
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
    enum finding_kind kind = 0;
    while (kind <= NOTE_STALL && strcasecmp(name, finding_kind_name(kind)) != 0)
        kind++;
    if (kind > NOTE_STALL)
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

/* A path may also be given as the text report has it: without its folder, and with a line. */
static bool matches(const char *glob, const json_t *object, const char *key)
{
    const char *text = text_in(object, key);
    char place[NAME_MAX + 16];

    (void)snprintf(place, sizeof place, "%s:%lld", base_name(text), number_in(object, "line"));
    return *text && (fnmatch(glob, text, 0) == 0 || fnmatch(glob, base_name(text), 0) == 0 ||
                     (strcmp(key, "file") == 0 && fnmatch(glob, place, 0) == 0));
}

static bool matches_event(const char *glob, const json_t *event)
{
    const json_t *stack = json_object_get(event, "stack");

    for (size_t at = 0; at < json_array_size(stack); at++) {
        const json_t *frame = json_array_get(stack, at);

        if (matches(glob, frame, "function") || matches(glob, frame, "file") ||
            matches(glob, frame, "module"))
            return true;
    }
    return matches(glob, json_object_get(event, "object"), "name");
}

bool is_suppressed(const struct suppressions *suppressions, const json_t *finding)
{
    for (const struct suppression *one = suppressions->first; one; one = one->next) {
        size_t at[2] = {0};

        if (strcmp(finding_kind_name(one->kind), text_in(finding, "kind")) != 0)
            continue;
        for (const json_t *event; (event = next_event(finding, at));) {
            if (matches_event(one->glob, event))
                return true;
        }
    }
    return false;
}

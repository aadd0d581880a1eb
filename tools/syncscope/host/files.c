/* Tells what an output file holds now, and whether it can be written. */
#include "host/files.h"

#include <errno.h>
#include <jansson.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "host/schedule_file.h"
#include "model/alloc.h"
#include "model/file.h"
#include "model/status.h"
#include "support/system.h"

static bool has_fields(const json_t *document, const char *one, const char *other)
{
    return json_object_get(document, one) && json_object_get(document, other);
}

static enum file_content content_of_json(FILE *file)
{
    json_t *document = json_loadf(file, 0, NULL);
    /* The reports of check, explore and report have had these fields in every release. */
    const bool is_report = has_fields(document, "findings", "not_checked") ||
                           has_fields(document, "findings", "schedules") ||
                           has_fields(document, "contention", "not_recorded");
    const bool is_schedule = json_object_get(document, SCHEDULE_VERSION_KEY);

    json_decref(document);
    return is_schedule ? CONTENT_SCHEDULE : is_report ? CONTENT_JSON_REPORT : CONTENT_OTHER;
}

/*
 * A schedule begins with its key as it was saved, so even a truncated one is recognized. One that
 * another tool has reformatted can still be replayed, and has to be parsed to be recognized.
 */
static enum file_content content_of_text(FILE *file)
{
    char start[64] = "";

    (void)!fread(start, 1, sizeof start - 1, file);
    if (strstr(start, "\"" SCHEDULE_VERSION_KEY "\""))
        return CONTENT_SCHEDULE;

    const size_t mark = starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return fseek(file, (long)mark, SEEK_SET) == 0 ? content_of_json(file) : CONTENT_UNREADABLE;
}

enum file_content file_content_of(const char *path)
{
    struct stat status;

    /* Only a regular file is opened, since reading a pipe would block, or take another's data. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return CONTENT_NONE;
    if (!holds_other_data(path))
        return CONTENT_PROFILE;

    FILE *file = fopen(path, "re");
    if (!file)
        return CONTENT_UNREADABLE;

    const enum file_content content = content_of_text(file);
    (void)fclose(file);
    return content;
}

bool may_replace(const char *path, enum file_content replacement)
{
    const enum file_content content = file_content_of(path);

    return content == CONTENT_NONE || content == replacement;
}

void require_writable(const char *path)
{
    struct stat file;
    char *real = realpath(path, NULL);
    char *copy = real ? real : strdup(path);

    require_memory(copy);
    if (!*path || path[strlen(path) - 1] == '/' ||
        (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        die(EXIT_SYNCSCOPE_FAILED, "cannot write '%s': not a regular file", path);
    if ((stat(path, &file) != 0 && errno != ENOENT) || access(dirname(copy), W_OK | X_OK) != 0)
        die(EXIT_SYNCSCOPE_FAILED, "cannot write %s: %s", path, strerror(errno));
    free(copy);
}

bool are_one_file(const char *path, const char *other)
{
    struct stat one;
    struct stat two;

    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

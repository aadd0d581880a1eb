#include "host/json_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "model/file.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

static const char *find_path(int argc, char **argv, const char *letters,
                             const struct option *options)
{
    const char *path = NULL;

    for (int option, index = -1; (option = getopt_long(argc, argv, letters, options, &index)) != -1;
         index = -1) {
        if (option == 'h') {
            path = NULL;
            break;
        }
        if (index >= 0 && option != ':' && strcmp(options[index].name, "json") == 0)
            path = require_file_name("--json", optarg);
    }
    optind = 0;
    return path;
}

static bool has_fields(const json_t *document, const char *one, const char *other)
{
    return json_object_get(document, one) && json_object_get(document, other);
}

/* The documents of check, explore and report have had these fields in every release. */
static bool is_syncscopes(const char *path)
{
    json_t *old = json_load_file(path, 0, NULL);
    const bool is_ours = has_fields(old, "findings", "not_checked") ||
                         has_fields(old, "findings", "schedules") ||
                         has_fields(old, "contention", "not_recorded");

    json_decref(old);
    return is_ours;
}

struct json_file json_file_of_options(int argc, char **argv, const char *letters,
                                      const struct option *options)
{
    const char *path = find_path(argc, argv, letters, options);
    struct stat status = {.st_mode = S_IFREG};

    if (!path)
        return (struct json_file){0};
    (void)stat(path, &status);
    /* Behind /dev/stdout may be a file that the program writes too. */
    if (!S_ISREG(status.st_mode) || starts_with(path, "/dev/std") ||
        starts_with(path, "/dev/fd/") || starts_with(path, "/proc/"))
        return (struct json_file){.path = path};
    require_writable(path);
    if (status.st_size > 0 && !is_syncscopes(path))
        die(EXIT_SYNCSCOPE_FAILED,
            "--json: will not write over %s: it is not a report of syncscope's", path);
    return (struct json_file){path, .is_regular = true};
}

void json_file_open(struct json_file *file)
{
    if (!file->path || file->is_regular)
        return;
    file->stream = open_output("--json", file->path);
    (void)fcntl(fileno(file->stream), F_SETFL, O_APPEND);
}

static bool write_document(FILE *stream, const void *document)
{
    const bool written = json_dumpf(document, stream, JSON_INDENT(1) | JSON_ENSURE_ASCII) == 0 &&
                         fputc('\n', stream) != EOF;

    return fclose(stream) == 0 && written;
}

bool json_file_write(struct json_file *file, json_t *document)
{
    const sighandler_t on_large_file = signal(SIGXFSZ, SIG_IGN);
    const bool written = file->is_regular ? replace_file(file->path, write_document, document)
                                          : write_document(file->stream, document);
    const int error = errno;

    (void)signal(SIGXFSZ, on_large_file);
    json_decref(document);
    if (!file->is_regular)
        *file = (struct json_file){0};
    errno = error;
    return written;
}

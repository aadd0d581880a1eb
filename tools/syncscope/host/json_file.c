/* Writes the documents of --json to a file, a pipe or a terminal. */
#include "host/json_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/replace_file.h"
#include "base/text.h"
#include "host/files.h"
#include "model/status.h"
#include "support/options.h"
#include "support/system.h"

struct json_file json_file_at(const char *path)
{
    struct stat status = {.st_mode = S_IFREG};

    if (!path)
        return (struct json_file){0};
    (void)stat(path, &status);
    /* /dev/stdout may lead to a regular file that the program writes too, so append to it. */
    if (!S_ISREG(status.st_mode) || starts_with(path, "/dev/std") ||
        starts_with(path, "/dev/fd/") || starts_with(path, "/proc/"))
        return (struct json_file){.path = path};
    require_writable(path);
    if (!may_replace(path, CONTENT_JSON_REPORT))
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

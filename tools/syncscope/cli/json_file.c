#include "cli/json_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "report/words.h"

struct json_file json_file_open(const char *path)
{
    struct stat status;

    require_json_or_nothing("--json", path);

    struct json_file file = {open_output("--json", path), false};
    /* Behind /dev/stdout may be a file that the program writes too. */
    file.is_regular = fstat(fileno(file.stream), &status) == 0 && S_ISREG(status.st_mode) &&
                      !starts_with(path, "/dev/");
    if (!file.is_regular)
        (void)fcntl(fileno(file.stream), F_SETFL, O_APPEND);
    return file;
}

bool json_file_write(struct json_file *file, json_t *document)
{
    FILE *stream = file->stream;

    if (file->is_regular)
        rewind(stream);

    const bool written = json_dumpf(document, stream, JSON_INDENT(1) | JSON_ENSURE_ASCII) == 0 &&
                         fputc('\n', stream) != EOF && fflush(stream) == 0 &&
                         (!file->is_regular || ftruncate(fileno(stream), ftello(stream)) == 0);
    const int error = errno;
    json_decref(document);
    if (!file->is_regular) {
        (void)fclose(stream);
        file->stream = NULL;
    }
    errno = error;
    return written;
}

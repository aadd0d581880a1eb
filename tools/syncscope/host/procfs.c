/* Small helpers for reading /proc in the command. */
#include "host/procfs.h"

#include <stdlib.h>

#include "base/proc.h"

const char *procfs_status(pid_t process, pid_t thread)
{
    static char text[1 << 14];

    (void)proc_read_task_file(process, thread, "status", text, sizeof text);
    return text;
}

pid_t procfs_next_id(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

        if (id > 0)
            return id;
    }
    if (folder)
        closedir(folder);
    return 0;
}

/* Usage: drive-libuv IN-FLIGHT JOBS
 * Has libuv's thread pool stat a folder JOBS times, as a server's file calls do, with IN-FLIGHT
 * requests outstanding. The pool keeps its default size. Prints the number of jobs that ended. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "support/options.h"
#include "support/system.h"

enum {
    MAX_IN_FLIGHT = 1024
};

static uint64_t jobs, started, finished;

static void finish_job(uv_fs_t *request);

static void start_job(uv_fs_t *request)
{
    if (started == jobs)
        return;
    started++;
    const int error = uv_fs_stat(uv_default_loop(), request, ".", finish_job);

    if (error)
        die(EXIT_FAILURE, "uv_fs_stat: %s", uv_strerror(error));
}

static void finish_job(uv_fs_t *request)
{
    if (request->result < 0)
        die(EXIT_FAILURE, "stat: %s", uv_strerror((int)request->result));
    finished++;
    uv_fs_req_cleanup(request);
    start_job(request);
}

int main(int argc, char **argv)
{
    static uv_fs_t requests[MAX_IN_FLIGHT];

    if (argc != 3)
        die(EXIT_USAGE, "usage: drive-libuv IN-FLIGHT JOBS");
    const uint64_t in_flight = parse_integer("IN-FLIGHT", argv[1], 1, MAX_IN_FLIGHT);

    jobs = parse_integer("JOBS", argv[2], 1, INT64_MAX);
    for (uint64_t i = 0; i < in_flight; i++)
        start_job(&requests[i]);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    printf("%" PRIu64 " jobs\n", finished);
    return finish_standard_output(EXIT_SUCCESS);
}

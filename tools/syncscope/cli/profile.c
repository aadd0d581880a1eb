#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "host/launch.h"
#include "host/recording.h"
#include "host/symbols.h"
#include "model/file.h"
#include "report/report.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope profile [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM, and records each wait on a pthread, C11, futex or libsync object in it and\n"
    "its children. Then prints the ten stacks that made other threads wait longest.\n"
    "The file can be reported on while the program runs.\n"
    "\n"
    "  -o, --output FILE    (default " DEFAULT_FILE "; the last one is kept as " DEFAULT_FILE
    ".old)\n"
    "  --keep-recursion     keep every frame of a function that calls itself\n"
    "  --memory-limit MIB   for the agent, in each process (default 1024)\n"
    "  -q, --quiet          print only errors, and programs that were not recorded\n"
    "  -h, --help\n"
    "\n"
    "Exit status: the program's own; 125 if syncscope failed or could not attach;\n"
    "126 if PROGRAM cannot be run; 127 if it is not found.\n"
    "\n"
    "Examples:\n"
    "  syncscope profile -- pigz -p 8 -k big.tar\n"
    "  syncscope profile -o cache.prof -- memcached -l 127.0.0.1 -t 8\n";

enum {
    OPTION_KEEP_RECURSION = FIRST_LONG_OPTION,
    OPTION_MEMORY_LIMIT,
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"keep-recursion", no_argument, NULL, OPTION_KEEP_RECURSION},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

enum {
    WRITE_GAP_MS = 100, /* between writes of the file. It adds to the agent's period. */
    SUMMARY_FRAMES = 3,
};

struct session {
    char **command;
    const char *path;
    bool keeps_old, quiet;
    uint64_t settings[SETTING_COUNT];
    int64_t started, started_monotonic;
    struct launch launch;
    struct inbox inbox;
    struct recording recording;
    bool write_failed; /* the last one did, and we have said why */
};

static uint32_t string_of_words(struct profile *profile, const char *const *words)
{
    char *text = quoted_words(words);
    const uint32_t string = string_of(profile, text);
    free(text);
    return string;
}

static void gather(const struct session *session, struct profile *profile)
{
    recording_gather(&session->recording, profile);
    profile->flags |= (session->launch.any_left ? PROFILE_RUNNING : 0) |
                      (session->settings[SETTING_KEEP_RECURSION] ? PROFILE_KEEPS_RECURSION : 0);
    profile->command = string_of_words(profile, (const char *const *)session->command);
    profile->started = (uint64_t)session->started;
    profile->duration = (uint64_t)(now_ns() - session->started_monotonic);
}

static void save(struct session *session, const struct profile *profile)
{
    struct file_error error;

    if (session->keeps_old)
        (void)rename(DEFAULT_FILE, DEFAULT_FILE ".old");
    session->keeps_old = false;

    const bool written = profile_write(profile, session->path, &error);
    if (!written && !session->write_failed) {
        (void)fputs("syncscope: cannot write ", stderr);
        put_escaped(stderr, session->path, ESCAPE_CONTROLS);
        (void)fprintf(stderr, ": %s\n", error.text);
    }
    session->write_failed = !written;
}

static void record_while(struct session *session, bool (*goes_on)(const struct launch *launch))
{
    for (int64_t next_write = now_ns() + WRITE_GAP_MS * MILLISECOND; goes_on(&session->launch);) {
        if (now_ns() >= next_write) {
            recording_settle(&session->recording, &session->inbox);
            if (session->recording.changed) {
                struct profile profile;

                gather(session, &profile);
                save(session, &profile);
                profile_free(&profile);
            }
            session->recording.changed = false;
            next_write = now_ns() + WRITE_GAP_MS * MILLISECOND;
        }
        inbox_wait(&session->inbox, session->launch.child_events,
                   session->recording.changed ? WRITE_GAP_MS / 4 : 10 * WRITE_GAP_MS);
        recording_receive(&session->recording, &session->inbox);
        launch_reap(&session->launch);
    }
    recording_settle(&session->recording, &session->inbox);
}

static void put_next_steps(const struct session *session, struct profile *profile)
{
    const char *path = session->path;
    const uint32_t quoted = string_of_words(profile, (const char *const[]){path, NULL});
    char *name = escaped(profile_string(profile, quoted), ESCAPE_CONTROLS);

    if (session->launch.any_left)
        (void)fputs("\nThe program has left processes running. They are recorded until they end.",
                    stderr);
    (void)fprintf(stderr,
                  "\nWrote %s. Next:\n  syncscope report %s%s --by lock\n"
                  "  syncscope report %s%s --format html -o syncscope.html\n",
                  name, *path == '-' ? "./" : "", name, *path == '-' ? "./" : "", name);
    free(name);
}

/* The file gets its names now, while the program's files are still the ones that ran. */
static void conclude(struct session *session, bool aloud)
{
    struct profile profile;
    struct report report;

    gather(session, &profile);
    save(session, &profile); /* names can take seconds, which the user may not wait for */

    struct module_finding *findings =
        symbolize(&profile, (struct symbol_options){.skip_libc = true, .is_urgent = true});
    save(session, &profile);
    if (aloud) {
        report_build(&report, (struct named_profile[ERA_COUNT]){{&profile, findings}},
                     (struct report_options){BY_HOLDER, .top = 10, .depth = SUMMARY_FRAMES});
        (void)fputc('\n', stderr);
        write_text(&report, stderr);
        if (!session->write_failed)
            put_next_steps(session, &profile);
        report_free(&report);
    }
    free(findings);
    profile_free(&profile);
}

static void run(struct session *session)
{
    static char buffer[BUFSIZ];

    launch_prepare(session->command[0]);
    require_writable(session->path);
    if (!session->keeps_old && holds_other_data(session->path))
        die(EXIT_SYNCSCOPE_FAILED, "will not write over %s: it is not a profile", session->path);
    inbox_open(&session->inbox, session->settings);
    session->started = clock_ns(CLOCK_REALTIME);
    session->started_monotonic = now_ns();
    launch_program(&session->launch, "syncscope-agent.so", session->command, session->settings);
    (void)setvbuf(stderr, buffer, _IOLBF, sizeof buffer);
    recording_init(&session->recording, session->launch.program, session->command[0]);

    record_while(session, launch_program_runs);
    recording_require_agent(&session->recording, &session->launch, session->command[0], "recorded");
    conclude(session, !session->quiet);
    if (session->quiet)
        recording_put_missed(&session->recording, "NOT RECORDED");
    launch_finish(&session->launch, session->write_failed ? W_EXITCODE(EXIT_SYNCSCOPE_FAILED, 0)
                                                          : session->launch.status);
    if (session->launch.any_left) {
        (void)setsid();
        record_while(session, launch_any_runs);
        conclude(session, false);
    }
    recording_free(&session->recording);
}

int profile_command(int argc, char **argv)
{
    static struct session session = {.path = DEFAULT_FILE,
                                     .keeps_old = true,
                                     .settings[SETTING_MEMORY_LIMIT] = DEFAULT_MEMORY_LIMIT};

    for (int option; (option = next_option(argc, argv, "+:ho:q", long_options)) != -1;) {
        switch (option) {
        case 'o':
            session.path = require_file_name("-o", optarg);
            session.keeps_old = false;
            break;
        case OPTION_KEEP_RECURSION:
            session.settings[SETTING_KEEP_RECURSION] = true;
            break;
        case OPTION_MEMORY_LIMIT:
            session.settings[SETTING_MEMORY_LIMIT] = parse_memory_limit(optarg);
            break;
        case 'q':
            session.quiet = true;
            break;
        default:
            return print_help(usage);
        }
    }
    session.command = program_after_options(argc, argv);
    run(&session);
    return EXIT_SUCCESS;
}

/* The messages and the JSON document of `syncscope explore`. */
#include "report/explore_output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "report/escape.h"
#include "report/finding_json.h"
#include "report/finding_text.h"
#include "report/json.h"
#include "report/schedule_text.h"
#include "report/units.h"

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
#define ERASE_TO_END_OF_LINE "\033[K"

void print_search_progress(uint64_t done, uint64_t total, int64_t elapsed, bool on_terminal,
                           FILE *out)
{
    (void)fprintf(out, "%ssyncscope: %s%s%s schedules, %s a second%s", on_terminal ? "\r" : "",
                  format_count(done).text, total ? " of " : "",
                  total ? format_count(total).text : "",
                  format_count(done * NANOSECONDS_PER_SECOND / (uint64_t)elapsed).text,
                  on_terminal ? ERASE_TO_END_OF_LINE : "\n");
}

void erase_search_progress(FILE *out)
{
    (void)fputs("\r" ERASE_TO_END_OF_LINE, out);
}

void print_search_interrupted(uint64_t done, FILE *out)
{
    (void)fprintf(out,
                  "\nsyncscope: interrupted after %s. This is not a finding, and not a pass.\n",
                  format_amount(done, "schedule", "schedules").text);
}

static void print_suppressed(uint32_t count, FILE *out)
{
    if (count)
        (void)fprintf(out, "syncscope: %s suppressed.\n",
                      format_amount(count, "data race is", "data races are").text);
}

static void print_not_modelled(bool is_instrumented, FILE *out)
{
    (void)fprintf(out,
                  "  Not modelled: %s;\n  other processes; signals from outside the program.\n",
                  is_instrumented ? "load buffering; seq_cst operations out of their order of "
                                    "execution;\n  accesses in code that is not instrumented"
                                  : "switches outside library calls, data races and weak memory "
                                    "(see\n  -lsyncscope-explore in --help)");
}

void print_search_passed(uint64_t runs, uint64_t seed, int64_t duration, bool is_instrumented,
                         uint32_t suppressed, FILE *out)
{
    print_suppressed(suppressed, out);
    (void)fprintf(out,
                  "syncscope: no failure in %s (seed %llu, %s). That is a sample, and no proof.\n",
                  format_amount(runs, "schedule", "schedules").text, (unsigned long long)seed,
                  format_time((uint64_t)duration).text);
    print_not_modelled(is_instrumented, out);
}

void print_proof(uint64_t runs, int64_t duration, const struct proof *proof, bool is_instrumented,
                 const struct conditions *conditions, FILE *out)
{
    print_suppressed(conditions->suppressed_count, out);
    (void)fprintf(
        out,
        "syncscope: the search is exhaustive: no failure in %s (%s). That is a proof for\n"
        "  every order of %s;\n"
        "  every waiter that a wake may take; %s, expiring at any step;\n"
        "  and one spurious %s in a run. A loop that only waits counts as blocked%s.\n",
        format_amount(runs, "schedule", "schedules").text, format_time((uint64_t)duration).text,
        is_instrumented
            ? "the threads' accesses and calls; each of the last 16 stores that a load may read"
            : "the threads' library calls",
        conditions->long_timeouts_wait ? "every timeout of under a second" : "every timeout",
        is_instrumented ? "wake or compare-and-swap failure" : "wake",
        conditions->long_timeouts_wait
            ? ",\n  and a longer timeout expires only when every thread is"
            : "");
    if (!is_instrumented)
        (void)fprintf(
            out,
            "  It assumes that the threads share memory only through those calls. That "
            "cannot be checked\n  without instrumentation, but %s did not fail either.\n",
            format_amount(proof->sampled_runs, "random schedule", "random schedules").text);
    else if (!conditions->finds_races)
        (void)fputs("  Data races were not looked for.\n", out);
    print_not_modelled(is_instrumented, out);
}

void print_proof_unfinished(uint64_t runs, const struct proof *proof, FILE *out)
{
    static const char *const reasons[LOG_STATE_COUNT] = {
        [LOG_IS_OPEN] = "a run ended without calling exit, or called exec",
        [LOG_IS_CLOSED] = "it reached the limit of --runs or --time with schedules still to run",
        [LOG_HAS_DIVERGED] = "two runs of one schedule differed. The program depends on something "
                             "else too, such as a file",
        [LOG_HAS_TOO_MANY_STEPS] = "a run took over 50,000 steps. The test is too large, or a loop "
                                   "that waits\n  also counts, reads a clock or writes to memory",
        [LOG_HAS_TOO_MANY_THREADS] = "a run started more than 64 threads",
        [LOG_HAS_TIMED_SWITCH] = "a thread ran for a quarter of a second without a step",
        [LOG_HAS_OTHER_PROCESS] = "the program started another process",
    };

    (void)fprintf(out,
                  "syncscope: the exhaustive search did not finish: %s.\nsyncscope: no failure in "
                  "%s. That is no proof.\n",
                  reasons[proof->obstacle],
                  format_amount(runs + proof->sampled_runs, "schedule", "schedules").text);
}

void print_single_threaded(bool has_forked, FILE *out)
{
    if (has_forked)
        (void)fputs("syncscope: cannot explore the program: it starts no thread, and the processes "
                    "that it starts are not controlled. Give the test itself as PROGRAM.\n",
                    out);
    else
        (void)fputs("syncscope: the program starts no thread, so there is nothing to explore.\n",
                    out);
}

static const char *name_of_call(long number)
{
    static const struct {
        long number;
        const char *name;
    } calls[] = {
        {SYS_read, "read"},
        {SYS_readv, "read"},
        {SYS_write, "write"},
        {SYS_writev, "write"},
        {SYS_recvfrom, "recv"},
        {SYS_recvmsg, "recv"},
        {SYS_sendto, "send"},
        {SYS_sendmsg, "send"},
        {SYS_accept4, "accept"},
        {SYS_connect, "connect"},
        {SYS_ppoll, "poll"},
        {SYS_pselect6, "select"},
        {SYS_epoll_pwait, "epoll_wait"},
        {SYS_wait4, "wait"},
        {SYS_openat, "open"},
        {SYS_rt_sigtimedwait, "sigwait"},
        {SYS_rt_sigsuspend, "sigsuspend"},
        {SYS_futex, "a futex call that libc or inline assembly makes"},
#ifdef __x86_64__
        {SYS_accept, "accept"},
        {SYS_poll, "poll"},
        {SYS_epoll_wait, "epoll_wait"},
        {SYS_pause, "pause"},
#endif
    };

    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (calls[i].number == number)
            return calls[i].name;
    }
    return "a system call";
}

void print_run_stopped(enum ending ending, long system_call, const struct finding *blocked,
                       FILE *out)
{
    static const char *const reasons[ENDING_COUNT] = {
        [ENDS_ENDLESS] = "it had not ended after ten million steps, and was still doing work",
        [STOPS_FOR_SHARED_WAIT] = "its threads wait for another process",
        [STOPS_FOR_SIGNAL] = "its threads wait for a signal handler",
        [STOPS_FOR_FOREIGN_THREAD] =
            "it has a thread that was started before main, or by libc itself",
        [STOPS_FOR_FUTEX_OPERATION] = "it uses a priority-inheriting futex or FUTEX_WAKE_OP",
        [STOPS_FOR_THREAD_COUNT] = "it starts more than 4,096 threads",
        [STOPS_FOR_LAYOUT] = "the pthread objects here are not laid out as the agent expects",
        [STOPS_FOR_MEMORY] = "the agent could not map the memory that it needs",
        [STOPS_FOR_NO_INSTRUMENTATION] =
            "it ran no instrumented code; compile it with -fsanitize=thread and without -flto",
        [STOPS_FOR_TIME] = "a thread ran for 30 seconds without a step",
    };

    if (ending == STOPS_FOR_SYSTEM_CALL)
        (void)fprintf(out,
                      "syncscope: cannot explore the program: a thread blocks in %s, which "
                      "syncscope does not control. No other thread runs meanwhile.\n",
                      name_of_call(system_call));
    else
        (void)fprintf(out, "syncscope: cannot explore the program: %s.\n", reasons[ending]);
    print_last_stack(blocked, out);
    (void)fputs("syncscope: this is not a finding, and not a pass.\n", out);
}

void print_search_failed(uint64_t run, const uint64_t *seed, uint32_t before, uint32_t after,
                         FILE *out)
{
    (void)fprintf(out, "syncscope: schedule %s", format_count(run).text);
    if (seed)
        (void)fprintf(out, " of seed %llu", (unsigned long long)*seed);
    (void)fprintf(out, " fails. It made %s, and needs %s. Running it again:\n",
                  format_amount(before, "unusual choice", "unusual choices").text,
                  format_count(after).text);
}

void print_failing_run(const struct finding *finding, FILE *out)
{
    print_schedule(finding->schedule, out);
    print_failure(finding, out);
}

void print_not_repeatable(FILE *out)
{
    (void)fputs("syncscope: that schedule does not replay exactly. The program depends on "
                "something else too, such as a random number, a file or an address.\n",
                out);
}

static void put_shell_words(FILE *out, const char *const *words)
{
    char *text = quoted_words(words);

    put_escaped(out, text, ESCAPE_CONTROLS);
    free(text);
}

static void put_replay_command(FILE *out, const char *path, const char *option,
                               char *const *command)
{
    put_shell_words(out, (const char *const[]){program_invocation_name, NULL});
    (void)fputs(" explore --replay ", out);
    put_shell_words(out, (const char *const[]){path, NULL});
    (void)fprintf(out, "%s -- ", option);
    put_shell_words(out, (const char *const *)command);
    (void)fputc('\n', out);
}

void print_schedule_saved(const char *path, char *const *command, FILE *out)
{
    (void)fputs("syncscope: the schedule is saved.\n  Replay it:  ", out);
    put_replay_command(out, path, "", command);
    (void)fputs("  Under gdb:  ", out);
    put_replay_command(out, path, " --gdb", command);
}

void print_schedule_not_saved(int error, FILE *out)
{
    (void)fprintf(out, "syncscope: cannot save the schedule: %s. The same seed finds it again.\n",
                  strerror(error));
}

void print_replay_diverged(uint32_t step, uint32_t steps, bool has_failed, FILE *out)
{
    (void)fprintf(out,
                  "syncscope: the replay diverged from the schedule by step %s of %s, and %s. The "
                  "program or its input has changed, or it depends on something else too.\n",
                  format_count(step).text, format_count(steps).text,
                  has_failed ? "still failed" : "did not fail");
}

json_t *explore_document(const struct finding *finding, uint64_t runs, bool is_conclusive,
                         const struct proof *proof)
{
    return pack_json("{s[o*] sI sb sb sI}", "findings", finding ? json_of_finding(finding) : NULL,
                     "schedules", as_json_int(runs), "conclusive", is_conclusive, "exhaustive",
                     proof->is_complete, "sampled_schedules", as_json_int(proof->sampled_runs));
}

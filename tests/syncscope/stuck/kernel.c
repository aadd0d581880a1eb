/* Hangs through pipes, children, file locks and shared memory. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/syncscope/stuck/stuck.h"

static int ends[2];

NAMED void fill_pipe(void)
{
    static char text[1 << 20];

    MUST(write(ends[1], text, sizeof text) > 0);
}

NAMED void read_pipe(void)
{
    MUST(read(ends[0], &(char){0}, 1) >= 0);
}

static void close_and_read_pipe(void)
{
    close(ends[1]);
    read_pipe();
}

static void close_and_poll_pipe(void)
{
    close(ends[1]);
    MUST(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1) > 0);
}

NAMED void wait_for(void (*child)(void))
{
    MUST(pipe(ends) == 0 && waitpid(fork_to(child), NULL, 0) > 0);
}

static void full_pipe(void)
{
    wait_for(fill_pipe);
}

static void unclosed_pipe(void)
{
    wait_for(close_and_read_pipe);
}

static void polled_pipe(void)
{
    wait_for(close_and_poll_pipe);
}

static void any_of_stuck_children(void)
{
    siginfo_t child;

    MUST(pipe(ends) == 0);
    fork_to(close_and_read_pipe);
    fork_to(close_and_read_pipe);
    MUST(waitid(P_ALL, 0, &child, WEXITED) == 0);
}

static void close_and_tick(void)
{
    close(ends[1]);
    tick();
}

static void any_child_of_which_one_runs(void)
{
    MUST(pipe(ends) == 0);
    fork_to(close_and_read_pipe);
    fork_to(close_and_tick);
    MUST(wait(NULL) > 0);
}

static void pipe_with_another_writer(void)
{
    MUST(pipe(ends) == 0);
    fork_to(tick);
    MUST(waitpid(fork_to(close_and_read_pipe), NULL, 0) > 0);
}

static void pipe_with_another_thread(void)
{
    spawn("ticker", tick);
    wait_for(fill_pipe);
}

static void write_to_pipe(int signal)
{
    (void)!write(ends[1], &signal, 1);
}

static void self_pipe(void)
{
    MUST(pipe(ends) == 0 && signal(SIGINT, write_to_pipe) != SIG_ERR);
    read_pipe();
}

static void read_pipe_without_handler(void)
{
    MUST(signal(SIGTERM, SIG_DFL) != SIG_ERR);
    close_and_read_pipe();
}

/* The parent tells its child to stop through the pipe. */
static void pipe_of_a_stop_handler(void)
{
    MUST(signal(SIGTERM, write_to_pipe) != SIG_ERR);
    wait_for(read_pipe_without_handler);
}

static void poll_write_end(void)
{
    close(ends[0]);
    MUST(poll(&(struct pollfd){ends[1], 0, 0}, 1, -1) > 0);
}

/* It waits to learn that its parent has gone. */
static void poll_for_hang_up(void)
{
    MUST(pipe(ends) == 0);
    fork_to(poll_write_end);
    close(ends[1]);
    tick();
}

static void poll_output_and_self_pipe(void)
{
    const int output = ends[1];

    close(ends[0]);
    MUST(fcntl(output, F_SETFL, O_NONBLOCK) == 0);
    while (write(output, (char[4096]){0}, 4096) > 0) {
    }
    MUST(pipe(ends) == 0 && signal(SIGTERM, write_to_pipe) != SIG_ERR);
    MUST(poll((struct pollfd[]){{ends[0], POLLIN, 0}, {output, POLLOUT, 0}}, 2, -1) > 0);
}

static void full_pipe_beside_self_pipe(void)
{
    wait_for(poll_output_and_self_pipe);
}

static void prefork_pool(void)
{
    MUST(pipe(ends) == 0);
    for (int i = 0; i < 20; i++)
        fork_to(read_pipe);
    MUST(wait(NULL) > 0);
}

static char path[32];

static int open_file(void)
{
    if (!*path)
        (void)snprintf(path, sizeof path, "locked-%d", getpid());

    const int file = open(path, O_RDWR | O_CREAT, 0600);
    MUST(file >= 0);
    return file;
}

NAMED void lock_file(void)
{
    MUST(flock(open_file(), LOCK_EX) == 0);
}

static void flock_twice(void)
{
    lock_file();
    lock_file();
}

static void flock_twice_with_alarm(void)
{
    MUST(sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_to_pipe}, NULL) == 0);
    alarm(1000);
    flock_twice();
}

/* /proc/locks names this process as the holder, but its child can release the lock too. */
static void flock_shared_with_a_child(void)
{
    lock_file();
    fork_to(tick);
    lock_file();
}

static void flock_inherited(void)
{
    lock_file();
    wait_for(lock_file);
}

static void lock_file_for_a_while(void)
{
    alarm(3);
    lock_file();
}

/* The alarm has no handler, so only the agent of `check` can know of it. */
static void flock_until_alarm(void)
{
    lock_file();
    wait_for(lock_file_for_a_while);
}

static void lock_range(int command, short type, off_t start)
{
    MUST(fcntl(open_file(), command, &(struct flock){type, SEEK_SET, start, .l_len = 10}) == 0);
}

NAMED void write_lock_range(void)
{
    lock_range(F_SETLKW, F_WRLCK, 5);
}

static void fcntl_against_parent(void)
{
    lock_range(F_SETLKW, F_RDLCK, 0);
    wait_for(write_lock_range);
}

static void hold_range_and_tick(void)
{
    lock_range(F_SETLKW, F_WRLCK, 0);
    MUST(write(ends[1], "", 1) == 1);
    tick();
}

/* The parent's lock is on other bytes. */
static void fcntl_against_sibling(void)
{
    lock_range(F_SETLKW, F_WRLCK, 15);
    MUST(pipe(ends) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
    fork_to(hold_range_and_tick);
    while (read(ends[0], &(char){0}, 1) != 1)
        sleep_ns(MILLISECOND);
    wait_for(write_lock_range);
}

static void ofd_lock_twice(void)
{
    lock_range(F_OFD_SETLKW, F_WRLCK, 0);
    lock_range(F_OFD_SETLKW, F_RDLCK, 9);
}

static pthread_mutex_t *shared;

static void share_mutex(void)
{
    pthread_mutexattr_t attributes;

    shared = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                  -1, 0);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    MUST(shared != MAP_FAILED && pthread_mutex_init(shared, &attributes) == 0);
}

NAMED void lock_shared(void)
{
    pthread_mutex_lock(shared);
}

static void shared_mutex_against_parent(void)
{
    share_mutex();
    lock_shared();
    wait_for(lock_shared);
}

/* The child is left as a zombie, so its id still exists. */
static void shared_owner_exits(void)
{
    share_mutex();

    const pid_t child = fork_to(lock_shared);
    for (siginfo_t ended = {0}; !ended.si_pid; sleep_ns(MILLISECOND))
        MUST(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0);
    lock_shared();
}

static void hold_shared_and_tick(void)
{
    lock_shared();
    tick();
}

static void shared_owner_lives(void)
{
    share_mutex();
    fork_to(hold_shared_and_tick);
    while (pthread_mutex_trylock(shared) == 0) {
        pthread_mutex_unlock(shared);
        sleep_ns(MILLISECOND);
    }
    lock_shared();
}

const struct stuck_case kernel_cases[] = {
    {"full-pipe", 2, "deadlock", "sk",
     "to end; and .* waits to write to the full pipe [0-9]+, which only process", full_pipe},
    {"unclosed-pipe", 2, "deadlock", "k", "waits to read the empty pipe", unclosed_pipe},
    {"polled-pipe", 2, "deadlock", "", "waits to read the empty pipe", polled_pipe},
    {"any-of-stuck-children", 3, "deadlock", "k",
     "waits for process [0-9]+ .* or process [0-9]+ .* to end", any_of_stuck_children},
    {"any-child-of-which-one-runs", 2, "clean", "", "No deadlock", any_child_of_which_one_runs},
    {"pipe-with-another-writer", 2, "clean", "", "No deadlock", pipe_with_another_writer},
    {"pipe-with-another-thread", 2, "note:stall", "", "the full pipe", pipe_with_another_thread},
    {"self-pipe", 1, "clean", "", "main thread waits to read the empty pipe [0-9]+", self_pipe},
    {"pipe-of-a-stop-handler", 2, "note:deadlock", "", "which probably only",
     pipe_of_a_stop_handler},
    {"flock-twice", 1, "self-deadlock", "sk", "file-lock /.*/locked-[0-9]+, which it holds itself",
     flock_twice},
    {"flock-twice-with-alarm", 1, "note:self-deadlock", "", "A timer's handler may yet end that",
     flock_twice_with_alarm},
    {"flock-shared-with-a-child", 1, "note:stall", "", "file-lock .* or process",
     flock_shared_with_a_child},
    {"fcntl-against-parent", 2, "deadlock", "k", "file-lock", fcntl_against_parent},
    {"fcntl-against-sibling", 2, "note:stall", "",
     "file-lock [^ ]*, which process [0-9]+ [^ ]* holds; and .* sleeps", fcntl_against_sibling},
    {"ofd-lock-twice", 1, "self-deadlock", "", "file-lock", ofd_lock_twice},
    {"shared-mutex-against-parent", 2, "deadlock", "spk", "waits for mutex .* \\(in lock_shared\\)",
     shared_mutex_against_parent},
    {"shared-owner-exits", 1, "exit-holding-lock", "spk", "Thread [0-9]+ ended while it held mutex",
     shared_owner_exits},
    {"shared-owner-lives", 1, "note:stall", "sp", "which process [0-9]+ .* holds; and .* sleeps",
     shared_owner_lives},
    {"poll-for-hang-up", 1, "clean", "", "No deadlock", poll_for_hang_up},
    {"full-pipe-beside-self-pipe", 2, "note:deadlock", "",
     "the full pipe [0-9]+, which probably only process", full_pipe_beside_self_pipe},
    {"prefork-pool", 21, "deadlock", "", "which only process [0-9]+ .* or 19 more can write to",
     prefork_pool},
    {"flock-inherited", 2, "deadlock", "k", "to end; and .* waits for file-lock", flock_inherited},
    {"flock-until-alarm", 2, "manual", "", "", flock_until_alarm},
    {0},
};

/* The simulated calls that send signals. */
#include "agent/explore/ending.h"
#include "agent/explore/simulated.h"

WRAPPER int pthread_kill(pthread_t threadid, int signo)
{
    if (thread_is_controlled() && signo && threadid != pthread_self())
        ending_note_signal_sent();
    return REAL(pthread_kill)(threadid, signo);
}

/*
 * The kernel gives a signal for the process to any thread that does not block it, and the handler
 * would run beside the running thread. So the sender takes it itself if it can, as POSIX allows.
 */
WRAPPER int kill(pid_t pid, int sig)
{
    sigset_t blocked;

    if (!thread_is_controlled() || pid != getpid() || !sig)
        return REAL(kill)(pid, sig);
    (void)pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    if (sigismember(&blocked, sig) || run_is_of_version_1()) {
        ending_note_signal_sent();
        return REAL(kill)(pid, sig);
    }

    siginfo_t info = {.si_signo = sig, .si_code = SI_USER};
    info.si_pid = pid;
    info.si_uid = getuid();
    return (int)REAL(syscall)(SYS_rt_tgsigqueueinfo, pid, gettid(), sig, &info);
}

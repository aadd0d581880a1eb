/* How many processors a program can use, by its threads' affinity and its cgroup's quota. */
#ifndef SYNCSCOPE_HOST_PROFILE_PROCESSORS_H
#define SYNCSCOPE_HOST_PROFILE_PROCESSORS_H

#include <sched.h>
#include <stdint.h>

/* To begin, set all to zero. */
struct processors {
    cpu_set_t allowed; /* to some thread that has been noted */
    uint32_t quota;    /* the greatest of the processes that have been noted */
};

void processors_note_thread(struct processors *processors, pid_t thread);
void processors_note_process(struct processors *processors, pid_t process);

/* Until a thread has been noted, it goes by the caller's own affinity. */
uint32_t processors_count(const struct processors *processors);

/* The time for which the machine's processors have been idle, summed, in steps of 10 ms. */
int64_t machine_idle_time(void);

/*
 * The least quota, in processors and rounded up, of the cgroups that `membership` lists and of
 * their ancestors. That is the text of /proc/PID/cgroup, and `root` is where cgroups are mounted.
 * UINT32_MAX if there is none.
 */
uint32_t cgroup_quota(const char *membership, const char *root);

#endif

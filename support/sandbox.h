/* Seccomp filters, like those of the sandboxes in which libsync has to work. */
#ifndef SUPPORT_SANDBOX_H
#define SUPPORT_SANDBOX_H

/* From now on the system call fails with `error`, in every thread of the process. */
void sandbox_refuse(long system_call, int error);

/* The same, for the calling thread and those that it starts. */
void sandbox_refuse_in_thread(long system_call, int error);

/* From now on the system call kills the process with SIGSYS. */
void sandbox_forbid(long system_call);

#endif

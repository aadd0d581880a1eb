/*
 * The agent takes libsync-pthread.so out of a program that preloads or links it, because what the
 * agent knows of a lock comes from glibc's layouts.
 *
 * An object must be used through one library only, from its first call. So the agent defines every
 * function that libsync-pthread.so does (see wrap/unobserved.c), and each passes its calls to libc.
 */
#ifndef SYNCSCOPE_AGENT_BYPASS_H
#define SYNCSCOPE_AGENT_BYPASS_H

#include <stdbool.h>

/*
 * Returns libc's definition of a function that libsync-pthread.so replaces, and NULL for any other
 * function, or if that library is not in use. `is_old` asks for the version that is not the
 * default.
 */
void *bypass_find(const char *name, bool is_old);

/* Whether libsync-pthread.so is ahead of the agent, which then never sees the program's calls. */
bool bypass_is_impossible(void);

#endif

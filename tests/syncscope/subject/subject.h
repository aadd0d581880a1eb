/*
 * Programs with known answers, for the tests to profile: `subject CASE [ARGUMENT]`. A holder
 * unlocks only after it has seen that its waiters are blocked, so every count is exact.
 */
#ifndef SUBJECT_SUBJECT_H
#define SUBJECT_SUBJECT_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <sync/all.h>

#include "blocking.h"
#include "support/system.h"

/* A function that the tests look for by name. */
#ifdef __clang__
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif
#define STAY_ON_STACK() __asm__ volatile("")

struct subject_case {
    const char *name;
    void (*run)(const char *argument);
};

/* Each list ends with a null name. */
extern const struct subject_case lock_cases[], idle_cases[], stack_cases[], process_cases[],
    awkward_cases[], timeline_cases[];

extern pthread_mutex_t plain_mutex;

void wait_for_plain_mutex(void);

/* Makes one thread wait in `wait`, which must take and release plain_mutex. */
void hold_against(void (*wait)(void));

/* Waits for a mutex that is already held, and times out at once. */
#define WAIT_AND_TIME_OUT(mutex) ((void)pthread_mutex_timedlock(mutex, &(struct timespec){0}))

#endif

/*
 * Limits how often membarrier is called. Each call puts its slot in debt: the slot stays fenced
 * until enough unlocks have found it idle to show that going quiet again would pay for the next
 * call. The process as a whole has a rate limit too. Any answers here are safe; they only decide
 * speed.
 */
#ifndef SYNC_PARKINGLOT_MEMBARRIER_RATE_H
#define SYNC_PARKINGLOT_MEMBARRIER_RATE_H

#include <stdbool.h>
#include <stddef.h>

#include "platform/platform.h"

/* A call takes about 5 us with another CPU busy, and a quiet slot saves about 2 ns an unlock. */
#define SYNC_MEMBARRIER_DEBT 2500

/* Each call interrupts every CPU that runs the process. This keeps that near 1% of their time. */
#define SYNC_MEMBARRIER_INTERVAL (500 * SYNC_MICROSECOND)

/* Lets a pool of threads start, or go idle, all at once. */
#define SYNC_MEMBARRIER_BURST 64

/* The slot needs a membarrier. Puts it in debt, and returns whether the process can afford one. */
bool sync_membarrier_rate_admit(size_t slot);

/* Counts one idle unlock or notify against the slot's debt. Returns whether it is paid off. */
bool sync_membarrier_rate_repay(size_t slot);

#endif

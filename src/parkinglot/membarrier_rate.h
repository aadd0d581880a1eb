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
#include <stdint.h>

#include "platform/platform.h"

/*
 * A call interrupts every CPU that runs the process, so its cost is taken to grow with the CPUs
 * that the process may use. With two, one of them busy, it takes about 5 us.
 */
#define SYNC_MEMBARRIER_COST_PER_CPU INT64_C(2500)

/* A quiet slot saves about this many nanoseconds an unlock, and a bias at least as many more. */
#define SYNC_MEMBARRIER_SAVING 2

/* The mean time between calls is at least this, which keeps the interrupts near 1% of a CPU. */
#define SYNC_MEMBARRIER_INTERVAL (500 * SYNC_MICROSECOND)

/* It is also at least this many times a call's cost, since the kernel runs one call at a time. */
#define SYNC_MEMBARRIER_COSTS_PER_INTERVAL 10

/* Lets a pool of threads start, or go idle, all at once. */
#define SYNC_MEMBARRIER_BURST 64

/* Until this is called, the figures are those of two CPUs. */
void sync_membarrier_rate_set_cpus(unsigned count);

/* The processor time that one call is taken to cost, in nanoseconds. */
int64_t sync_membarrier_cost(void);

/*
 * How many unlocks it takes to save that much. This is a slot's debt, and a mutex's least streak.
 */
uint32_t sync_membarrier_break_even(void);

/* Whether the process can afford one more bias, and so its revocation. This has its own limit. */
bool sync_membarrier_rate_admit_bias(void);

/* The slot needs a membarrier. Puts it in debt, and returns whether the process can afford one. */
bool sync_membarrier_rate_admit(size_t slot);

/* Counts one idle unlock or notify against the slot's debt. Returns whether it is paid off. */
bool sync_membarrier_rate_repay(size_t slot);

#endif

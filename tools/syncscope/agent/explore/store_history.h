/*
 * The memory model. Each atomic variable has a history of its last stores, in modification order,
 * and a load may read any of them that C++20 allows. No load reads a store that has yet to be made,
 * so there is no load buffering.
 *
 * Real memory always has the last value in modification order. So nothing is ever written late,
 * into memory that may have been freed, and code that is not instrumented reads a valid value.
 *
 * Each function describes an operation of the calling thread, which has passed its scheduling
 * point, is marked as in the scheduler, and has begun a new epoch. `order` is an __ATOMIC_
 * constant.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STORE_HISTORY_H
#define SYNCSCOPE_AGENT_EXPLORE_STORE_HISTORY_H

#include "agent/explore/atomic_value.h"
#include "agent/explore/shadow.h"

/* It may make an OP_PICK_VALUE choice, and sets the thread's `has_read_stale` after a stale read.
 */
struct atomic_value history_load(const volatile void *address, size_t size, int order);

/*
 * It may make an OP_PICK_PLACE choice. Returns whether the store is the last in modification order.
 * Only then must the caller make the real store.
 */
bool history_store(const volatile void *address, size_t size, struct atomic_value value, int order);

/*
 * Chooses the store that a read-modify-write reads, which may be an OP_PICK_VALUE choice. Returns
 * its *age*, which is how many stores follow it. Only if that is 0 may real memory be changed. It
 * needs no new epoch.
 */
uint32_t history_begin_modify(const volatile void *address, size_t size,
                              const struct modification *how, struct atomic_value *read);

/* Call it after the operation. `after` is NULL for a compare-and-swap that failed. */
void history_end_modify(const volatile void *address, size_t size, uint32_t age,
                        struct atomic_value before, const struct atomic_value *after, int order);

/* Whether an atomic access of exactly those bytes is the last thing known to have written them. */
bool history_knows(const volatile void *address, size_t size);

/* Acquires the last store to the variable, if it is known. Any controlled thread may call it. */
void history_acquire(const volatile void *address, size_t size);

/* Drops the history of each variable that overlaps those bytes. */
void history_note_plain_write(uintptr_t address, size_t size);

/* The granule has a new use. This is a visitor for shadow_visit(). */
void history_forget_granule(struct granule *granule, uintptr_t address, void *unused);

#endif

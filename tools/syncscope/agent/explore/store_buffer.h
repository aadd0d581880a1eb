/*
 * The memory model of schedules of version 1: one store buffer for each thread. Such a schedule
 * counts the choices that this model offers, so it replays under no other. In any other run nothing
 * is ever put in a buffer, and store_history.h decides what a load reads.
 *
 * Each function describes an operation of the calling thread, which has already passed its
 * scheduling point. `order` is an __ATOMIC_ constant. A value is the first word of an atomic_value.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STORE_BUFFER_H
#define SYNCSCOPE_AGENT_EXPLORE_STORE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A non-atomic access, of any size. */
void store_buffer_access(const volatile void *address, size_t size, bool writes);

/* Returns the value that the thread reads. It may make an OP_PICK_VALUE choice. */
uint64_t store_buffer_load(const volatile void *address, size_t size);

/* For a store or a read-modify-write. A compare-and-swap that failed writes `before` back. */
void store_buffer_store(const volatile void *address, size_t size, uint64_t before, uint64_t after,
                        int order);

/* These make the stores of the calling thread, or of every thread, visible to all. */
void store_buffer_drain(void);
void store_buffer_drain_all(void);

/* Whether store_buffer_drain() could change what another thread reads. */
bool store_buffer_has_stores(void);

/* A thread that acquires an address sees all that any thread stored before it released that. */
void store_buffer_release(const volatile void *address);
void store_buffer_acquire(const volatile void *address);

#endif

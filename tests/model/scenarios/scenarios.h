/*
 * What the model checks. A scenario fails on a deadlock, a livelock, a race on the guarded data, an
 * access to a freed lock or a dead stack, a failed assertion, or a waiter left in the table.
 */
#ifndef MODEL_SCENARIOS_H
#define MODEL_SCENARIOS_H

#include <sync/all.h>

#include "../model.h"
#include "parkinglot/slot.h"

#define TOUCH(variable) model_touch(variable, MODEL_HERE)
#define PEEK(variable) model_peek(variable, MODEL_HERE)

/* Reached only by a sleep that times out. */
static const sync_deadline_t later = {1000 * SYNC_SECOND};

/*
 * x and y share a slot, but not a tag. z is in another bucket. x is also the lock, and has room for
 * two mutexes.
 */
extern uint8_t *x, *y, *z;
extern sync_microlock_t *lock;
extern int references;

/* From core.c. */
void untouched(void), nothing_held(void), held(void), unlock(void), unlock_fair(void), pass(void);
void unlock_and_pass(void), pass_timed(void);
void set(uint8_t *flag), park_x(void), wait_x(void), notify_x(void);

/* From primitives.c. */
extern bool ready;
void none_ready(void), await_ready(void), signal_ready(void), broadcast_ready(void);
void write_held(void), write_unlock(void), pass_read(void), pass_write(void);
void count_held(void), read_unlock(void), write_thrice(void), upgrade(void);
void use_shard(unsigned index), shard_marked(void), shard_held(void);
void acquire_permit(void), release_permit(void);

#endif

/* The classic futex mutex, for the parking lot's own short critical sections. Zero is free. */
#ifndef SYNC_PARKINGLOT_WORDLOCK_H
#define SYNC_PARKINGLOT_WORDLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct sync_wordlock {
    uint32_t state;
};

bool sync_wordlock_trylock(struct sync_wordlock *lock);
void sync_wordlock_lock(struct sync_wordlock *lock);
void sync_wordlock_unlock(struct sync_wordlock *lock);

#endif

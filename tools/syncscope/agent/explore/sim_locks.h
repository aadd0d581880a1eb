/* The parts of the simulated locks that a condvar's wait needs. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_LOCKS_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_LOCKS_H

#include <pthread.h>
#include <stdbool.h>

/* Call it just before the real unlock. `shared` is true for a reader.
 */
void lock_note_release(const volatile void *lock, bool was_held, bool shared);

/* Takes a step, and then locks the mutex. Returns 0 or an errno value. */
int mutex_reacquire(pthread_mutex_t *mutex);

#endif

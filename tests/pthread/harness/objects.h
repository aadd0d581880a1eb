/* The objects that each case starts with, set up as its variant says, and calls on them. */
#ifndef TESTS_PTHREAD_OBJECTS_H
#define TESTS_PTHREAD_OBJECTS_H

#include <pthread.h>
#include <semaphore.h>

#include "tests/pthread/harness/cases.h"
#include "tests/pthread/harness/threads.h"

/* Each has a page to itself. The semaphore starts at 0, and the barrier is for two threads. */
extern pthread_mutex_t *mutex;
extern pthread_cond_t *cond;
extern pthread_rwlock_t *rwlock;
extern sem_t *semaphore;
extern pthread_barrier_t *barrier;

void create_objects(void);
void init_mutex(pthread_mutex_t *object);
void init_cond(pthread_cond_t *object);
void init_rwlock(pthread_rwlock_t *object);
void init_barrier(pthread_barrier_t *object, unsigned count);

/* Makes the object's page inaccessible, as freeing it might. */
void discard(void *object);

/* Takes the mutex so often in a row that libsync biases it to the caller, if there are threads. */
void take_in_streak(pthread_mutex_t *object);

/* The same with read locks. With threads, libsync records those outside the rwlock. */
void read_in_streak(void);

/* Calls to hand to start(). Those that try a lock unlock it again if they get it. */
int lock(void);
int unlock(void);
int lock_and_unlock(void);
int try_mutex(void);
int try_read(void);
int try_write(void);

/* Checks what it can of the caller's holding the mutex, and unlocks it. */
void unlock_held(void);

struct timespec time_after(clockid_t clock, int64_t duration);
bool has_passed(clockid_t clock, struct timespec time);

/* The rest make the blocking call that the variant names, so that one case can test them all. */

clockid_t variant_clock(void);

/* Just that call. Returns its error, or 0. An untimed form ignores the arguments. */
int block_until(clockid_t clock, const struct timespec *time);

/* With a time that will not come. */
int block(void);

/* The same two, with the mutex locked around a condvar wait, and a lock unlocked once it is taken.
 */
int pass_until(clockid_t clock, const struct timespec *time);
int pass(void);

/* After obstruct() the call blocks in another thread. release() lets one such thread through. */
void obstruct(void);
void release(void);

/* Checks that a thread blocks and is then let through. */
void check_blocks_until_released(void);

#endif

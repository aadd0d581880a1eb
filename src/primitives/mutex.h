/*
 * What the condvar needs of the mutex.
 *
 * The code that waits for a lock and hands it over knows no owner. It deals in anonymous holds, in
 * which the word has only HELD. A holder makes its hold anonymous before it calls that code, and
 * names itself in the word afterwards.
 */
#ifndef SYNC_PRIMITIVES_MUTEX_H
#define SYNC_PRIMITIVES_MUTEX_H

#include <sync/mutex.h>

/* Turns all the caller's holds into one anonymous hold. Returns its depth, the number of others. */
unsigned sync_mutex_disown(sync_mutex_t *mutex);

/* The reverse. */
void sync_mutex_own(sync_mutex_t *mutex, unsigned depth);

#endif

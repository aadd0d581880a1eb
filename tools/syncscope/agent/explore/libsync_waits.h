/*
 * Explains a hang on libsync's objects.
 *
 * An observer would change which of libsync's code runs, and the run that explains a schedule must
 * take the same steps as the one that found it. So the checker sees only libsync's futex calls, and
 * what they stand for is read from memory once the run is over.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_LIBSYNC_WAITS_H
#define SYNCSCOPE_AGENT_EXPLORE_LIBSYNC_WAITS_H

/*
 * Rewrites the checker's record of each such call as a wait for its object, and adds the hold of
 * whoever owns an awaited sync_mutex_t. Call it inside the guard, when no thread will run again.
 */
void libsync_waits_resolve(void);

#endif

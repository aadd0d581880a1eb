/*
 * One lock for the slow paths of all safepoints, and waits for conditions under it.
 *
 * It is one for all groups so that threads of different groups cannot suspend each other at once.
 * It is a bucket of the parking lot, so a fork frees it, and taking it is no safepoint.
 */
#ifndef SYNC_RUNTIME_MONITOR_H
#define SYNC_RUNTIME_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

/* Two queues, so that each answer to a stop need not look at all who have answered before. */
enum sync_news {
    SYNC_NEWS_ANSWER = 1,  /* a thread has stopped, or a function has run */
    SYNC_NEWS_RELEASE = 2, /* a thread or a group is held no longer */
};

/* Any thread may call `is_met`, with the lock held. */
struct sync_condition {
    enum sync_news news;
    bool (*is_met)(const void *subject);
    const void *subject;
};

void sync_monitor_lock(void);

/* `news` is a set of enum sync_news. It wakes those in these queues whose condition is now met. */
void sync_monitor_unlock(unsigned news);

/* Without the lock. By the time that it returns, the condition may be unmet again. */
void sync_monitor_sleep(const struct sync_condition *condition, int64_t deadline);

#endif

/* One look at who waits for whom. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_SURVEY_H
#define SYNCSCOPE_AGENT_CHECK_SURVEY_H

#include "agent/check/tasks.h"
#include "agent/check/threads.h"
#include "base/table.h"

enum {
    /* Time for a thread to unlock what it does not hold, which is then the finding. */
    SETTLING_TIME = 100000000
};

/* A thread that is alive, or has left a lock behind. */
struct party {
    struct party_key {
        uint64_t thread;
    } key;
    enum life life;
    int32_t id;
    uintptr_t handle;
    struct open_wait wait; /* its `number` is 0 if there is none */
    /* A mutex's or rwlock's owner, whether a spinlock is held, or the state of a libsync rwlock or
     * a condvar's mutex. */
    uint32_t word;
    bool interrupts_other_wait; /* its wait is inside one for another object */
    /* For the caller. All start at zero. */
    bool settled, blocks_another;
    uint8_t progress;
    uint32_t cursor, came_from, blocker;
};

struct survey {
    struct table parties;
    struct table stakes;
    uint32_t alive;
};

/* Returns false if there is no memory. survey_free() must follow. */
bool survey_take(struct survey *survey);
void survey_free(struct survey *survey);

/* Finds who has what the settled parties wait for. Returns false if there is no memory. */
bool survey_index(struct survey *survey);

/*
 * The parties that must all move before this one can, one for each call. `cursor` starts at 0.
 * Returns NO_ROW after the last.
 */
uint32_t survey_next_blocker(const struct survey *survey, uint32_t row, uint32_t *cursor);

static inline struct party *survey_party(const struct survey *survey, uint32_t row)
{
    return table_row(&survey->parties, row);
}

static inline struct checked_thread *party_thread(const struct party *party)
{
    return (struct checked_thread *)(uintptr_t)party->key.thread;
}

/* The lock that it cannot go on without, or NULL. A condvar's waiter needs its mutex back. */
static inline const volatile void *party_needs(const struct party *party)
{
    return party->wait.mutex                     ? party->wait.mutex
           : kind_is_idle(party->wait.mode.kind) ? NULL
                                                 : party->wait.address;
}

/* Whether it is still in the wait that the survey found. */
bool party_still_waits(const struct party *party);

/* What the kernel says that it does. A thread that spins for a held lock is as good as asleep. */
enum task_call party_call(const struct party *party);

/* Whether another process could end its wait. */
bool party_may_be_shared(const struct party *party);

#endif

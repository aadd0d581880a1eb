/*
 * A child of fork inherits queues of threads that it does not have, and buckets that they had
 * locked. It drops them all. Users' locks keep their state, which is in their own bytes.
 *
 * A child handler alone would be too late for handlers that were registered before ours, which run
 * first and may unlock or contend. So while any fork is under way, whoever enters the table asks
 * which process it is in. At other times that costs one load.
 */
#include "parkinglot/process.h"

#include <stdlib.h>
#include <string.h>

#include "parkinglot/lobby.h"
#include "parkinglot/observers.h"
#include "parkinglot/slot.h"

static _Alignas(SYNC_CACHE_LINE) uint32_t forks_under_way;

/* While that is not 0: the process whose threads the table describes, negated while it empties it.
 */
static int32_t table_owner;

static uint32_t generation; /* changes as the table is emptied, and is published with it */

static void empty_table(void)
{
    generation++;
    /* Only what is in use is written, to spare the child a copy of every page. */
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++) {
        struct sync_bucket *bucket = sync_bucket_of_slot(slot);

        if (SYNC_IMPL_LOAD(&bucket->lock.state, RELAXED) || *sync_chain_of_slot(slot))
            *bucket = (struct sync_bucket){0};
        sync_slot_publish(slot);
        sync_slot_clear_flag(slot, SYNC_SLOT_WAKING);
    }
    sync_membarrier_switch = (struct sync_wordlock){0};
    sync_platform_forget_sleepers();
    sync_observers_forget_callers();
    sync_lobby_forget_all();
}

/* An earlier child handler may have started threads, so several can arrive here at once. */
static void own_table(void)
{
    const int32_t self = sync_platform_process_id();

    for (int32_t owner; (owner = SYNC_IMPL_LOAD(&table_owner, ACQUIRE)) != self;) {
        if (owner == -self) {
            sync_platform_nap();
        } else if (SYNC_IMPL_CAS(&table_owner, &owner, -self, RELAXED, RELAXED)) {
            empty_table();
            /* These pair with the acquires in sync_process_is_forking() and above. */
            SYNC_IMPL_STORE(&forks_under_way, 0, RELEASE);
            SYNC_IMPL_STORE(&table_owner, self, RELEASE);
        }
    }
}

bool sync_process_is_forking(void)
{
    return SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&forks_under_way, ACQUIRE) != 0);
}

bool sync_process_has_parents_table(void)
{
    return sync_process_is_forking() &&
           SYNC_IMPL_LOAD(&table_owner, RELAXED) != sync_platform_process_id();
}

void sync_process_check_fork(void)
{
    if (sync_process_is_forking())
        own_table();
}

uint32_t sync_process_generation(void)
{
    sync_process_check_fork();
    return generation;
}

static void before_fork(void)
{
    sync_process_check_fork();
    /* Pairs with the acquire in own_table(), for a thread that still has to see it emptied. */
    SYNC_IMPL_STORE(&table_owner, sync_platform_process_id(), RELEASE);
    /* Pairs with the acquire in sync_process_is_forking(), after which table_owner is read. */
    (void)SYNC_IMPL_FETCH_ADD(&forks_under_way, 1, RELEASE);
}

static void after_fork_in_parent(void)
{
    (void)SYNC_IMPL_FETCH_ADD(&forks_under_way, UINT32_MAX, RELAXED);
}

static void after_fork_in_child(void)
{
    sync_process_check_fork();
    if (sync_process_is_forking() && sync_platform_id_may_equal_parents()) {
        SYNC_IMPL_STORE(&table_owner, 0, RELAXED);
        own_table();
    }
}

static bool membarrier_wanted(void)
{
#ifdef SYNC_NO_AUTO_MEMBARRIER
    return false;
#else
    const char *setting = getenv("LIBSYNC_MEMBARRIER");

    /* Off is the safe way to misread it. */
    return !setting || !*setting || strcmp(setting, "1") == 0;
#endif
}

/*
 * Locks work before this has run. It does the things that a lock call must not: pthread_atfork
 * may allocate, and registering for membarrier is slow once there are threads. The priority puts
 * it ahead of the program's own constructors in a static link.
 */
__attribute__((constructor(101))) static void on_load(void)
{
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0)
        sync_platform_die("pthread_atfork", NULL, -1, "out of memory");
    if (membarrier_wanted())
        (void)sync_membarrier_enable();
    sync_observers_find_preloaded();
}

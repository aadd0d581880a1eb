#include <sync/all.h>

#define peer_lock_t sync_microlock_t
#define peer_lock sync_microlock_lock
#define peer_unlock sync_microlock_unlock
#include "bench/peers/lock_loops.h"

#define peer_byte_t uint8_t
#define peer_load(byte) __atomic_load_n(byte, __ATOMIC_ACQUIRE)
#define peer_wait sync_atomic_wait_u8
#define peer_store_and_notify(byte, value) \
    (__atomic_store_n(byte, value, __ATOMIC_RELEASE), sync_atomic_notify_one(byte))
#include "bench/peers/wait_loops.h"

#define peer_condvar_t sync_condvar_t
#define peer_condvar_wait sync_condvar_wait
#define peer_signal sync_condvar_signal
#define peer_broadcast sync_condvar_broadcast
#include "bench/peers/condvar_loops.h"

#include "bench/peers/libuv_locks.h"
#define peer_runs_libuv libuv_uses_libsync
#include "bench/peers/pool_loops.h"

#define peer_rwlock_t sync_rwlock_t
#define peer_read_lock sync_rwlock_read_lock
#define peer_read_unlock sync_rwlock_read_unlock
#define peer_write_lock sync_rwlock_write_lock
#define peer_write_unlock sync_rwlock_write_unlock
#include "bench/peers/rwlock_loops.h"

static bool run_init(void *unused);
#define peer_once_t sync_once_t
#define peer_once(once) sync_once(once, run_init, NULL)
#include "bench/peers/once_loops.h"

static bool run_init(void *unused)
{
    (void)unused;
    count_init();
    return true;
}

#define peer_semaphore_t sync_semaphore_t
#define peer_acquire sync_semaphore_acquire
#define peer_release(semaphore) sync_semaphore_release(semaphore, 1)
#include "bench/peers/semaphore_loops.h"

#define peer_latch_t sync_latch_t
#define peer_latch_set(latch) sync_latch_add(latch, 2)
#define peer_arrive_and_wait(latch) (sync_latch_count_down(latch, 1), sync_latch_wait(latch))
#include "bench/peers/latch_loops.h"

static struct {
    APART uint8_t posted;
} events[EVENT_COUNT];

static inline int peer_await_either(int a, int b)
{
    const sync_atomic_watch_t watches[] = {SYNC_ATOMIC_WATCH(&events[a].posted, 0),
                                           SYNC_ATOMIC_WATCH(&events[b].posted, 0)};
    const int event = sync_atomic_wait_any(watches, 2) ? b : a;

    __atomic_store_n(&events[event].posted, 0, __ATOMIC_RELAXED);
    return event;
}

#define peer_post(event) post(&events[event].posted)
static inline void post(uint8_t *posted)
{
    peer_store_and_notify(posted, 1);
}
#include "bench/peers/select_loops.h"

#include "examples/sqlite/mutexes.h"
#define peer_configure_sqlite use_libsync_in_sqlite
#include "bench/peers/sqlite_loops.h"

static sync_safepoint_group_t group;
static sync_frames_t frames;

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/* With a frame below, as all but the first push have. */
__attribute__((constructor)) static void set_up_frames(void)
{
    static sync_frames_entry_t entries[2];

    sync_frames_init(&frames, entries, 2, SYNC_FRAMES_GROW_UP);
    require(sync_frames_push(&frames, &(sync_frame_t){.address = 1}) == SYNC_FRAMES_OK);
}

#define peer_thread_t sync_safepoint_thread_t
#define peer_attach(self) require(sync_safepoint_attach(&group, self))
#define peer_poll (void)sync_safepoint_poll
#define peer_detach sync_safepoint_detach
#define peer_push_and_pop(address)                                                              \
    do {                                                                                        \
        require(sync_frames_push(&frames, &(sync_frame_t){address, "f", "file", 1, 0, NULL}) == \
                SYNC_FRAMES_OK);                                                                \
        BETWEEN_PUSH_AND_POP();                                                                 \
        sync_frames_pop(&frames, address);                                                      \
    } while (0)
#define peer_prepare_stops(count) ((void)0)
#define peer_stop_all(threads, count)                                              \
    ((void)(threads),                                                              \
     require(sync_safepoint_stop_all(&group, NULL, NULL, sync_deadline_never()) == \
             SYNC_SAFEPOINT_OK))
#define peer_restart_all() require(sync_safepoint_restart_all(&group) == SYNC_SAFEPOINT_OK)
#include "bench/peers/runtime_loops.h"

/* pthread_rwlock_t on sync_rwlock_t. The error codes, and when each is checked, are glibc's. */
#include <errno.h>
#include <string.h>
#include <sys/single_threaded.h>

#include <sync/atomic_wait.h>

#include "platform/cpu.h"
#include "primitives/rwlock_transfer.h"
#include "pthread/blocking.h"
#include "pthread/export.h"
#include "pthread/glibc.h"
#include "pthread/thread_id.h"

/* Once the word's count reaches this, further holds go in `spilled`, so the count never fills. */
#define SPILL_AT (0x8000U * SYNC_RW_READER)

/* With that, it makes glibc's limit of 2^28 read holds, give or take those in reader shards. */
#define MOST_SPILLED ((1U << 28) - SPILL_AT / SYNC_RW_READER)

/*
 * Readers use the count for this many reads after a write. A shard saves a cache miss on each read,
 * but costs the next write several, so it pays only in a lock that is read far more than written.
 */
#define READS_BEFORE_SHARDS 16

/* Waiting writers that leave the lock unclaimed this long were stopped, or lost to a fork. */
#define WRITER_ABSENCE_TIME (100 * SYNC_MILLISECOND)

/* The start of a pthread_rwlock_t of ours. It also has glibc's `__flags` and `__shared`. */
struct __attribute__((may_alias)) rwlock {
    sync_rwlock_t lock;
    int32_t writer;           /* atomic: the thread id of the one that holds it for writing, or 0 */
    uint32_t spilled;         /* atomic: read holds that together have just one hold of `lock` */
    uint32_t reads;           /* atomic, a hint: since the last write, up to a limit */
    uint32_t waiting_writers; /* atomic, a hint. It stays 0 if readers are preferred */
};

_Static_assert(sizeof(struct rwlock) <= offsetof(pthread_rwlock_t, __data.__shared) &&
                   sizeof(struct rwlock) <= offsetof(pthread_rwlock_t, __data.__flags),
               "glibc and static initializers set these fields");

static struct rwlock *rwlock_of(pthread_rwlock_t *rwlock)
{
    return (struct rwlock *)rwlock;
}

static bool is_shared(const pthread_rwlock_t *rwlock)
{
    return SYNC_IMPL_UNLIKELY(rwlock->__data.__shared);
}

/* As in glibc, PTHREAD_RWLOCK_PREFER_WRITER_NP prefers readers too. */
static bool prefers_readers(const pthread_rwlock_t *rwlock)
{
    return rwlock->__data.__flags != PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

static bool is_written_by_caller(const struct rwlock *self)
{
    return SYNC_IMPL_LOAD(&self->writer, RELAXED) == sync_pthread_id();
}

/* Unlike a mutex, an rwlock checks the time even if it is free. */
static bool is_acceptable(struct sync_timeout timeout)
{
    return !timeout.time ||
           (sync_clock_is_supported(timeout.clock) && sync_timeout_is_valid(timeout));
}

/*
 * While the process has one thread, a plain store changes the word. It leaves the word as the other
 * paths expect it, since the holder may start a thread. The barriers are for signal handlers.
 */
static inline void set_alone(struct rwlock *self, uint32_t state)
{
    SYNC_IMPL_COMPILER_BARRIER();
    SYNC_IMPL_STORE(&self->lock.impl_state, state, RELAXED);
    SYNC_IMPL_COMPILER_BARRIER();
}

/*
 * A signal handler may take and end a read hold while its thread is ending another, and is perhaps
 * about to clear a shard entry with plain stores. So the handler clears no entry in that way. It
 * also takes its hold in the count if it can, since to end one in an entry would turn transfers on.
 */
static _Thread_local bool is_leaving_read_hold;

SYNC_IMPL_INLINE bool leave_read_hold(sync_rwlock_t *lock)
{
    if (SYNC_IMPL_UNLIKELY(is_leaving_read_hold))
        return sync_rw_leave_atomically(lock);
    is_leaving_read_hold = true;
    SYNC_IMPL_COMPILER_BARRIER();

    const bool was_held = sync_rw_leave_transferable(lock);
    SYNC_IMPL_COMPILER_BARRIER();
    is_leaving_read_hold = false;
    return was_held;
}

static SYNC_OUT_OF_LINE void give_read_back(void *lock)
{
    (void)leave_read_hold(lock);
}

/* Subtracts one unless the count is zero, and returns its old value. */
static uint32_t subtract_if_any(uint32_t *count)
{
    uint32_t old = SYNC_IMPL_LOAD(count, RELAXED);

    /* The last of the spilled readers acquires from the others, and so unlocks for them all. */
    while (old && !SYNC_IMPL_CAS(count, &old, old - 1, ACQ_REL, RELAXED)) {
    }
    return old;
}

static SYNC_OUT_OF_LINE int end_spilled_read(struct rwlock *self)
{
    return subtract_if_any(&self->spilled) > 1 || leave_read_hold(&self->lock) ? 0 : EPERM;
}

/* The caller has just taken a read hold. Returns 0, or gives the hold up and returns EAGAIN. */
static int spill_if_crowded(struct rwlock *self)
{
    if (SYNC_IMPL_LIKELY(sync_rw_read(&self->lock) < SPILL_AT))
        return 0;

    const bool is_full = SYNC_IMPL_LOAD(&self->spilled, RELAXED) >= MOST_SPILLED;
    if (is_full || SYNC_IMPL_FETCH_ADD(&self->spilled, 1, RELAXED) > 0)
        give_read_back(&self->lock);
    return is_full ? EAGAIN : 0;
}

static inline bool read_quickly(struct rwlock *self)
{
    uint32_t *word = &self->lock.impl_state;
    const uint32_t state = sync_rw_read(&self->lock);

    if (SYNC_IMPL_UNLIKELY(state & (SYNC_RW_CLOSED | SPILL_AT)))
        return false;
    if (__libc_single_threaded) {
        set_alone(self, state + SYNC_RW_READER);
        return true;
    }

    const uint32_t reads = SYNC_IMPL_LOAD(&self->reads, RELAXED);
    if (reads < READS_BEFORE_SHARDS || SYNC_IMPL_UNLIKELY(is_leaving_read_hold)) {
        if (!sync_rw_join_count(&self->lock))
            return false;
        SYNC_IMPL_STORE(&self->reads, reads + 1, RELAXED);
        return true;
    }

    const unsigned shard = sync_impl_shard_of(SYNC_IMPL_THREAD_ID());
    if (SYNC_IMPL_UNLIKELY(!shard || sync_rw_transfers_are_on() ||
                           SYNC_IMPL_LOAD(&sync_impl_shard_entry_of(word, shard)->word, RELAXED) ||
                           !sync_impl_shard_occupy(word, shard)))
        return sync_rw_enter_transferable(&self->lock);
    return sync_impl_shard_confirm(word, shard, SYNC_IMPL_THREAD_ID());
}

/*
 * The plain read lock competes with a writer that has been woken. In glibc's lock the writer goes
 * first, so a reader that had to wait gives the lock back while any writer is waiting.
 */
static bool wait_to_read_after_writers(void *lock, sync_deadline_t deadline)
{
    struct rwlock *self = lock;

    while (sync_impl_rwlock_read_wait(lock, deadline)) {
        uint32_t writers = SYNC_IMPL_LOAD(&self->waiting_writers, RELAXED);

        if (!writers)
            return true;
        give_read_back(lock);

        const int64_t until =
            sync_earlier(deadline.nanoseconds, sync_platform_now() + WRITER_ABSENCE_TIME);
        if (sync_atomic_wait_until_u32(&self->waiting_writers, writers, sync_deadline_at(until)))
            continue;
        if (sync_has_passed(deadline.nanoseconds))
            return false;
        if (sync_rw_mode(lock) == 0)
            (void)SYNC_IMPL_CAS(&self->waiting_writers, &writers, 0, RELAXED, RELAXED);
    }
    return false;
}

static bool wait_to_read_recursively(void *lock, sync_deadline_t deadline)
{
    return sync_impl_rwlock_read_recursive_wait(lock, deadline);
}

static SYNC_OUT_OF_LINE int read_slowly(pthread_rwlock_t *rwlock, struct sync_timeout timeout)
{
    static const struct sync_lock_calls first = {wait_to_read_recursively, give_read_back};
    static const struct sync_lock_calls last = {wait_to_read_after_writers, give_read_back};
    struct rwlock *self = rwlock_of(rwlock);

    if (is_written_by_caller(self))
        return EDEADLK;
    if (prefers_readers(rwlock) && sync_rw_join_readers(&self->lock))
        return spill_if_crowded(self);

    const int error = sync_pthread_wait(prefers_readers(rwlock) ? &first : &last, self, timeout);
    return error ? error : spill_if_crowded(self);
}

int sync_pthread_rwlock_rdlock(pthread_rwlock_t *rwlock)
{
    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_rdlock)(rwlock);
    return read_quickly(rwlock_of(rwlock)) ? 0 : read_slowly(rwlock, SYNC_NO_TIMEOUT);
}

int sync_pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clock,
                                    const struct timespec *time)
{
    const struct sync_timeout timeout = {clock, time};

    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_clockrdlock)(rwlock, clock, time);
    if (!is_acceptable(timeout))
        return EINVAL;
    return read_quickly(rwlock_of(rwlock)) ? 0 : read_slowly(rwlock, timeout);
}

int sync_pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *time)
{
    return sync_pthread_rwlock_clockrdlock(rwlock, CLOCK_REALTIME, time);
}

int sync_pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock)
{
    struct rwlock *self = rwlock_of(rwlock);

    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_tryrdlock)(rwlock);
    if (read_quickly(self))
        return 0;

    const bool is_taken = prefers_readers(rwlock)
                              ? sync_impl_rwlock_read_recursive_try(&self->lock)
                              : !SYNC_IMPL_LOAD(&self->waiting_writers, RELAXED) &&
                                    sync_impl_rwlock_read_try(&self->lock);
    return is_taken ? spill_if_crowded(self) : EBUSY;
}

static inline bool write_quickly(struct rwlock *self)
{
    uint32_t state = sync_rw_read(&self->lock);

    if (state != 0)
        return sync_impl_rwlock_write_try(&self->lock);
    if (__libc_single_threaded) {
        set_alone(self, SYNC_RW_WRITE_HOLD);
        return true;
    }
    /* As in sync_impl_rwlock_write_try(). */
    return SYNC_IMPL_CAS(&self->lock.impl_state, &state, SYNC_RW_WRITE_HOLD, ACQUIRE, RELAXED) ||
           sync_impl_rwlock_write_try(&self->lock);
}

static inline int name_writer(struct rwlock *self)
{
    SYNC_IMPL_STORE(&self->writer, sync_pthread_id(), RELAXED);
    SYNC_IMPL_STORE(&self->reads, 0, RELAXED);
    return 0;
}

static bool wait_to_write_lock(void *lock, sync_deadline_t deadline)
{
    return sync_impl_rwlock_write_wait(lock, deadline);
}

static bool wait_to_write_before_readers(void *lock, sync_deadline_t deadline)
{
    struct rwlock *self = lock;

    (void)SYNC_IMPL_FETCH_ADD(&self->waiting_writers, 1, RELAXED);

    const bool is_taken = sync_impl_rwlock_write_wait(lock, deadline);
    if (subtract_if_any(&self->waiting_writers) == 1)
        sync_atomic_notify_all(&self->waiting_writers);
    return is_taken;
}

static void give_write_back(void *lock)
{
    sync_impl_rwlock_write_release(lock);
}

static SYNC_OUT_OF_LINE int write_slowly(pthread_rwlock_t *rwlock, struct sync_timeout timeout)
{
    static const struct sync_lock_calls last = {wait_to_write_lock, give_write_back};
    static const struct sync_lock_calls first = {wait_to_write_before_readers, give_write_back};
    struct rwlock *self = rwlock_of(rwlock);

    if (is_written_by_caller(self))
        return EDEADLK;

    const int error = sync_pthread_wait(prefers_readers(rwlock) ? &last : &first, self, timeout);
    return error ? error : name_writer(self);
}

int sync_pthread_rwlock_wrlock(pthread_rwlock_t *rwlock)
{
    struct rwlock *self = rwlock_of(rwlock);

    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_wrlock)(rwlock);
    return write_quickly(self) ? name_writer(self) : write_slowly(rwlock, SYNC_NO_TIMEOUT);
}

int sync_pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clock,
                                    const struct timespec *time)
{
    struct rwlock *self = rwlock_of(rwlock);
    const struct sync_timeout timeout = {clock, time};

    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_clockwrlock)(rwlock, clock, time);
    if (!is_acceptable(timeout))
        return EINVAL;
    return write_quickly(self) ? name_writer(self) : write_slowly(rwlock, timeout);
}

int sync_pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *time)
{
    return sync_pthread_rwlock_clockwrlock(rwlock, CLOCK_REALTIME, time);
}

int sync_pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock)
{
    struct rwlock *self = rwlock_of(rwlock);

    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_trywrlock)(rwlock);
    return write_quickly(self) || (sync_impl_rwlock_reclaim(&self->lock) && write_quickly(self))
               ? name_writer(self)
               : EBUSY;
}

static inline int end_write(struct rwlock *self)
{
    SYNC_IMPL_STORE(&self->writer, 0, RELAXED);
    if (__libc_single_threaded)
        set_alone(self, 0);
    else
        sync_impl_rwlock_write_release(&self->lock);
    return 0;
}

static inline int end_read(struct rwlock *self)
{
    const uint32_t state = sync_rw_read(&self->lock);

    /* If the word is closed, this is a handler, and its thread is waiting to write. */
    if (__libc_single_threaded && (state & SYNC_RW_READERS) && !(state & SYNC_RW_CLOSED)) {
        set_alone(self, state - SYNC_RW_READER);
        return 0;
    }
    return leave_read_hold(&self->lock) ? 0 : EPERM;
}

/*
 * glibc corrupts a lock that is unlocked while free, or while another thread has it for writing.
 * Here the first fails with EPERM, and the second unlocks.
 */
int sync_pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    struct rwlock *self = rwlock_of(rwlock);

    if (is_shared(rwlock))
        return GLIBC(pthread_rwlock_unlock)(rwlock);
    if (SYNC_IMPL_LOAD(&self->writer, RELAXED))
        return end_write(self);
    if (SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&self->spilled, RELAXED)))
        return end_spilled_read(self);
    return end_read(self);
}

int sync_pthread_rwlock_init(pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attributes)
{
    int shared = PTHREAD_PROCESS_PRIVATE, kind = PTHREAD_RWLOCK_DEFAULT_NP;

    if (attributes) {
        (void)pthread_rwlockattr_getpshared(attributes, &shared);
        (void)pthread_rwlockattr_getkind_np(attributes, &kind);
    }
    if (shared != PTHREAD_PROCESS_PRIVATE)
        return GLIBC(pthread_rwlock_init)(rwlock, attributes);
    memset(rwlock, 0, sizeof(pthread_rwlock_t));
    rwlock->__data.__flags = (unsigned)kind;
    return 0;
}

/* As in glibc, it checks nothing, and the lock still works afterwards. */
int sync_pthread_rwlock_destroy(pthread_rwlock_t *rwlock)
{
    return is_shared(rwlock) ? GLIBC(pthread_rwlock_destroy)(rwlock) : 0;
}

EXPORT_MERGED(sync_pthread_rwlock_init, pthread_rwlock_init, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_destroy, pthread_rwlock_destroy, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_rdlock, pthread_rwlock_rdlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_tryrdlock, pthread_rwlock_tryrdlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_timedrdlock, pthread_rwlock_timedrdlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_clockrdlock, pthread_rwlock_clockrdlock, GLIBC_CLOCK_CALLS);
EXPORT_MERGED(sync_pthread_rwlock_wrlock, pthread_rwlock_wrlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_trywrlock, pthread_rwlock_trywrlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_timedwrlock, pthread_rwlock_timedwrlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_rwlock_clockwrlock, pthread_rwlock_clockwrlock, GLIBC_CLOCK_CALLS);
EXPORT_MERGED(sync_pthread_rwlock_unlock, pthread_rwlock_unlock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_init, __pthread_rwlock_init, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_destroy, __pthread_rwlock_destroy, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_rdlock, __pthread_rwlock_rdlock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_tryrdlock, __pthread_rwlock_tryrdlock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_wrlock, __pthread_rwlock_wrlock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_trywrlock, __pthread_rwlock_trywrlock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_rwlock_unlock, __pthread_rwlock_unlock, GLIBC_FIRST);

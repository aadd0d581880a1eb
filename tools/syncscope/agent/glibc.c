/* The start-up tests: uses each kind of object with the loaded glibc, and checks glibc.h on it. */
#include "agent/glibc.h"

#include <string.h>

#include "agent/bypass.h"
#include "agent/real.h"

/* Until the tests have run the layouts are assumed, but only for reading: nothing is inline. */
struct glibc_layouts glibc = {.mutex = true, .rwlock = true, .spinlock = true, .once = true};

static bool is_unused(const uint64_t *spare_word)
{
    return !spare_word || *spare_word == 0;
}

static bool init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;

    return pthread_mutexattr_init(&attributes) == 0 && set(&attributes, value) == 0 &&
           REAL(pthread_mutex_init)(mutex, &attributes) == 0;
}

static bool confirm_mutex_type(int type)
{
    pthread_mutex_t mutex;

    if (!init_mutex(&mutex, pthread_mutexattr_settype, type) ||
        (mutex_kind(&mutex) & ~MUTEX_NO_ELISION) != type || mutex_state(&mutex) != 0)
        return false;

    bool same = REAL(pthread_mutex_lock)(&mutex) == 0 && mutex_unlock_wakes_nobody(&mutex) &&
                mutex_owner(&mutex) == gettid() && is_unused(mutex_spare_word(&mutex));
    if (type == PTHREAD_MUTEX_RECURSIVE && REAL(pthread_mutex_trylock)(&mutex) == 0) {
        same &= mutex_is_held_twice(&mutex);
        (void)REAL(pthread_mutex_unlock)(&mutex);
    }
    return REAL(pthread_mutex_unlock)(&mutex) == 0 && same && mutex_state(&mutex) == 0 &&
           REAL(pthread_mutex_destroy)(&mutex) == 0 && mutex_kind(&mutex) == MUTEX_DESTROYED;
}

/* An attribute that the system refuses is skipped. So are priorities, which need system calls. */
static bool confirm_mutex(void)
{
    pthread_mutex_t mutex;

    return confirm_mutex_type(PTHREAD_MUTEX_NORMAL) &&
           confirm_mutex_type(PTHREAD_MUTEX_RECURSIVE) &&
           confirm_mutex_type(PTHREAD_MUTEX_ERRORCHECK) &&
           (!init_mutex(&mutex, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED) ||
            mutex_kind(&mutex) == MUTEX_SHARED) &&
           (!init_mutex(&mutex, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST) ||
            mutex_kind(&mutex) == (MUTEX_ROBUST | MUTEX_SHARED));
}

static ptrdiff_t find_id_offset(void)
{
    /* glibc describes this field for debuggers, as three words: its width, count and offset. */
    const uint32_t *field = dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid");

    if (!field || *(const pid_t *)(pthread_self() + field[2]) != gettid())
        return 0;
    return (char *)(pthread_self() + field[2]) - (char *)__builtin_thread_pointer();
}

/* Whether the inline lock and unlock leave a mutex byte for byte as glibc's calls do. */
static bool inline_mutex_is_glibcs(int type)
{
    pthread_mutex_t theirs = {.__data.__kind = type};
    pthread_mutex_t ours = {.__data.__kind = type};

    return REAL(pthread_mutex_lock)(&theirs) == 0 && mutex_trylock_inline(&ours) &&
           memcmp(ours.__size, theirs.__size, sizeof ours.__size) == 0 &&
           (!mutex_unlock_inline(&ours) ||
            (REAL(pthread_mutex_unlock)(&theirs) == 0 &&
             memcmp(ours.__size, theirs.__size, sizeof ours.__size) == 0));
}

static bool confirm_inline_mutex(void)
{
    bool same = glibc.mutex && glibc.id_offset && real_is_libcs(REAL_pthread_mutex_lock) &&
                real_is_libcs(REAL_pthread_mutex_unlock);

    for (int type = 0; same && type <= MUTEX_TYPE_MASK; type++)
        same = inline_mutex_is_glibcs(type);
    return same;
}

static bool confirm_rwlock_mode(pthread_rwlock_t *rwlock, bool writes)
{
    if ((writes ? REAL(pthread_rwlock_wrlock) : REAL(pthread_rwlock_rdlock))(rwlock) != 0)
        return false;

    const bool same = rwlock_may_be_held(rwlock) && rwlock_is_written(rwlock) == writes &&
                      rwlock_writer(rwlock) == (writes ? gettid() : 0) &&
                      is_unused(rwlock_spare_word(rwlock));
    return REAL(pthread_rwlock_unlock)(rwlock) == 0 && same && !rwlock_may_be_held(rwlock);
}

static bool confirm_rwlock(void)
{
    pthread_rwlock_t plain = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_t special;
    pthread_rwlockattr_t attributes;

    (void)pthread_rwlockattr_init(&attributes);
    (void)pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    (void)pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    return confirm_rwlock_mode(&plain, false) && confirm_rwlock_mode(&plain, true) &&
           REAL(pthread_rwlock_init)(&special, &attributes) == 0 &&
           rwlock_may_be_shared(&special) && rwlock_prefers_writers(&special);
}

static bool confirm_spinlock(void)
{
    pthread_spinlock_t lock;

    return REAL(pthread_spin_init)(&lock, PTHREAD_PROCESS_PRIVATE) == 0 && lock == SPINLOCK_FREE &&
           REAL(pthread_spin_lock)(&lock) == 0 && lock == SPINLOCK_HELD &&
           REAL(pthread_spin_unlock)(&lock) == 0 && lock == SPINLOCK_FREE;
}

static pthread_once_t trial_once = PTHREAD_ONCE_INIT;
static int state_during_once;

static void note_once_state(void)
{
    state_during_once = once_state(&trial_once);
}

static bool confirm_once(void)
{
    const int both = ONCE_RUNNING | ONCE_DONE;

    return REAL(pthread_once)(&trial_once, note_once_state) == 0 &&
           (state_during_once & both) == ONCE_RUNNING &&
           (once_state(&trial_once) & both) == ONCE_DONE;
}

union any_object {
    pthread_cond_t condvar;
    pthread_barrier_t barrier;
    sem_t semaphore;
    uint32_t words[16];
};

/* Finds an attribute only if it sets some bits of a single word, and changes nothing else. */
static struct glibc_field difference(union any_object plain, union any_object special)
{
    struct glibc_field field = {0};

    for (unsigned word = 0; word < sizeof plain.words / sizeof *plain.words; word++) {
        if (plain.words[word] == special.words[word])
            continue;
        if (field.mask || (plain.words[word] & ~special.words[word]))
            return (struct glibc_field){0};
        field = (struct glibc_field){word, plain.words[word] ^ special.words[word]};
    }
    return field;
}

static union any_object make_condvar(int sharing, clockid_t clock)
{
    union any_object made = {.words = {0}};
    pthread_condattr_t attributes;

    (void)pthread_condattr_init(&attributes);
    (void)pthread_condattr_setpshared(&attributes, sharing);
    (void)pthread_condattr_setclock(&attributes, clock);
    (void)REAL(pthread_cond_init)(&made.condvar, &attributes);
    return made;
}

static union any_object make_barrier(int sharing, unsigned size)
{
    union any_object made = {.words = {0}};
    pthread_barrierattr_t attributes;

    (void)pthread_barrierattr_init(&attributes);
    (void)pthread_barrierattr_setpshared(&attributes, sharing);
    (void)REAL(pthread_barrier_init)(&made.barrier, &attributes, size);
    return made;
}

static union any_object make_semaphore(bool is_shared)
{
    union any_object made = {.words = {0}};

    (void)REAL(sem_init)(&made.semaphore, is_shared, 0);
    return made;
}

static struct glibc_field find_barrier_size(void)
{
    const union any_object of_three = make_barrier(PTHREAD_PROCESS_PRIVATE, 3);
    const struct glibc_field field = difference(make_barrier(PTHREAD_PROCESS_PRIVATE, 1), of_three);

    return (struct glibc_field){field.word,
                                field.mask && of_three.words[field.word] == 3 ? UINT32_MAX : 0};
}

void glibc_confirm_layouts(void)
{
    const union any_object condvar = make_condvar(PTHREAD_PROCESS_PRIVATE, CLOCK_REALTIME);

    glibc.mutex = !bypass_is_impossible() && confirm_mutex();
    glibc.rwlock = confirm_rwlock();
    glibc.spinlock = confirm_spinlock();
    glibc.once = confirm_once();
    glibc.id_offset = find_id_offset();
    glibc.inline_mutex = confirm_inline_mutex();
    glibc.inline_spinlock = glibc.spinlock && real_is_libcs(REAL_pthread_spin_lock) &&
                            real_is_libcs(REAL_pthread_spin_unlock);
    glibc.condvar_shared =
        difference(condvar, make_condvar(PTHREAD_PROCESS_SHARED, CLOCK_REALTIME));
    glibc.condvar_monotonic =
        difference(condvar, make_condvar(PTHREAD_PROCESS_PRIVATE, CLOCK_MONOTONIC));
    glibc.semaphore_shared = difference(make_semaphore(false), make_semaphore(true));
    glibc.barrier_shared = difference(make_barrier(PTHREAD_PROCESS_PRIVATE, 1),
                                      make_barrier(PTHREAD_PROCESS_SHARED, 1));
    glibc.barrier_size = find_barrier_size();
    atomic_store_explicit(&glibc.knows_block_sizes,
                          real_share_module(REAL_free, REAL_malloc_usable_size) &&
                              real_share_module(REAL_free, REAL_realloc),
                          memory_order_relaxed);
}

/* The symbol versions that older programs were linked to, which must work on the same objects. */
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>

#include "tests/pthread/harness/objects.h"

#ifdef __x86_64__
#define FIRST "GLIBC_2.2.5"
#else
#define FIRST "GLIBC_2.17"
#endif

/* Declares old_NAME, which is linked to that version of NAME and has the type of LIKE. */
#define OLD_AS(name, like, version) \
    __typeof__(like) old_##name;    \
    __asm__(".symver old_" #name ", " #name "@" version)
#define OLD(name, version) OLD_AS(name, name, version)
#define ALIAS(name) OLD_AS(__##name, name, FIRST)

OLD(pthread_mutex_trylock, FIRST);
OLD(pthread_mutex_timedlock, FIRST);
OLD(pthread_mutex_clocklock, "GLIBC_2.30");
OLD(pthread_cond_clockwait, "GLIBC_2.30");
OLD(pthread_rwlock_rdlock, FIRST);
OLD(pthread_rwlock_trywrlock, FIRST);
OLD(pthread_rwlock_clockwrlock, "GLIBC_2.30");
OLD(pthread_rwlock_unlock, FIRST);
OLD(pthread_barrier_wait, FIRST);
OLD(sem_wait, FIRST);
OLD(mtx_trylock, "GLIBC_2.28");
ALIAS(pthread_mutex_init);
ALIAS(pthread_mutex_lock);
ALIAS(pthread_mutex_trylock);
ALIAS(pthread_mutex_unlock);
ALIAS(pthread_mutex_destroy);
ALIAS(pthread_rwlock_init);
ALIAS(pthread_rwlock_rdlock);
ALIAS(pthread_rwlock_tryrdlock);
ALIAS(pthread_rwlock_wrlock);
ALIAS(pthread_rwlock_trywrlock);
ALIAS(pthread_rwlock_unlock);
ALIAS(pthread_rwlock_destroy);

static const struct timespec past;

static void old_mutex_calls_mix_with_new(void)
{
    OK(old_pthread_mutex_trylock(mutex));
    EXPECT(EBUSY, try_mutex());
    EXPECT(ETIMEDOUT, old_pthread_mutex_timedlock(mutex, &past));
    EXPECT(ETIMEDOUT, old_pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &past));
    EXPECT(ETIMEDOUT, old_pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &past));
    EXPECT(thrd_busy, old_mtx_trylock((mtx_t *)mutex));
    OK(unlock());
    OK(old_pthread_mutex_timedlock(mutex, &past));
}

static void mutex_aliases_mix_with_the_standard_names(void)
{
    OK(old___pthread_mutex_lock(mutex));
    EXPECT(EBUSY, old___pthread_mutex_trylock(mutex));
    EXPECT(EBUSY, old___pthread_mutex_destroy(mutex));

    struct task *waiter = start_blocked(lock_and_unlock);
    OK(old___pthread_mutex_unlock(mutex));
    OK(finish(waiter));
    OK(old___pthread_mutex_destroy(mutex));
    OK(old___pthread_mutex_init(mutex, NULL));
    OK(try_mutex());
}

static void old_rwlock_calls_mix_with_new(void)
{
    OK(old_pthread_rwlock_rdlock(rwlock));
    OK(old___pthread_rwlock_rdlock(rwlock));
    OK(old___pthread_rwlock_tryrdlock(rwlock));
    EXPECT(EBUSY, old_pthread_rwlock_trywrlock(rwlock));
    EXPECT(EBUSY, old___pthread_rwlock_trywrlock(rwlock));
    EXPECT(ETIMEDOUT, old_pthread_rwlock_clockwrlock(rwlock, CLOCK_MONOTONIC, &past));

    struct task *writer = start_blocked(pass);
    OK(pthread_rwlock_unlock(rwlock));
    OK(old_pthread_rwlock_unlock(rwlock));
    OK(old___pthread_rwlock_unlock(rwlock));
    OK(finish(writer));
    OK(old___pthread_rwlock_destroy(rwlock));
    OK(old___pthread_rwlock_init(rwlock, NULL));
    OK(old___pthread_rwlock_wrlock(rwlock));
    EXPECT(EBUSY, try_read());
}

static int wait_in_old_call(void)
{
    return variant_is(ON_BARRIER) ? old_pthread_barrier_wait(barrier) : old_sem_wait(semaphore);
}

static void an_old_wait_is_released_by_a_new_call(void)
{
    struct task *waiter = start_blocked(wait_in_old_call);

    release();
    OK(finish(waiter));
}

/* Tools that wrap these functions ask for them so. check-symbols covers every name and version. */
static void dlvsym_finds_the_same_implementation(void)
{
    static const char *const symbols[][2] = {
        {"pthread_mutex_lock", FIRST},
        {"__pthread_mutex_lock", FIRST},
        {"pthread_mutex_trylock", FIRST},
        {"pthread_mutex_trylock", "GLIBC_2.34"},
        {"pthread_cond_wait", FIRST},
#ifdef __x86_64__
        {"pthread_cond_wait", "GLIBC_2.3.2"},
#endif
        {"pthread_cond_clockwait", "GLIBC_2.30"},
        {"cnd_wait", "GLIBC_2.28"},
    };

    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        check_implements(dlvsym(RTLD_DEFAULT, symbols[i][0], symbols[i][1]), symbols[i][0]);
        check_implements(dlvsym(RTLD_NEXT, symbols[i][0], symbols[i][1]), symbols[i][0]);
    }
}

#ifdef __x86_64__
OLD(pthread_cond_init, FIRST);
OLD(pthread_cond_destroy, FIRST);
OLD(pthread_cond_signal, FIRST);
OLD(pthread_cond_broadcast, FIRST);
OLD(pthread_cond_wait, FIRST);
OLD(pthread_cond_timedwait, FIRST);

static int wait_on_old_condvar(void)
{
    OK(lock());
    OK(old_pthread_cond_wait(cond, mutex));
    unlock_held();
    return 0;
}

/* The condvar of before glibc 2.3.2 is used only as far as its first word. */
static void the_old_condvar_works_in_one_word(void)
{
    enum {
        PAGE = 4096
    };
    char *pages = map_memory(2 * PAGE, MAP_PRIVATE);
    const struct timespec soon = time_after(CLOCK_REALTIME, MILLISECOND);

    discard(pages + PAGE);
    cond = (pthread_cond_t *)(pages + PAGE - sizeof(void *));
    OK(lock());
    EXPECT(ETIMEDOUT, old_pthread_cond_timedwait(cond, mutex, &soon));
    CHECK(has_passed(CLOCK_REALTIME, soon));
    OK(unlock());
    OK(old_pthread_cond_destroy(cond));

    memset(cond, 0xa5, sizeof(void *));
    OK(old_pthread_cond_init(cond, NULL));

    struct task *first = start_blocked(wait_on_old_condvar);
    OK(old_pthread_cond_signal(cond));
    OK(finish(first));

    struct task *others[] = {start_blocked(wait_on_old_condvar),
                             start_blocked(wait_on_old_condvar)};
    OK(old_pthread_cond_broadcast(cond));
    OK(finish(others[0]));
    OK(finish(others[1]));
    OK(old_pthread_cond_destroy(cond));
}

static void the_old_condvar_has_only_default_attributes(void)
{
    pthread_condattr_t attributes;

    OK(pthread_condattr_init(&attributes));
    OK(old_pthread_cond_init(cond, &attributes));
    OK(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    EXPECT(EINVAL, old_pthread_cond_init(cond, &attributes));
    OK(pthread_condattr_setclock(&attributes, CLOCK_REALTIME));
    OK(pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED));
    EXPECT(EINVAL, old_pthread_cond_init(cond, &attributes));
}
#endif

int main(int argc, char **argv)
{
    ADD(old_mutex_calls_mix_with_new, ORDINARY | SHARED_MUTEX);
    ADD(mutex_aliases_mix_with_the_standard_names, ORDINARY | SHARED_MUTEX);
    ADD(old_rwlock_calls_mix_with_new, ON_WRITE | ORDINARY | ALL_SHARING);
    ADD(an_old_wait_is_released_by_a_new_call, ON_SEMAPHORE | ON_BARRIER | ALL_SHARING);
    ADD(dlvsym_finds_the_same_implementation, 0);
#ifdef __x86_64__
    ADD(the_old_condvar_works_in_one_word, ALL_MUTEXES);
    ADD(the_old_condvar_has_only_default_attributes, 0);
#endif
    return run_cases(argc, argv);
}

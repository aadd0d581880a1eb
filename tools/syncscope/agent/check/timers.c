/* Wraps timer_create() and timer_delete(), because the kernel has no call that lists the timers. */
#include "agent/check/timers.h"

#include <sys/time.h>

#include "agent/real.h"
#include "agent/signals.h"
#include "base/arena.h"

enum {
    UNUSED,
    BEING_FILLED = -1,
};

/* Records are reused and never freed, so the list needs no lock. */
static struct timer_record {
    struct timer_record *next;
    _Atomic int signal; /* or UNUSED, or BEING_FILLED */
    _Atomic(timer_t) timer;
    _Atomic bool counts_processor_time;
} * _Atomic records;

static struct timer_record *first_record(void)
{
    /* Pairs with the release in claim_record(). */
    return atomic_load_explicit(&records, memory_order_acquire);
}

static struct timer_record *claim_record(void)
{
    struct timer_record *record;

    for (record = first_record(); record; record = record->next) {
        if (atomic_compare_exchange_strong_explicit(&record->signal, &(int){UNUSED}, BEING_FILLED,
                                                    memory_order_relaxed, memory_order_relaxed))
            return record;
    }

    /*
     * Ignore the limit: without this record, a wait that the timer will end could be called a hang.
     */
    const bool ignored = arena_ignore_limit(true);
    record = arena_allocate(sizeof *record);
    (void)arena_ignore_limit(ignored);
    if (!record)
        return NULL;
    atomic_init(&record->signal, BEING_FILLED);
    /* Pairs with the acquire in first_record(). */
    while (!atomic_compare_exchange_weak_explicit(&records, &record->next, record,
                                                  memory_order_release, memory_order_relaxed)) {
    }
    return record;
}

static void note_timer(timer_t timer, clockid_t clock, int signal)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;

    struct timer_record *record = claim_record();
    if (record) {
        atomic_store_explicit(&record->timer, timer, memory_order_relaxed);
        atomic_store_explicit(&record->counts_processor_time,
                              clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID ||
                                  clock == CLOCK_THREAD_CPUTIME_ID,
                              memory_order_relaxed);
        /* Pairs with the acquire in signal_of(). */
        atomic_store_explicit(&record->signal, signal, memory_order_release);
    }
    guard_leave(&guard);
}

static int signal_of(const struct timer_record *record)
{
    /* Pairs with the release in note_timer(). */
    return atomic_load_explicit(&record->signal, memory_order_acquire);
}

static int create_timer(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    const int result = REAL(timer_create)(clock, event, timer);

    if (result == 0 &&
        (!event || event->sigev_notify == SIGEV_SIGNAL || event->sigev_notify == SIGEV_THREAD_ID))
        note_timer(*timer, clock, event ? event->sigev_signo : SIGALRM);
    return result;
}

static int delete_timer(timer_t timer)
{
    for (struct timer_record *record = first_record(); record; record = record->next) {
        if (signal_of(record) > 0 &&
            atomic_load_explicit(&record->timer, memory_order_relaxed) == timer)
            atomic_store_explicit(&record->signal, UNUSED, memory_order_relaxed);
    }
    return REAL(timer_delete)(timer);
}

#define WRAP_VERSION(prefix)                                                                     \
    WRAPPER int prefix##timer_create(clockid_t clock_id, struct sigevent *evp, timer_t *timerid) \
    {                                                                                            \
        return create_timer(clock_id, evp, timerid);                                             \
    }                                                                                            \
                                                                                                 \
    WRAPPER int prefix##timer_delete(timer_t timerid)                                            \
    {                                                                                            \
        return delete_timer(timerid);                                                            \
    }

#ifdef OLDEST_VERSION
/* The oldest symbol version has another type of timer id. It is not wrapped. */
WRAP_VERSION(versioned_libc_)
WRAP_VERSION(versioned_librt_)
__asm__(".symver versioned_libc_timer_create, timer_create@@GLIBC_2.34\n"
        ".symver versioned_libc_timer_delete, timer_delete@@GLIBC_2.34\n"
        ".symver versioned_librt_timer_create, timer_create@GLIBC_2.3.3\n"
        ".symver versioned_librt_timer_delete, timer_delete@GLIBC_2.3.3");
#else
WRAP_VERSION()
#endif

static uint64_t bit_of_signal(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

static uint64_t interval_timer_signal(__itimer_which_t which, int signal)
{
    struct itimerval left;

    return getitimer(which, &left) == 0 && timerisset(&left.it_value) ? bit_of_signal(signal) : 0;
}

uint64_t timers_armed_signals(bool spins)
{
    uint64_t signals = interval_timer_signal(ITIMER_REAL, SIGALRM);

    if (spins)
        signals |= interval_timer_signal(ITIMER_VIRTUAL, SIGVTALRM) |
                   interval_timer_signal(ITIMER_PROF, SIGPROF);
    for (const struct timer_record *record = first_record(); record; record = record->next) {
        const int signal = signal_of(record);
        struct itimerspec left;

        if (signal > 0 &&
            (spins ||
             !atomic_load_explicit(&record->counts_processor_time, memory_order_relaxed)) &&
            timer_gettime(atomic_load_explicit(&record->timer, memory_order_relaxed), &left) == 0 &&
            (left.it_value.tv_sec || left.it_value.tv_nsec))
            signals |= bit_of_signal(signal);
    }
    return signals;
}

uint64_t timers_pending_signals(bool spins)
{
    uint64_t signals = 0;

    for (uint64_t rest = timers_armed_signals(spins); rest; rest &= rest - 1) {
        const int signal = __builtin_ctzll(rest) + 1;

        if (signal_is_handled(signal, false))
            signals |= bit_of_signal(signal);
    }
    return signals;
}

void timers_after_fork(void)
{
    for (struct timer_record *record = first_record(); record; record = record->next)
        atomic_store_explicit(&record->signal, UNUSED, memory_order_relaxed);
}

/* A run whose timeline is awkward to show. */
#include "subject.h"

enum {
    LINKS = 25, /* more locks and threads than one page of the HTML report lists */
};

static pthread_mutex_t links[LINKS];
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static sync_microlock_t named;
static atomic_int wanted;
static bool is_signalled;

static NAMED void wait_for_link(void)
{
    pthread_mutex_t *link = &links[wanted];

    pthread_mutex_lock(link);
    pthread_mutex_unlock(link);
}

/* Each hold overlaps the next, without enclosing it. */
static NAMED void walk_hand_over_hand(void)
{
    pthread_mutex_lock(&links[0]);
    for (int i = 0; i < LINKS; i++) {
        struct waiter waiter = {wait_for_link};

        wanted = i;
        start_waiter(&waiter);
        if (i + 1 < LINKS)
            pthread_mutex_lock(&links[i + 1]);
        sleep_ns(MILLISECOND);
        pthread_mutex_unlock(&links[i]);
        join_thread(waiter.thread);
    }
}

/* Makes the links contended first, since only then are their holds timed from the start. */
static NAMED void contend_for_links(void)
{
    for (int i = 0; i < LINKS; i++) {
        struct waiter waiter = {wait_for_link};

        wanted = i;
        pthread_mutex_lock(&links[i]);
        start_waiter(&waiter);
        pthread_mutex_unlock(&links[i]);
        join_thread(waiter.thread);
    }
}

static NAMED void wait_for_signal(void)
{
    pthread_mutex_lock(&plain_mutex);
    while (!is_signalled)
        pthread_cond_wait(&ready, &plain_mutex);
    pthread_mutex_unlock(&plain_mutex);
}

static NAMED void wake_two(void)
{
    struct waiter waiters[] = {{wait_for_signal}, {wait_for_signal}};

    start_waiter(&waiters[0]);
    start_waiter(&waiters[1]);
    pthread_mutex_lock(&plain_mutex);
    is_signalled = true;
    pthread_mutex_unlock(&plain_mutex);
    pthread_cond_broadcast(&ready);
    join_thread(waiters[0].thread);
    join_thread(waiters[1].thread);
}

static NAMED void wait_with_odd_name(void)
{
    pthread_setname_np(pthread_self(), "<img src=x>\xff\n");
    sync_microlock_lock(&named);
    sync_microlock_unlock(&named);
}

static NAMED void hold_with_odd_name(void)
{
    struct waiter waiter = {wait_with_odd_name};

    sync_name_set(&named, "</script><b>\xff\x1b");
    sync_microlock_lock(&named);
    start_waiter(&waiter);
    sleep_ns(30 * MILLISECOND);
    sync_microlock_unlock(&named);
    join_thread(waiter.thread);
}

static void make_timeline(const char *unused)
{
    (void)unused;
    for (int i = 0; i < LINKS; i++)
        pthread_mutex_init(&links[i], NULL);
    contend_for_links();
    walk_hand_over_hand();
    hold_against(wait_for_plain_mutex);
    wake_two();
    hold_with_odd_name();
}

const struct subject_case timeline_cases[] = {
    {"timeline", make_timeline},
    {0},
};

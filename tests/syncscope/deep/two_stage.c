/*
 * The bug of SCTBench's twostage_100. Each of 99 writers updates two values, under a lock each. The
 * reader fails if some writer has finished the first stage, and none has finished the second.
 *
 * With an argument the reader allows for that, and the program is correct.
 */
#include <stdbool.h>

#include "crowd.h"

static struct stage {
    pthread_mutex_t lock;
    bool is_done;
} first = {.lock = PTHREAD_MUTEX_INITIALIZER}, second = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_fixed;

static void finish(struct stage *stage)
{
    pthread_mutex_lock(&stage->lock);
    stage->is_done = true;
    pthread_mutex_unlock(&stage->lock);
}

static bool is_done(struct stage *stage)
{
    pthread_mutex_lock(&stage->lock);
    const bool done = stage->is_done;
    pthread_mutex_unlock(&stage->lock);
    return done;
}

static void *write_both(void *unused)
{
    finish(&first);
    finish(&second);
    return unused;
}

static void *read_both(void *unused)
{
    if (is_done(&first) && !is_done(&second) && !is_fixed)
        abort();
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    is_fixed = argc > 1;
    run_crowd(write_both, read_both);
}

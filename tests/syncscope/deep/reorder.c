/*
 * The bug of SCTBench's reorder_100. Each of 99 writers sets two variables. The reader fails if it
 * sees one of them set and the other not.
 */
#include <stdatomic.h>

#include "crowd.h"

static atomic_int first, second;

static void *write_both(void *unused)
{
    first = 1;
    second = 1;
    return unused;
}

static void *read_both(void *unused)
{
    if (!(first == 0 && second == 0) && !(first == 1 && second == 1))
        abort();
    return unused;
}

int main(void)
{
    run_crowd(write_both, read_both);
}

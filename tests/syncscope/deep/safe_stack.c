/*
 * The bug of SCTBench's SafeStack, a lock-free list of free cells. A pop claims the link of the top
 * cell before it moves the top, and puts the link back if the top has moved. That does not prevent
 * the ABA problem, so two threads can come to own one cell.
 *
 * Explore it with --no-races. The failure then needs the two owners' accesses to interleave too.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    CELLS = 3,
    THREADS = 3,
    ROUNDS = 2,
    NONE = -1,
};

static struct cell {
    volatile intptr_t owner;
    atomic_int below;
} cells[CELLS] = {{.below = 1}, {.below = 2}, {.below = NONE}};

static atomic_int top, depth = CELLS;

/* It never takes the last cell. */
static int pop(void)
{
    for (;;) {
        if (depth <= 1) {
            sched_yield();
            continue;
        }

        const int cell = top;
        const int below = atomic_exchange(&cells[cell].below, NONE);
        int expected = cell;
        if (below == NONE) {
            sched_yield();
        } else if (atomic_compare_exchange_strong(&top, &expected, below)) {
            depth--;
            return cell;
        } else {
            (void)atomic_exchange(&cells[cell].below, below);
        }
    }
}

static void push(int cell)
{
    int below = top;

    do
        cells[cell].below = below;
    while (!atomic_compare_exchange_strong(&top, &below, cell));
    depth++;
}

static void *use_cells(void *self)
{
    for (int round = 0; round < ROUNDS; round++) {
        const int cell = pop();

        cells[cell].owner = (intptr_t)self;
        if (cells[cell].owner != (intptr_t)self)
            abort();
        push(cell);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (intptr_t i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, use_cells, (void *)i) != 0)
            return EXIT_FAILURE;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

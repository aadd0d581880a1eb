/*
 * The model's scenarios on real threads, with the whole library and its Linux back end, for
 * `syncscope explore`.
 *
 *     sync-explored                 lists them
 *     sync-explored NAME            runs one in the world that it asks for
 *     sync-explored NAME whole      the same, with no spin cut short
 *
 * For check-orders:
 *
 *     sync-explored --orders                          lists the memory orders
 *     sync-explored --weaken INDEX ORDER NAME [whole] gives one of them that __ATOMIC_ value
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../model.h"
#include "microlock/streak.h"
#include "orders.h"
#include "parkinglot/membarrier_rate.h"
#include "parkinglot/slot.h"
#include "steps.h"
#include "wait/offer.h"

enum {
    POISON = 0xa4
};

const struct scenario *model_scenario;
int32_t model_forks;

static _Thread_local unsigned own_index;
static volatile int writers[2];
static volatile uint8_t *freed;
static int64_t skew;

void model_fail(const char *message, struct model_site site)
{
    (void)fprintf(stderr, "%s:%u: %s\n", site.file, site.line, message);
    abort();
}

/*
 * The explorer reports these accesses if they are not ordered. The count also finds those that
 * overlap, which a membarrier between them would otherwise hide.
 */
void model_touch(unsigned variable, struct model_site site)
{
    if (writers[variable]++)
        model_fail("a write races", site);
    writers[variable]--;
}

void model_peek(unsigned variable, struct model_site site)
{
    if (writers[variable])
        model_fail("a read races", site);
}

unsigned model_thread(void)
{
    return own_index;
}

void model_free(const volatile void *address)
{
    freed = (volatile uint8_t *)address;
    *freed = POISON;
}

/* The linker's --wrap sends the library's own calls here. */

__typeof__(sync_platform_now) __real_sync_platform_now, __wrap_sync_platform_now;
__typeof__(sync_platform_sleep) __real_sync_platform_sleep, __wrap_sync_platform_sleep;
__typeof__(sync_platform_membarrier) __real_sync_platform_membarrier,
    __wrap_sync_platform_membarrier;
__typeof__(sync_platform_has_one_cpu) __wrap_sync_platform_has_one_cpu;
__typeof__(sync_membarrier_rate_admit) __wrap_sync_membarrier_rate_admit;
__typeof__(sync_membarrier_rate_repay) __wrap_sync_membarrier_rate_repay;
__typeof__(sync_streak_earns_bias) __wrap_sync_streak_earns_bias;
__typeof__(sync_streak_admit_bias) __wrap_sync_streak_admit_bias;
__typeof__(sync_platform_process_id) __real_sync_platform_process_id,
    __wrap_sync_platform_process_id;

/* One thread runs at a time, and no switch comes between these accesses. */
static MODEL_UNSEEN int64_t add_unseen(int64_t *sum, int64_t addend)
{
    return *sum += addend;
}

int64_t __wrap_sync_platform_now(void)
{
    const int64_t step = model_scenario && model_has(HASTY) ? SYNC_STARVING_TIME : 0;
    const int64_t now = __real_sync_platform_now();

    return now + add_unseen(&skew, step);
}

void __wrap_sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline,
                                bool alone)
{
    __real_sync_platform_sleep(word, expected,
                               deadline >= MODEL_END_OF_TIME ? SYNC_NEVER : deadline - skew, alone);
}

bool __wrap_sync_platform_membarrier(void)
{
    static int64_t calls;

    if (model_has(MEMBARRIER_IN_TURNS) && add_unseen(&calls, 1) == 1) {
        model_interrupt_thread_0();
        return true;
    }
    return !model_has(MEMBARRIER_FAILS) && __real_sync_platform_membarrier();
}

int32_t __wrap_sync_platform_process_id(void)
{
    return __real_sync_platform_process_id() + model_forks;
}

bool __wrap_sync_platform_has_one_cpu(void)
{
    return false;
}

/* The virtual time depends on the schedule, and so serves as a coin. */
bool __wrap_sync_membarrier_rate_admit(size_t slot)
{
    (void)slot;
    return !model_has(RATIONED) || __real_sync_platform_now() / SYNC_MICROSECOND % 2;
}

bool __wrap_sync_membarrier_rate_repay(size_t slot)
{
    (void)slot;
    return true;
}

bool __wrap_sync_streak_earns_bias(const sync_impl_u64 *word, bool is_first_lap)
{
    (void)word, (void)is_first_lap;
    return true;
}

bool __wrap_sync_streak_admit_bias(const sync_impl_u64 *word)
{
    (void)word;
    return true;
}

static void *run_thread(void *index)
{
    own_index = (unsigned)(uintptr_t)index;
    model_scenario->threads[own_index]();
    model_end_steps();
    return NULL;
}

static void run(void)
{
    pthread_t threads[MODEL_MAX_THREADS];
    size_t count = 1;

    if (model_has(QUIET))
        MODEL_ASSERT(sync_membarrier_enable());
    sync_impl_fences_inline = model_has(FENCES_INLINE);
    model_scenario->set_up();
    for (; count < MODEL_MAX_THREADS && model_scenario->threads[count]; count++)
        MODEL_ASSERT(pthread_create(&threads[count], NULL, run_thread, (void *)count) == 0);
    (void)run_thread(NULL);
    while (--count > 0)
        pthread_join(threads[count], NULL);
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++)
        MODEL_ASSERT(sync_buckets[slot].chain == NULL);
    MODEL_ASSERT(!freed || *freed == POISON);
}

int main(int argc, char **argv)
{
    static const struct scenario *const tables[] = {core_scenarios,      primitive_scenarios,
                                                    embedding_scenarios, stopped_scenarios,
                                                    mutex_scenarios,     barrier_scenarios,
                                                    task_scenarios,      runtime_scenarios,
                                                    directed_scenarios,  NULL};
    static struct scenario chosen;

    if (argc == 2 && strcmp(argv[1], "--orders") == 0) {
        model_list_orders();
        return EXIT_SUCCESS;
    }
    if (argc > 4 && strcmp(argv[1], "--weaken") == 0) {
        model_weaken_order(strtoul(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10));
        argc -= 3;
        argv += 3;
    }
    for (size_t i = 0; tables[i]; i++) {
        for (const struct scenario *row = tables[i]; row->name; row++) {
            if (argc == 1)
                puts(row->name);
            else if (strcmp(argv[1], row->name) == 0)
                chosen = *row;
        }
    }
    if (!chosen.name)
        return argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
    chosen.settings |= argc > 2 ? REAL_SPINS : 0;
    model_scenario = &chosen;
    run();
}

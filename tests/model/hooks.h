/* Included ahead of every C file of the model: turns the atomics layer into calls to Relacy. */
#ifndef MODEL_HOOKS_H
#define MODEL_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum model_operation {
    MODEL_LOAD,
    MODEL_STORE,
    MODEL_EXCHANGE,
    MODEL_OR,
    MODEL_AND,
    MODEL_XOR,
    MODEL_ADD,
    MODEL_CAS,
};

struct model_site {
    const char *function;
    const char *file;
    unsigned line;
};

/* Returns the old value. `failure` and `expected` are for MODEL_CAS. */
uint64_t model_atomic(enum model_operation operation, const volatile void *address, uint64_t value,
                      int order, uint64_t expected, int failure, struct model_site site);
void model_fence(struct model_site site);

/* The running thread's index. A scenario's set-up runs as thread 0. */
unsigned model_thread(void);

int64_t model_standby_time(void);

#ifdef __cplusplus
}
#endif

#define MODEL_HERE ((struct model_site){__func__, __FILE__, __LINE__})

/* Under `syncscope explore` explored/orders.h defines the atomics. */
#ifndef MODEL_IS_EXPLORED
#define MODEL_DO(operation, p, value, order) \
    ((__typeof__(*(p)))model_atomic(operation, p, value, __ATOMIC_##order, 0, 0, MODEL_HERE))

#define SYNC_IMPL_LOAD(p, order) MODEL_DO(MODEL_LOAD, p, 0, order)
#define SYNC_IMPL_STORE(p, value, order) ((void)MODEL_DO(MODEL_STORE, p, value, order))
#define SYNC_IMPL_EXCHANGE(p, value, order) MODEL_DO(MODEL_EXCHANGE, p, value, order)
#define SYNC_IMPL_FETCH_OR(p, value, order) MODEL_DO(MODEL_OR, p, value, order)
#define SYNC_IMPL_FETCH_AND(p, value, order) MODEL_DO(MODEL_AND, p, value, order)
#define SYNC_IMPL_FETCH_XOR(p, value, order) MODEL_DO(MODEL_XOR, p, value, order)
/* The shadow has 64 bits, so a 32-bit addend that subtracts needs its sign. */
#define SYNC_IMPL_FETCH_ADD(p, value, order) \
    MODEL_DO(MODEL_ADD, p, (uint64_t)(int32_t)(value), order)
#define SYNC_IMPL_CAS(p, expected, value, success, failure)                                       \
    __extension__({                                                                               \
        const uint64_t model_wanted = *(expected);                                                \
        *(expected) =                                                                             \
            (__typeof__(*(p)))model_atomic(MODEL_CAS, p, value, __ATOMIC_##success, model_wanted, \
                                           __ATOMIC_##failure, MODEL_HERE);                       \
        *(expected) == model_wanted;                                                              \
    })
#define SYNC_IMPL_COMPILER_BARRIER() ((void)0)
#define SYNC_FULL_FENCE() model_fence(MODEL_HERE)
#define SYNC_IMPL_THREAD_ID() ((uintptr_t)(model_thread() + 1) << 12)
#endif

/* Only sizes and times change. */
#define SYNC_IMPL_SLOT_BITS 3
#define SYNC_IMPL_BIAS_RECORD_BITS 2
#define SYNC_INBOX_SIZE 2
#define SYNC_CALLOUT_BITS 3
#define SYNC_REGISTRY_SIZE 1
#define SYNC_SPIN_BATCH 1
#define SYNC_LOCK_UNLOCKS_PER_CHECK 1
#define SYNC_STANDBY_TIME model_standby_time()
#define SYNC_WORDLOCK_TIMEOUT model_standby_time()

#endif

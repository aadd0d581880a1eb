/*
 * Included ahead of every C file of sync-explored. Each memory order other than relaxed is read
 * from a record of its own, so that check-orders can weaken any one of them without a rebuild.
 */
#ifndef MODEL_EXPLORED_ORDERS_H
#define MODEL_EXPLORED_ORDERS_H

#include "../hooks.h"

/* The linker makes an array of these. The alignment keeps a compiler from padding between them. */
struct __attribute__((aligned(32))) model_order {
    int order;
    unsigned line;
    const char *file;
    const char *function;
    const char *operation;
};

/*
 * For a function whose accesses the explorer must not see. It must make no call, or the explorer
 * takes it to synchronize with every other such function. It must also reach memory only through
 * its arguments, since the explorer can mistake the bytes of an address for an atomic instruction.
 */
#define MODEL_UNSEEN __attribute__((no_sanitize("thread"), noinline))

int model_order_of(const struct model_order *record);

/* Prints a line for each record: its index, file, line, function, operation and order. */
void model_list_orders(void);

/* Changes the order of that record, and of its copies in other object files. */
void model_weaken_order(size_t index, int order);

#define MODEL_RECORD(operation, order)                                                      \
    __extension__({                                                                         \
        static struct model_order model_record __attribute__((section("model_orders"))) = { \
            order, __LINE__, __FILE__, __func__, operation};                                \
        model_order_of(&model_record);                                                      \
    })
#define MODEL_RELAXED(operation) __ATOMIC_RELAXED
#define MODEL_ACQUIRE(operation) MODEL_RECORD(operation, __ATOMIC_ACQUIRE)
#define MODEL_RELEASE(operation) MODEL_RECORD(operation, __ATOMIC_RELEASE)
#define MODEL_ACQ_REL(operation) MODEL_RECORD(operation, __ATOMIC_ACQ_REL)
#define MODEL_SEQ_CST(operation) MODEL_RECORD(operation, __ATOMIC_SEQ_CST)

#define SYNC_IMPL_LOAD(p, order) __atomic_load_n(p, MODEL_##order("load"))
#define SYNC_IMPL_STORE(p, value, order) __atomic_store_n(p, value, MODEL_##order("store"))
#define SYNC_IMPL_EXCHANGE(p, value, order) __atomic_exchange_n(p, value, MODEL_##order("exchange"))
#define SYNC_IMPL_FETCH_OR(p, value, order) __atomic_fetch_or(p, value, MODEL_##order("or"))
#define SYNC_IMPL_FETCH_AND(p, value, order) __atomic_fetch_and(p, value, MODEL_##order("and"))
#define SYNC_IMPL_FETCH_XOR(p, value, order) __atomic_fetch_xor(p, value, MODEL_##order("xor"))
#define SYNC_IMPL_FETCH_ADD(p, value, order) __atomic_fetch_add(p, value, MODEL_##order("add"))
#define SYNC_IMPL_CAS(p, expected, value, success, failure)                        \
    __atomic_compare_exchange_n(p, expected, value, false, MODEL_##success("cas"), \
                                MODEL_##failure("failed-cas"))
#define SYNC_IMPL_COMPILER_BARRIER() __asm__ __volatile__("" ::: "memory")
#define SYNC_FULL_FENCE() __atomic_thread_fence(MODEL_SEQ_CST("fence"))

#endif

/*
 * Park hooks: a runtime's functions, run before a thread sleeps in libsync and after it wakes, to
 * drop an interpreter lock or enter a GC-safe state. examples/python has a whole use.
 *
 *     static void *drop(void *vm) { return vm_is_entered(vm) ? vm_leave(vm) : NULL; }
 *     static void retake(void *vm, void *saved) { if (saved) vm_enter(vm, saved); }
 *
 *     static const sync_park_hooks_t hooks = {drop, retake, &the_vm};
 *     sync_park_hooks_add(&hooks);
 *
 * Contract
 *   - Hooks are process-wide: they run on every thread that sleeps in any libsync wait. They do not
 *     run for a wait that ends while it spins, nor for libsync's own brief internal locks.
 *   - Each pair runs exactly once a sleep, whatever signals or spurious wakes interrupt it. A sleep
 *     can turn out to be needless, and a wait that loses a race sleeps again.
 *   - A hook may use libsync and block, even on the object that its thread is waiting for. Those
 *     waits run no hooks. errno is restored after a hook, and it cannot be cancelled.
 *   - A hook must return, and must not fork, except that after_wake may call pthread_exit().
 *   - Hooks do not replace the sleep. The thread really blocks, so fibers are not supported.
 *
 * A hook that blocks strands nothing
 *   - before_sleep runs before the thread queues. A condvar's waiter has to queue first, so a
 * signal that finds it there goes to the next waiter as well.
 *   - A thread that gets a lock or a permit in its sleep gives it back, runs after_wake, and tries
 *     again. So even unlock_fair only lets it compete.
 *   - If that makes it lose a lock, it keeps the lock through its next after_wake. After 1 ms any
 *     thread that waits for the lock takes it away; a trylock does not. Each such loss makes that
 *     time four times longer, up to a second. A permit is always given back.
 *   - A signal or notify_one also goes to the next waiter if after_wake takes more than 50 ms, and
 * a signal does if its thread has to sleep again for the lock.
 *   - A child of fork cannot take a lock away. Before a fork, take the locks that the child needs.
 *   - What sync_parkinglot_park() was handed is the caller's to look after.
 */
#ifndef SYNC_HOOKS_H
#define SYNC_HOOKS_H

#include <sync/impl/base.h>

SYNC_IMPL_BEGIN

/* Either function may be NULL. `saved` is what before_sleep returned for this sleep. */
typedef struct sync_park_hooks {
    void *(*before_sleep)(void *context);
    void (*after_wake)(void *context, void *saved);
    void *context;
} sync_park_hooks_t;

/*
 * Applies to sleeps that begin afterwards. The struct is not copied. Several sets nest, in no
 * given order. Returns false if this one is added already, or if 8 are.
 */
SYNC_API bool sync_park_hooks_add(const sync_park_hooks_t *hooks);

/*
 * Does not wait: a sleep that is under way still finishes its pair, and the struct, its functions
 * and its context must outlast that. Returns false if it was not added.
 */
SYNC_API bool sync_park_hooks_remove(const sync_park_hooks_t *hooks);

SYNC_IMPL_END

#endif

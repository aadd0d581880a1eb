/*
 * Park hooks: a runtime's functions, run before a thread sleeps in libsync and after it wakes, to
 * drop an interpreter lock or enter a GC-safe state. examples/python is a complete example.
 *
 *     static void *drop(void *vm, sync_park_key_t key) { return vm_leave_if_entered(vm); }
 *     static void retake(void *vm, void *saved) { if (saved) vm_enter(vm, saved); }
 *
 *     static const sync_park_hooks_t hooks = {drop, retake, &the_vm};
 *     sync_park_hooks_add(&hooks);
 *
 * Contract
 *   - Hooks are process-wide: they run on every thread that sleeps in any libsync wait. They do not
 *     run for a wait that ends while it spins, nor for libsync's own brief internal locks.
 *   - Each pair of hooks runs exactly once for each sleep, whatever signals or spurious wakes
 *     interrupt it. A sleep can turn out to be needless, and a wait that loses a race sleeps again.
 *   - A hook may use libsync and block, even on the object that its thread is waiting for. Those
 *     waits run no hooks. errno is restored after a hook, and it cannot be cancelled.
 *   - A hook must return, and must not fork, except that after_wake may call pthread_exit().
 *   - Hooks do not replace the sleep. For that see sync/parker.h, whose tasks run no hooks.
 *
 * A hook that blocks does not hold up other threads for long:
 *
 *   The thread waits for   While its hook runs
 *   a lock                 It does not hold the lock, and tries again afterwards, even after an
 *                          unlock_fair. If it loses then, it has a lease on the lock the next time.
 *   a permit               It does not hold the permit, and tries again afterwards.
 *   a signal or a notify   If the thread was chosen, the next waiter is woken too, within 100 ms.
 *   a token from a park    It is in no queue. The caller is responsible for what it was handed.
 *
 * A lease lets the thread keep the lock during after_wake, for a limited time. After 1 ms, any
 * thread that waits for the lock may revoke the lease. Each revocation makes the next lease four
 * times longer, up to a second. A trylock, or a child of fork, finds a leased lock held.
 */
#ifndef SYNC_HOOKS_H
#define SYNC_HOOKS_H

#include <sync/parkinglot.h>

SYNC_IMPL_BEGIN

/*
 * Either function may be NULL. `key` is the object and its SYNC_PARK_KIND_, as an observer sees it.
 * `saved` is what before_sleep returned for this sleep.
 */
typedef struct sync_park_hooks {
    void *(*before_sleep)(void *context, sync_park_key_t key);
    void (*after_wake)(void *context, void *saved);
    void *context;
} sync_park_hooks_t;

/*
 * Applies in full to waits that begin afterwards. The struct is not copied. Several sets nest, in
 * no given order. Returns false if this one is added already, or if 8 are.
 */
SYNC_API bool sync_park_hooks_add(const sync_park_hooks_t *hooks);

/*
 * Does not wait: a sleep that is under way still finishes its pair, and the struct, its functions
 * and its context must outlast that. So do not unload them while other threads use libsync.
 * Returns false if it was not added.
 */
SYNC_API bool sync_park_hooks_remove(const sync_park_hooks_t *hooks);

SYNC_IMPL_END

#endif

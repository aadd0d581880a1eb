/*
 * Attributes for clang's -Wthread-safety. Other compilers ignore them.
 *
 *     static sync_microlock_t lock;
 *     static int balance SYNC_GUARDED_BY(lock);
 *     static void pay(int amount) SYNC_REQUIRES(lock);
 *
 * In C, clang 14 lets an attribute name a global or a parameter, but not another member of the
 * same struct.
 */
#ifndef SYNC_ANNOTATIONS_H
#define SYNC_ANNOTATIONS_H

#ifdef __clang__
#define SYNC_IMPL_ANALYSIS(attribute) __attribute__((attribute))
#else
#define SYNC_IMPL_ANALYSIS(attribute)
#endif

/* On data: the lock protects the variable, or what the pointer points to. */
#define SYNC_GUARDED_BY(lock) SYNC_IMPL_ANALYSIS(guarded_by(lock))
#define SYNC_PT_GUARDED_BY(lock) SYNC_IMPL_ANALYSIS(pt_guarded_by(lock))

/* On a lock: its place in the lock order. */
#define SYNC_ACQUIRED_BEFORE(...) SYNC_IMPL_ANALYSIS(acquired_before(__VA_ARGS__))
#define SYNC_ACQUIRED_AFTER(...) SYNC_IMPL_ANALYSIS(acquired_after(__VA_ARGS__))

/* On a function: what its caller must hold, or must not. */
#define SYNC_REQUIRES(...) SYNC_IMPL_ANALYSIS(requires_capability(__VA_ARGS__))
#define SYNC_EXCLUDES(...) SYNC_IMPL_ANALYSIS(locks_excluded(__VA_ARGS__))

/* On a function: what it does to a lock. SYNC_TRY_ACQUIRES first takes the result for success. */
#define SYNC_ACQUIRES(...) SYNC_IMPL_ANALYSIS(acquire_capability(__VA_ARGS__))
#define SYNC_TRY_ACQUIRES(...) SYNC_IMPL_ANALYSIS(try_acquire_capability(__VA_ARGS__))
#define SYNC_RELEASES(...) SYNC_IMPL_ANALYSIS(release_capability(__VA_ARGS__))
#define SYNC_ASSERTS_HELD(lock) SYNC_IMPL_ANALYSIS(assert_capability(lock))
#define SYNC_RETURNS_LOCK(lock) SYNC_IMPL_ANALYSIS(lock_returned(lock))
#define SYNC_NO_THREAD_SAFETY_ANALYSIS SYNC_IMPL_ANALYSIS(no_thread_safety_analysis)

/* The same for a read or upgradable hold of an rwlock, which lets guarded data be read. */
#define SYNC_REQUIRES_SHARED(...) SYNC_IMPL_ANALYSIS(requires_shared_capability(__VA_ARGS__))
#define SYNC_ACQUIRES_SHARED(...) SYNC_IMPL_ANALYSIS(acquire_shared_capability(__VA_ARGS__))
#define SYNC_TRY_ACQUIRES_SHARED(...) SYNC_IMPL_ANALYSIS(try_acquire_shared_capability(__VA_ARGS__))
#define SYNC_RELEASES_SHARED(...) SYNC_IMPL_ANALYSIS(release_shared_capability(__VA_ARGS__))
#define SYNC_ASSERTS_HELD_SHARED(lock) SYNC_IMPL_ANALYSIS(assert_shared_capability(lock))

/* On a struct: it is a lock, which diagnostics call by `name`. */
#define SYNC_CAPABILITY(name) SYNC_IMPL_ANALYSIS(capability(name))

#endif

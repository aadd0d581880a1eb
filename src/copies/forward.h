/* The calls that a copy passes to the primary: see copies.h. */
#ifndef SYNC_COPIES_FORWARD_H
#define SYNC_COPIES_FORWARD_H

#include <sync/all.h>

#include "copies/copies.h"
#include "platform/linkage.h"

/* Every exported function that is not inline, except those that touch only their arguments. */
/* clang-format off */
#define SYNC_ENTRY_POINTS(each) \
    each(sync_barrier_wait) \
    each(sync_frames_request_return) \
    each(sync_frames_switch) \
    each(sync_impl_atomic_notify) \
    each(sync_impl_atomic_sleep) \
    each(sync_impl_atomic_sleep_any) \
    each(sync_impl_bitlock_check_held) \
    each(sync_impl_bitlock_checked_lock) \
    each(sync_impl_bitlock_checked_try) \
    each(sync_impl_bitlock_reclaim) \
    each(sync_impl_bitlock_release) \
    each(sync_impl_bitlock_wait) \
    each(sync_impl_bitlock_wake) \
    each(sync_impl_checker_tell) \
    each(sync_impl_condvar_wait) \
    each(sync_impl_condvar_wait_mutex) \
    each(sync_impl_condvar_wake) \
    each(sync_impl_latch_count_down) \
    each(sync_impl_latch_wait) \
    each(sync_impl_microlock_check_held) \
    each(sync_impl_microlock_checked_lock) \
    each(sync_impl_microlock_checked_try) \
    each(sync_impl_microlock_reclaim) \
    each(sync_impl_microlock_release) \
    each(sync_impl_microlock_release_fair) \
    each(sync_impl_microlock_wait) \
    each(sync_impl_microlock_wake) \
    each(sync_impl_mutex_biased_holds) \
    each(sync_impl_mutex_check_held) \
    each(sync_impl_mutex_checked_lock) \
    each(sync_impl_mutex_checked_try) \
    each(sync_impl_mutex_is_callers) \
    each(sync_impl_mutex_nest) \
    each(sync_impl_mutex_release) \
    each(sync_impl_mutex_release_fair) \
    each(sync_impl_mutex_try) \
    each(sync_impl_mutex_wait) \
    each(sync_impl_mutex_wake) \
    each(sync_impl_once_begin) \
    each(sync_impl_once_call) \
    each(sync_impl_once_end) \
    each(sync_impl_rwlock_check) \
    each(sync_impl_rwlock_downgrade) \
    each(sync_impl_rwlock_read_recursive_try) \
    each(sync_impl_rwlock_read_recursive_wait) \
    each(sync_impl_rwlock_read_release) \
    each(sync_impl_rwlock_read_try) \
    each(sync_impl_rwlock_read_wait) \
    each(sync_impl_rwlock_read_wake) \
    each(sync_impl_rwlock_reclaim) \
    each(sync_impl_rwlock_record) \
    each(sync_impl_rwlock_upgradable_release) \
    each(sync_impl_rwlock_upgradable_wait) \
    each(sync_impl_rwlock_upgrade_try) \
    each(sync_impl_rwlock_upgrade_wait) \
    each(sync_impl_rwlock_write_release) \
    each(sync_impl_rwlock_write_try) \
    each(sync_impl_rwlock_write_wait) \
    each(sync_impl_safepoint_answer) \
    each(sync_impl_semaphore_reclaim) \
    each(sync_impl_semaphore_release) \
    each(sync_impl_semaphore_wait) \
    each(sync_impl_shard_find) \
    each(sync_membarrier_count) \
    each(sync_membarrier_disable) \
    each(sync_membarrier_enable) \
    each(sync_membarrier_is_enabled) \
    each(sync_name_get) \
    each(sync_name_set) \
    each(sync_observer_add) \
    each(sync_observer_remove) \
    each(sync_park_hooks_add) \
    each(sync_park_hooks_remove) \
    each(sync_parker_add) \
    each(sync_parker_remove) \
    each(sync_parkinglot_list) \
    each(sync_parkinglot_park) \
    each(sync_parkinglot_requeue) \
    each(sync_parkinglot_unpark_all) \
    each(sync_parkinglot_unpark_filter) \
    each(sync_parkinglot_unpark_one) \
    each(sync_safepoint_after_fork) \
    each(sync_safepoint_attach) \
    each(sync_safepoint_detach) \
    each(sync_safepoint_enter_blocking) \
    each(sync_safepoint_leave_blocking) \
    each(sync_safepoint_restart_all) \
    each(sync_safepoint_resume) \
    each(sync_safepoint_run) \
    each(sync_safepoint_stop_all) \
    each(sync_safepoint_suspend)
/* clang-format on */

#define SYNC_ENTRY_POINT(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
struct sync_entry_points {
    SYNC_ENTRY_POINTS(SYNC_ENTRY_POINT)
};
#undef SYNC_ENTRY_POINT

/* Atomic. It is set once the primary's constructor has run, and never in another copy. */
extern SYNC_HIDDEN uint8_t sync_is_primary;

static inline const struct sync_entry_points *sync_primary_elsewhere(void)
{
    return SYNC_IMPL_LIKELY(SYNC_IMPL_LOAD(&sync_is_primary, RELAXED)) ? NULL
                                                                       : sync_copy_find_primary();
}

/* The first statement of each entry point, whose argument is a call of that function. */
#define SYNC_FORWARD(call)                                                        \
    do {                                                                          \
        const struct sync_entry_points *const primary = sync_primary_elsewhere(); \
        if (primary)                                                              \
            return primary->call;                                                 \
    } while (0)

#define SYNC_FORWARD_VOID(call)                                                   \
    do {                                                                          \
        const struct sync_entry_points *const primary = sync_primary_elsewhere(); \
        if (primary) {                                                            \
            primary->call;                                                        \
            return;                                                               \
        }                                                                         \
    } while (0)

#endif

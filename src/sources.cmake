# The library, less its back end. The build, the single-file build and the model check share this.
set(libsync_sources
    exports.c
    init.c
    layout.c
    version.c
    platform/deadline.c
    platform/portable.c
    parkinglot/bucket.c
    parkinglot/fork.c
    parkinglot/inbox.c
    parkinglot/membarrier.c
    parkinglot/membarrier_rate.c
    parkinglot/membarrier_switch.c
    parkinglot/park.c
    parkinglot/queue.c
    parkinglot/requeue.c
    parkinglot/slot.c
    parkinglot/table.c
    parkinglot/unpark.c
    parkinglot/waiter.c
    parkinglot/wakeup.c
    parkinglot/wordlock.c
    wait/callout.c
    wait/hooks.c
    wait/lease.c
    wait/list.c
    wait/loop.c
    wait/names.c
    wait/observers.c
    wait/offer.c
    wait/park_calls.c
    wait/preloaded.c
    wait/registry.c
    wait/sleep.c
    wait/sleep_wrapper.c
    wait/spin_history.c
    wait/standby.c
    wait/task.c
    atomicwait/atomic_wait.c
    atomicwait/wait_any.c
    microlock/acquire.c
    microlock/bias.c
    microlock/checked.c
    microlock/handoff.c
    microlock/lockword.c
    microlock/owners.c
    microlock/queue.c
    microlock/release.c
    microlock/spin.c
    microlock/streak.c
    primitives/backoff.c
    primitives/barrier.c
    primitives/condvar.c
    primitives/latch.c
    primitives/mutex.c
    primitives/once.c
    primitives/rwlock_checked.c
    primitives/rwlock_claim.c
    primitives/rwlock_read.c
    primitives/rwlock_shards.c
    primitives/rwlock_transfer.c
    primitives/rwlock_write.c
    primitives/semaphore.c
    runtime/calls.c
    runtime/drain.c
    runtime/frames.c
    runtime/group.c
    runtime/leave.c
    runtime/mutator.c
    runtime/monitor.c
    runtime/suspend.c)

# The back ends. With election.c, several copies of the library in a process find each other.
set(libsync_linux_sources copies/election.c platform/common.c platform/linux.c)
set(libsync_posix_sources copies/election.c platform/common.c platform/fenced.c platform/posix.c)
set(libsync_macos_sources copies/alone.c platform/common.c platform/fenced.c platform/macos.c)
set(libsync_freebsd_sources copies/alone.c platform/common.c platform/fenced.c platform/freebsd.c)
set(libsync_windows_sources copies/alone.c platform/windows.c platform/windows_thread.c)

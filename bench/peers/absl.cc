#include <absl/base/call_once.h>
#include <absl/synchronization/mutex.h>

#define peer_lock_t absl::Mutex
#define peer_lock(lock) (lock)->Lock()
#define peer_unlock(lock) (lock)->Unlock()
#include "bench/peers/lock_loops.h"

#define peer_condvar_t absl::CondVar
#define peer_condvar_wait(condvar, lock) (condvar)->Wait(lock)
#define peer_signal(condvar) (condvar)->Signal()
#define peer_broadcast(condvar) (condvar)->SignalAll()
#include "bench/peers/condvar_loops.h"

#define peer_rwlock_t absl::Mutex
#define peer_read_lock(lock) (lock)->ReaderLock()
#define peer_read_unlock(lock) (lock)->ReaderUnlock()
#define peer_write_lock peer_lock
#define peer_write_unlock peer_unlock
#include "bench/peers/rwlock_loops.h"

#define peer_once_t absl::once_flag
#define peer_once(once) absl::call_once(*(once), count_init)
#include "bench/peers/once_loops.h"

// Debian builds absl with its deadlock detector on, which production builds do not pay for.
__attribute__((constructor)) static void turn_off_deadlock_detection()
{
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

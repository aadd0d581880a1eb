#include <absl/synchronization/mutex.h>

#define peer_lock_t absl::Mutex
#define peer_lock(lock) (lock)->Lock()
#define peer_unlock(lock) (lock)->Unlock()
#include "bench/peers/lock_loops.h"

// Debian builds absl with its deadlock detector on, which production builds do not pay for.
__attribute__((constructor)) static void turn_off_deadlock_detection()
{
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

/* The shortcuts for spins and standby. The linker's --wrap sends the library's own calls here. */
#include "microlock/spin.h"
#include "model.h"
#include "wait/loop.h"

__typeof__(sync_spin_for_lock) __real_sync_spin_for_lock, __wrap_sync_spin_for_lock;
__typeof__(sync_block_spin) __real_sync_block_spin, __wrap_sync_block_spin;

enum sync_spin_result __wrap_sync_spin_for_lock(const struct sync_lockword *lock,
                                                struct sync_waiter *queued, int64_t duration)
{
    if (model_has(REAL_SPINS))
        return __real_sync_spin_for_lock(lock, queued, duration);
    return model_has(SPINS_END_BUSY) ? SYNC_SPIN_BUSY : SYNC_SPIN_STALLED;
}

bool __wrap_sync_block_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    return model_has(REAL_SPINS) ? __real_sync_block_spin(block, is_over) : is_over(block);
}

int64_t model_standby_time(void)
{
    return model_has(WAITER_STOPS) ? 16 * SYNC_MILLISECOND : MODEL_END_OF_TIME;
}

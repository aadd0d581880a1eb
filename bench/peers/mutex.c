#include <sync/mutex.h>

#define peer_lock_t sync_mutex_t
#define peer_lock sync_mutex_lock
#define peer_unlock sync_mutex_unlock
#include "bench/peers/lock_loops.h"

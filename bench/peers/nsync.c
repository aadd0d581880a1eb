#include <nsync_mu.h>

#define peer_lock_t nsync_mu
#define peer_lock nsync_mu_lock
#define peer_unlock nsync_mu_unlock
#include "bench/peers/lock_loops.h"

#include <nsync.h>

#define peer_lock_t nsync_mu
#define peer_lock nsync_mu_lock
#define peer_unlock nsync_mu_unlock
#include "bench/peers/lock_loops.h"

#define peer_condvar_t nsync_cv
#define peer_condvar_wait nsync_cv_wait
#define peer_signal nsync_cv_signal
#define peer_broadcast nsync_cv_broadcast
#include "bench/peers/condvar_loops.h"

#define peer_rwlock_t nsync_mu
#define peer_read_lock nsync_mu_rlock
#define peer_read_unlock nsync_mu_runlock
#define peer_write_lock nsync_mu_lock
#define peer_write_unlock nsync_mu_unlock
#include "bench/peers/rwlock_loops.h"

#define peer_once_t nsync_once
#define peer_once(once) nsync_run_once(once, count_init)
#include "bench/peers/once_loops.h"

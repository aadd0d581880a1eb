#include <pthread.h>

#define peer_lock_t pthread_mutex_t
#define peer_lock pthread_mutex_lock
#define peer_unlock pthread_mutex_unlock
#include "bench/peers/lock_loops.h"

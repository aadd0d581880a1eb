#include <Python.h>

#define peer_lock_t PyMutex
#define peer_lock PyMutex_Lock
#define peer_unlock PyMutex_Unlock
#include "bench/peers/lock_loops.h"

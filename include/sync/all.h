/* All of libsync. */
#ifndef SYNC_ALL_H
#define SYNC_ALL_H

#include <sync/annotations.h>
#include <sync/atomic_wait.h>
#include <sync/barrier.h>
#include <sync/bitlock.h>
#include <sync/condvar.h>
#include <sync/deadline.h>
#include <sync/frames.h>
#include <sync/hooks.h>
#include <sync/impl/tool.h>
#include <sync/latch.h>
#include <sync/membarrier.h>
#include <sync/microlock.h>
#include <sync/mutex.h>
#include <sync/observer.h>
#include <sync/once.h>
#include <sync/parker.h>
#include <sync/parkinglot.h>
#include <sync/rwlock.h>
#include <sync/safepoint.h>
#include <sync/semaphore.h>
#include <sync/version.h>

#endif

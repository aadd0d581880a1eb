/* All of libsync. */
#ifndef SYNC_ALL_H
#define SYNC_ALL_H

#include <sync/annotations.h>
#include <sync/atomic_wait.h>
#include <sync/bitlock.h>
#include <sync/deadline.h>
#include <sync/membarrier.h>
#include <sync/microlock.h>
#include <sync/parkinglot.h>

#endif

/*
 * Offers: revocable hand-offs. A lock or a permit is kept for a sleeper that has waited too long,
 * but only for a limited time. This file decides that time.
 *
 * The sleeper does not own what it is offered. It must wake and accept, and once the offer has
 * expired any other thread may take the object. An offer lasts longer the longer its sleeper has
 * waited, so one that is merely slow to get a processor is served in the end. After an offer has
 * kept an object idle, no offers are made for a much longer pause, which bounds their total cost.
 *
 * Each primitive keeps what is on offer in its own state. The records here hold only the times.
 * They are found by a hash and are not locked, so one can be overwritten, which ends its offer
 * early. Every call is async-signal-safe.
 */
#ifndef SYNC_WAIT_OFFER_H
#define SYNC_WAIT_OFFER_H

#include <sync/parkinglot.h>

#include "platform/platform.h"

/* A sleeper may be overtaken for this long before it asks for an offer. */
#define SYNC_STARVING_TIME SYNC_MILLISECOND

/* On an idle machine, nine woken threads in ten run within this. */
#define SYNC_SHORTEST_OFFER (100 * SYNC_MICROSECOND)

/* On a busy one, a thread of normal priority runs within a few time slices. */
#define SYNC_LONGEST_OFFER (20 * SYNC_MILLISECOND)

/*
 * Asks for the next release to be offered to the caller. `since` is when its wait began, which also
 * identifies it. Of several that ask, the oldest is served. To ask again ends the last offer.
 */
void sync_offer_request(sync_park_key_t key, int64_t since);

/*
 * The same, but only if the caller has waited for SYNC_STARVING_TIME, and the key has had no offer
 * for as long. Returns whether the standing request is the caller's.
 */
bool sync_offer_request_if_starving(sync_park_key_t key, int64_t since);

bool sync_offer_is_for(sync_park_key_t key, int64_t since);

/* By a waker. Returns when the offer expires, or 0 if none is requested or offers are paused. */
int64_t sync_offer_begin(sync_park_key_t key);

/* The same, but during a pause it makes an offer that lasts for SYNC_SHORTEST_OFFER. */
int64_t sync_offer_begin_at_least_shortest(sync_park_key_t key);

/* True once in each interval of the requester's wait: time to check that it can still run. */
bool sync_offer_is_probe_due(sync_park_key_t key, int64_t interval);

/* 0 if there is no offer. */
int64_t sync_offer_expiry(sync_park_key_t key);

/* The offer was accepted or taken back, or its sleeper has left. This ends the request too. */
void sync_offer_end(sync_park_key_t key);

/* In a child of fork. */
void sync_offers_forget(void);

#endif

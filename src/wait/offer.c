#include "wait/offer.h"

#include <sync/impl/slot.h>

#include "platform/cpu.h"

enum {
    OFFER_BITS = 8,
    /* An offer lasts for this fraction of the time that its sleeper has waited. */
    WAITED_PER_OFFER = 8,
    /*
     * Time beyond the shortest offer is paid for by a pause this many times as long. The thread
     * that an offer displaces loses about as much again, in waiting for its processor.
     */
    PAUSE_PER_IDLE = 256,
};

/* The pause for one offer. None is made meanwhile, so this bounds how long a sleeper starves. */
#define LONGEST_PAUSE (2 * SYNC_SECOND)

/* A thread that slept until an offer expired can wait a time slice more for its processor. */
#define LONGEST_LATENESS (4 * SYNC_MILLISECOND)

/* Every field is atomic, and every access relaxed. */
static struct offer {
    _Alignas(SYNC_CACHE_LINE) uintptr_t id;
    int64_t since; /* 0 if nobody has asked */
    int64_t began, expiry;
    int64_t paid_until;
    int64_t probed_at;
} offers[1 << OFFER_BITS];

/* This much idle time needs no pause, so that one hiccup does not suspend fairness. */
#define FREE_IDLE_TIME (2 * SYNC_MILLISECOND)

static uintptr_t id_of(sync_park_key_t key)
{
    return (uintptr_t)key.address + key.kind;
}

static struct offer *offer_for(sync_park_key_t key)
{
    return &offers[sync_impl_hash((const void *)id_of(key), OFFER_BITS)];
}

static int64_t requested_since(sync_park_key_t key)
{
    const struct offer *offer = offer_for(key);

    return SYNC_IMPL_LOAD(&offer->id, RELAXED) == id_of(key)
               ? SYNC_IMPL_LOAD(&offer->since, RELAXED)
               : 0;
}

void sync_offer_request(sync_park_key_t key, int64_t since)
{
    struct offer *offer = offer_for(key);
    const int64_t other = requested_since(key);

    if (other && other < since)
        return;
    if (!other || other == since)
        SYNC_IMPL_STORE(&offer->expiry, 0, RELAXED);
    SYNC_IMPL_STORE(&offer->id, id_of(key), RELAXED);
    SYNC_IMPL_STORE(&offer->since, since, RELAXED);
}

bool sync_offer_request_if_starving(sync_park_key_t key, int64_t since)
{
    const int64_t long_ago = sync_platform_now() - SYNC_STARVING_TIME;

    if (since <= long_ago && SYNC_IMPL_LOAD(&offer_for(key)->began, RELAXED) <= long_ago)
        sync_offer_request(key, since);
    return sync_offer_is_for(key, since);
}

bool sync_offer_is_for(sync_park_key_t key, int64_t since)
{
    return requested_since(key) == since;
}

static int64_t begin_offer(sync_park_key_t key, bool is_owed_shortest)
{
    struct offer *offer = offer_for(key);
    const int64_t since = requested_since(key);

    if (!since)
        return 0;

    const int64_t now = sync_platform_now();
    const bool is_paused =
        now + PAUSE_PER_IDLE * FREE_IDLE_TIME < SYNC_IMPL_LOAD(&offer->paid_until, RELAXED);
    if (is_paused && !is_owed_shortest)
        return 0;

    const int64_t extra = is_paused ? 0 : (now - since) / WAITED_PER_OFFER;
    const int64_t expiry = now + sync_earlier(SYNC_SHORTEST_OFFER + extra, SYNC_LONGEST_OFFER);
    SYNC_IMPL_STORE(&offer->began, now, RELAXED);
    SYNC_IMPL_STORE(&offer->expiry, expiry, RELAXED);
    return expiry;
}

int64_t sync_offer_begin(sync_park_key_t key)
{
    return begin_offer(key, false);
}

int64_t sync_offer_begin_at_least_shortest(sync_park_key_t key)
{
    return begin_offer(key, true);
}

bool sync_offer_is_probe_due(sync_park_key_t key, int64_t interval)
{
    struct offer *offer = offer_for(key);
    const int64_t now = sync_platform_now();

    if (now - requested_since(key) < interval ||
        now - SYNC_IMPL_LOAD(&offer->probed_at, RELAXED) < interval)
        return false;
    SYNC_IMPL_STORE(&offer->probed_at, now, RELAXED);
    return true;
}

int64_t sync_offer_expiry(sync_park_key_t key)
{
    return requested_since(key) ? SYNC_IMPL_LOAD(&offer_for(key)->expiry, RELAXED) : 0;
}

void sync_offer_end(sync_park_key_t key)
{
    struct offer *offer = offer_for(key);
    const int64_t expiry = sync_offer_expiry(key);

    if (requested_since(key))
        SYNC_IMPL_STORE(&offer->since, 0, RELAXED);
    if (!expiry)
        return;

    /* If it ends long after it expired, nobody wanted the object, so that time does not count. */
    const int64_t now = sync_platform_now();
    const int64_t idle = sync_earlier(now, expiry + LONGEST_LATENESS) -
                         SYNC_IMPL_LOAD(&offer->began, RELAXED) - SYNC_SHORTEST_OFFER;
    const int64_t paid_until = SYNC_IMPL_LOAD(&offer->paid_until, RELAXED);
    if (idle > 0)
        SYNC_IMPL_STORE(&offer->paid_until,
                        (paid_until > now ? paid_until : now) +
                            sync_earlier(PAUSE_PER_IDLE * idle, LONGEST_PAUSE),
                        RELAXED);
}

void sync_offers_forget(void)
{
    for (struct offer *offer = offers; offer < offers + (1 << OFFER_BITS); offer++) {
        if (SYNC_IMPL_LOAD(&offer->since, RELAXED))
            SYNC_IMPL_STORE(&offer->since, 0, RELAXED);
    }
}

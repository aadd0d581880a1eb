/* A lock-free set of the findings that have been sent, with a count of repeats for each. */
#include "agent/check/repeats.h"

#include <stdatomic.h>

#include "agent/channel.h"
#include "agent/intern.h"
#include "model/finding_message.h"

enum {
    REPEATS_PER_MESSAGE = 32
};

struct known_finding {
    struct interned interned;
    uint64_t key;
    struct known_finding *next;
    _Atomic uint64_t unsent_repeats;
    _Atomic unsigned severity; /* the highest that has been sent, or 0 */
};

/* The set cannot be emptied, so a child of fork changes `generation`, which is part of each key. */
static struct intern_set known_set;
static uint64_t generation;
static struct known_finding *_Atomic known_list; /* of this generation */
static int32_t own_process;

void repeats_init(int32_t process)
{
    atomic_store_explicit(&known_list, NULL, memory_order_relaxed);
    generation++;
    own_process = process;
}

bool repeats_count(uint64_t key, unsigned severity)
{
    const uint64_t whole_key[] = {key, generation};
    struct known_finding *known = intern_add(&known_set, &(struct known_finding){.key = key},
                                             sizeof *known, whole_key, sizeof whole_key);

    if (!known)
        return true;

    unsigned sent = atomic_load_explicit(&known->severity, memory_order_relaxed);
    while (sent < severity &&
           !atomic_compare_exchange_weak_explicit(&known->severity, &sent, severity,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    /* The first sender lists it. Pairs with the acquire in repeats_send(). */
    while (sent == 0 &&
           !atomic_compare_exchange_weak_explicit(&known_list, &known->next, known,
                                                  memory_order_release, memory_order_relaxed)) {
    }
    if (sent < severity)
        return true;
    atomic_fetch_add_explicit(&known->unsent_repeats, 1, memory_order_relaxed);
    return false;
}

void repeats_send(void)
{
    struct repeats repeats[REPEATS_PER_MESSAGE];
    size_t count = 0;

    /* Pairs with the release in repeats_count(). */
    for (struct known_finding *known = atomic_load_explicit(&known_list, memory_order_acquire);
         known; known = known->next) {
        repeats[count] = (struct repeats){
            known->key, atomic_exchange_explicit(&known->unsent_repeats, 0, memory_order_relaxed)};
        count += repeats[count].count != 0;
        if (count == REPEATS_PER_MESSAGE || (count && !known->next)) {
            (void)channel_send((struct message_header){.type = MESSAGE_REPEATS,
                                                       .process = own_process,
                                                       .sizes = {count * sizeof *repeats}},
                               repeats, NULL);
            count = 0;
        }
    }
}

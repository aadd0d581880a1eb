/*
 * An open table, in which each wait claims slots of its own. A lookup that races with the end of a
 * wait may get the object of the slot's next user, which at worst blames one release wrongly.
 */
#include "agent/profile/aliases.h"

#include <string.h>

#include "agent/profile/release_filter.h"

enum {
    SLOT_BITS = 12,
    PROBES = 8,
    CLAIMED = 1, /* in place of a word, while the rest of the slot is being filled */
};

static struct alias {
    _Atomic uintptr_t word; /* or 0 */
    _Atomic uintptr_t object;
    _Atomic uint32_t kind;
} aliases[(1 << SLOT_BITS) + PROBES];

static _Atomic bool is_used; /* so that most programs never touch the table */

static _Atomic uint32_t *watch_of(uintptr_t word)
{
    return &release_watches[sync_impl_hash((const void *)word, WATCH_BITS)];
}

void aliases_add(struct alias_list *list, const volatile void *word, const struct object *object)
{
    const size_t first = sync_impl_hash(word, SLOT_BITS);

    if (!atomic_load_explicit(&is_used, memory_order_relaxed))
        atomic_store_explicit(&is_used, true, memory_order_relaxed);
    for (size_t slot = first; slot < first + PROBES && list->count < MAX_ALIASES; slot++) {
        struct alias *alias = &aliases[slot];
        uintptr_t expected = 0;

        /* Pairs with the release in aliases_remove(), so that our stores are the later ones. */
        if (!atomic_compare_exchange_strong_explicit(&alias->word, &expected, CLAIMED,
                                                     memory_order_acquire, memory_order_relaxed))
            continue;
        atomic_store_explicit(&alias->object, (uintptr_t)object->address, memory_order_relaxed);
        atomic_store_explicit(&alias->kind, object->kind, memory_order_relaxed);
        /* Pairs with the acquire in alias_find(). */
        atomic_store_explicit(&alias->word, (uintptr_t)word, memory_order_release);
        atomic_fetch_add_explicit(watch_of((uintptr_t)word), WATCH_ALL, memory_order_relaxed);
        list->slots[list->count++] = (uint16_t)slot;
        return;
    }
}

void aliases_remove(const struct alias_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        /* Pairs with the acquire in aliases_add(). */
        const uintptr_t word =
            atomic_exchange_explicit(&aliases[list->slots[i]].word, 0, memory_order_release);

        atomic_fetch_sub_explicit(watch_of(word), WATCH_ALL, memory_order_relaxed);
    }
}

bool alias_find(const volatile void *word, struct object *object)
{
    const struct alias *first = &aliases[sync_impl_hash(word, SLOT_BITS)];

    if (!atomic_load_explicit(&is_used, memory_order_relaxed) || (uintptr_t)word <= CLAIMED)
        return false;
    for (const struct alias *alias = first; alias < first + PROBES; alias++) {
        /* Pairs with the release in aliases_add(). */
        if (atomic_load_explicit(&alias->word, memory_order_acquire) != (uintptr_t)word)
            continue;
        *object = (struct object){
            (const void *)atomic_load_explicit(&alias->object, memory_order_relaxed),
            .kind = atomic_load_explicit(&alias->kind, memory_order_relaxed)};
        return true;
    }
    return false;
}

void aliases_after_fork(void)
{
    if (atomic_exchange_explicit(&is_used, false, memory_order_relaxed))
        memset(aliases, 0, sizeof aliases);
}

#include "agent/unwind_cache.h"

enum {
    MAX_STEPS = 1 << 16, /* up to 7 MiB a thread. Past it the thread starts again */
    LONGEST_BLIND_STEP = 4096,
};

struct step {
    struct step_key {
        uint64_t from; /* the previous step's number; for a first step, the inverse of its slot */
        uint64_t value;
    } key;
    const uintptr_t *slot; /* NULL in the last step */
    const struct stack *stack;
    uintptr_t likely_value; /* what the slot held last time, and the step that it led to */
    uint32_t likely_step;
};

static struct step_key first_key(const uintptr_t *slot, uintptr_t variant)
{
    return (struct step_key){~(uint64_t)(uintptr_t)slot, variant};
}

const struct stack *unwind_cache_find(struct unwind_cache *cache, const uintptr_t *slot,
                                      uintptr_t variant, struct site_key *site_key)
{
    const struct step_key first = first_key(slot, variant);
    unsigned depth = 0;

    if (cache->epoch != modules_epoch() || cache->steps.count > MAX_STEPS)
        unwind_cache_clear(cache);
    for (uint32_t at = table_find(&cache->steps, &first); at != NO_ROW;) {
        struct step *step = (struct step *)cache->steps.rows + at;

        if (!step->slot) {
            if (site_key) {
                site_key->epoch = cache->epoch;
                site_key->depth = depth;
            }
            return step->stack;
        }
        if (site_key && depth < SITE_DEPTH)
            site_key->frames[depth++] = (struct saved_return){step->slot, *step->slot};
        if (*step->slot != step->likely_value) {
            step->likely_value = *step->slot;
            step->likely_step = table_find(&cache->steps, &(struct step_key){at, *step->slot});
        }
        at = step->likely_step;
    }
    if (site_key)
        site_key_clear(site_key);
    return NULL;
}

void unwind_cache_add(struct unwind_cache *cache, const struct raw_frame *frames, size_t depth,
                      uintptr_t variant, const struct stack *stack)
{
    for (size_t i = 0; i < depth; i++) {
        const uintptr_t step = i ? (uintptr_t)frames[i].slot - (uintptr_t)frames[i - 1].slot : 0;

        if (!frames[i].slot || (step > LONGEST_BLIND_STEP && !stack_is_own(frames[i].slot)))
            return;
    }
    if (!cache->steps.row_size)
        cache->steps = TABLE_OF(struct step);

    const struct step_key first = first_key(frames[0].slot, variant);
    uint32_t at = table_intern(&cache->steps, &first);
    for (size_t i = 0; i < depth && at != NO_ROW; i++) {
        const uint32_t next =
            table_intern(&cache->steps, &(struct step_key){at, frames[i].return_address});
        struct step *step = table_row(&cache->steps, at);

        *step = (struct step){step->key, frames[i].slot, NULL, frames[i].return_address, next};
        at = next;
    }
    if (at != NO_ROW) {
        struct step *last = table_row(&cache->steps, at);

        *last = (struct step){.key = last->key, .stack = stack};
    }
}

void unwind_cache_clear(struct unwind_cache *cache)
{
    table_clear(&cache->steps);
    cache->epoch = modules_epoch();
}

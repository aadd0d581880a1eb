/* One holder at a time, whatever goes on beside the lock. */
#include "stress/stress.h"

void stress_exclusion(const struct trial *trial)
{
    static struct room room;

    run_room(trial, &room, room_step, NULL);
}

static void hot_step(struct worker *worker)
{
    const struct lock_type *type = worker->trial->type;
    struct room *room = worker->shared;

    for (uint32_t burst = roll(worker, 4096); burst > 0; burst--, worker->count++) {
        type->lock(&room->lock);
        room->guarded.visits = room->guarded.visits + 1;
        type->unlock(&room->lock);
    }
    dawdle(worker);
}

void stress_hot(const struct trial *trial)
{
    static struct room room;

    run_room(trial, &room, hot_step, NULL);
}

/* Two locks in each aligned word; the other bytes are ordinary data of the chaos thread. */
enum {
    ROW = 8
};

static _Alignas(ROW) uint8_t row[ROW];
static struct guarded row_guarded[ROW / 2];

static void neighbours_step(struct worker *worker)
{
    const size_t which = roll(worker, ROW / 2);

    pass_through(worker, &row[2 * which + 1], &row_guarded[which]);
}

static void scribble(struct worker *worker, const pthread_t *workers)
{
    static uint8_t expected;

    (void)workers;
    for (volatile uint8_t *byte = row; byte < row + ROW; byte += 2) {
        REQUIRE(*byte == expected, "a lock changed the byte beside it");
        *byte = (uint8_t)(expected + 1);
    }
    expected++;
    dawdle(worker);
}

void stress_neighbours(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, neighbours_step, scribble);

    require_visits(sum_visits(row_guarded, COUNT_OF(row_guarded)), made);
}

/*
 * In each word, bits 0 and 1 are locks. Bit 2 is the parity of lock 0's visits, which it stores as
 * it unlocks. The top four bits are a counter that the chaos thread advances without a lock.
 */
#define PARITY 4U

static uint8_t word_8;
static uint16_t word_16;
static uint32_t word_32;
static _Alignas(8) uint64_t word_64;
static void *const words[] = {&word_8, &word_16, &word_32, &word_64};
static struct guarded word_guarded[2 * COUNT_OF(words)];

static void word_bits_step(struct worker *worker)
{
    const uint32_t width = roll(worker, COUNT_OF(words));
    const uint32_t bit = roll(worker, 2);
    const sync_bitlock_ref_t lock = sync_bitlock_at(words[width], (size_t)1 << width, bit);
    struct guarded *guarded = &word_guarded[2 * width + bit];
    const uint64_t word = sync_bitlock_lock_and_load(lock);

    REQUIRE(bit == 1 || !(word & PARITY) == !(guarded->visits % 2), "unlock_and_store was lost");
    visit(worker, guarded);
    if (bit == 0)
        sync_bitlock_unlock_and_store(lock, PARITY, guarded->visits % 2 * PARITY);
    else if (roll(worker, 16))
        sync_bitlock_unlock(lock);
    else
        sync_bitlock_unlock_fair(lock);
}

#define ADVANCE(word)                                                                       \
    (__atomic_fetch_add(&(word), (__typeof__(word))(UINT64_C(1) << (8 * sizeof(word) - 4)), \
                        __ATOMIC_RELAXED) >>                                                \
     (8 * sizeof(word) - 4))

static void advance_counters(struct worker *worker, const pthread_t *workers)
{
    static uint8_t count;

    (void)workers;
    REQUIRE(ADVANCE(word_8) == count && ADVANCE(word_16) == count && ADVANCE(word_32) == count &&
                ADVANCE(word_64) == count,
            "a bit lock changed other bits of its word");
    count = (uint8_t)((count + 1) % 16);
    dawdle(worker);
}

void stress_word_bits(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, word_bits_step, advance_counters);

    require_visits(sum_visits(word_guarded, COUNT_OF(word_guarded)), made);
}

/* Holds last about as long as deadlines. A lost wake hangs the workers that have no deadline. */
static void timeouts_step(struct worker *worker)
{
    const struct lock_type *type = worker->trial->type;
    struct room *room = worker->shared;
    const sync_deadline_t deadline = worker->index % 4 == 0 ? sync_deadline_never() : soon(worker);

    if (!type->lock_until(&room->lock, deadline)) {
        require_passed(deadline);
        return;
    }
    visit(worker, &room->guarded);
    if (roll(worker, 4) == 0)
        sleep_ns(roll(worker, 100) * MICROSECOND);
    (roll(worker, 4) ? type->unlock : type->unlock_fair)(&room->lock);
}

void stress_timeouts(const struct trial *trial)
{
    static struct room room;

    run_room(trial, &room, timeouts_step, NULL);
}

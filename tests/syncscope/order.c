/* Tests the checker's object table, and compares its lock-order graph with an exhaustive search. */
#include "agent/check/order.h"

#include "agent/check/objects.h"
#include "model/common.h"

enum {
    LOCKS = 7,
    MOST_STEPS = 40,
};

static const struct thread_identity nobody;
static size_t cycles_reported;

static void check_cycle(const struct order_step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ptr_equal(steps[i].to, steps[(i + 1) % count].from);
    cycles_reported++;
}

static struct hold hold_on(const char *lock, bool reads, bool yields)
{
    const struct lock_mode mode = {KIND_RWLOCK, .reads = reads};
    struct known_object *object = object_get(lock, tag_of(mode), NULL);

    assert_non_null(object);
    return (struct hold){lock, object, NULL, object_serial(object), mode, yields ? HOLD_YIELDS : 0};
}

static bool closes_cycle(const struct hold *held, size_t count, struct hold taken)
{
    const struct order_result result = order_note(held, count, &taken, &nobody, check_cycle);

    assert_int_equal(result.limit, CAUSE_USUAL);
    return result.closed_cycle;
}

static void ignore(void *context, struct known_object *object)
{
    (void)context, (void)object;
}

static void forget(const void *start, size_t size)
{
    objects_forget_range((uintptr_t)start, size, ignore, NULL);
}

/* A thread at the moment of a lock call. The sets have a bit for each lock. */
struct moment {
    unsigned reading, writing;
    int wants;
    bool wants_to_read;
};

static bool yields(int lock)
{
    return lock % 2;
}

static bool is_blocked_by(const struct moment *waiter, const struct moment *holder)
{
    const bool readers_block = !waiter->wants_to_read || yields(waiter->wants);

    return (holder->writing | (readers_block ? holder->reading : 0)) >> waiter->wants & 1;
}

/* Whether threads can be at some of the moments at once, each waiting for the next. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool can_deadlock(const struct moment *moments, size_t count, const struct moment *last,
                         struct moment all)
{
    if (last != &moments[count - 1] && is_blocked_by(last, &moments[count - 1]))
        return true;
    for (const struct moment *next = moments; next < moments + count - 1; next++) {
        if (!(all.wants >> next->wants & 1) && !(next->writing & (all.reading | all.writing)) &&
            !(next->reading & all.writing) && is_blocked_by(last, next) &&
            can_deadlock(moments, count, next,
                         (struct moment){all.reading | next->reading, all.writing | next->writing,
                                         .wants = all.wants | 1 << next->wants}))
            return true;
    }
    return false;
}

/* Returns whether the graph found a cycle. */
static bool play(const char *locks, struct moment *moment, size_t most_held, uint64_t *random)
{
    struct hold held[LOCKS];
    size_t count = 0;

    *moment = (struct moment){.wants = (int)(next_random(random) % LOCKS),
                              .wants_to_read = next_random(random) % 3 == 0};
    for (size_t tries = 1 + next_random(random) % most_held; tries > 0; tries--) {
        const int lock = (int)(next_random(random) % LOCKS);
        const bool reads = next_random(random) % 3 == 0;

        if (lock == moment->wants || (moment->reading | moment->writing) >> lock & 1)
            continue;
        *(reads ? &moment->reading : &moment->writing) |= 1U << lock;
        held[count++] = hold_on(locks + lock, reads, yields(lock));
    }
    return closes_cycle(
        held, count, hold_on(locks + moment->wants, moment->wants_to_read, yields(moment->wants)));
}

/*
 * For each seed, makes random lock calls until one can deadlock. Counts the seeds on which the
 * graph disagrees with the exhaustive search.
 */
static void compare(size_t most_held, unsigned *invented, unsigned *missed)
{
    static const char locks[LOCKS];

    *invented = *missed = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct moment moments[MOST_STEPS];
        uint64_t random = seed;

        for (size_t count = 1; count <= MOST_STEPS; count++) {
            const struct moment *newest = &moments[count - 1];
            const bool found = play(locks, &moments[count - 1], most_held, &random);
            const bool real = can_deadlock(
                moments, count, newest,
                (struct moment){newest->reading, newest->writing, .wants = 1 << newest->wants});

            *invented += found && !real;
            *missed += real && !found;
            if (found || real)
                break;
        }
        forget(locks, sizeof locks);
    }
}

TEST(without_gates_it_is_exact)
{
    unsigned invented;
    unsigned missed;

    cycles_reported = 0;
    compare(1, &invented, &missed);
    assert_int_equal(invented + missed, 0);
    assert_in_range(cycles_reported, 2900, 3000);
}

TEST(with_gates_it_invents_nothing_and_seldom_misses)
{
    unsigned invented;
    unsigned missed;

    compare(4, &invented, &missed);
    assert_int_equal(invented, 0);
    assert_in_range(missed, 0, 30);
}

/* Levels must be moved many times for this, and the gaps between them get narrow. */
TEST(a_large_consistent_order_has_no_cycle_until_it_is_broken)
{
    enum {
        COUNT = 3000
    };
    static const char locks[COUNT];
    uint64_t random = 1;

    for (size_t i = 0; i < 11 * COUNT; i++) {
        const bool is_neighbour = i >= 10 * COUNT;
        const size_t low = is_neighbour ? i * 7 % (COUNT - 1) : next_random(&random) % (COUNT - 1);
        const size_t high = low + 1 + (is_neighbour ? 0 : next_random(&random) % (COUNT - 1 - low));

        assert_false(closes_cycle((struct hold[]){hold_on(locks + low, false, false)}, 1,
                                  hold_on(locks + high, false, false)));
    }
    for (size_t low = 0; low < COUNT - 100; low += 97)
        assert_true(closes_cycle((struct hold[]){hold_on(locks + low + 90, false, false)}, 1,
                                 hold_on(locks + low, false, false)));
    forget(locks, sizeof locks);
}

TEST(a_range_takes_just_its_own_objects)
{
    /* These are only keys. They cross the ends of lists, leaves and branches. */
    const char *const base = (const char *)(UINT64_C(1) << 30) - 100;

    for (size_t i = 0; i < 200; i++)
        (void)hold_on(base + i, false, false);
    forget(base + 37, 100);
    for (size_t i = 0; i < 200; i++)
        assert_int_equal(object_find(base + i, KIND_RWLOCK) == NULL, i >= 37 && i < 137);
    forget((const char *)1, (size_t)INT32_MAX);
    assert_false(objects_may_be_in((uintptr_t)base, 200));
}

enum {
    WORKERS = 4
};

static const char crowded[2 + WORKERS * 4];

/* Its locks share their list with the other workers'. Returns NULL if all was as it should be. */
static void *come_and_go(void *first_own)
{
    const char *own = first_own;
    uint64_t embedded = 0;

    for (int round = 0; round < 5000; round++) {
        const struct hold held[] = {hold_on(crowded, true, false),
                                    hold_on(own + round % 2, false, false)};
        const struct known_object *with_embedded_serial =
            object_get(own + 2, KIND_MUTEX, &embedded);
        const struct known_object *seen = object_peek(crowded, KIND_RWLOCK);

        if (closes_cycle(held, 2, hold_on(own + 1 - round % 2, false, false)) ||
            closes_cycle(held, 2, hold_on(crowded + 1, false, false)) ||
            object_serial(with_embedded_serial) != embedded || (seen && seen != held[0].object))
            return first_own;
        embedded = 0;
        forget(own, 2);
    }
    return NULL;
}

TEST(objects_come_and_go_on_many_threads)
{
    pthread_t workers[WORKERS];

    for (size_t i = 0; i < WORKERS; i++)
        workers[i] = start_thread(come_and_go, (void *)&crowded[2 + 4 * i]);
    for (size_t i = 0; i < WORKERS; i++)
        assert_null(join_thread(workers[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_gates_it_is_exact),
        cmocka_unit_test(with_gates_it_invents_nothing_and_seldom_misses),
        cmocka_unit_test(a_large_consistent_order_has_no_cycle_until_it_is_broken),
        cmocka_unit_test(a_range_takes_just_its_own_objects),
        cmocka_unit_test(objects_come_and_go_on_many_threads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The checker's reading of the events of waits and wakes. */
#include "agent/check/waiting.h"

#include "agent/check/faults.h"
#include "agent/check/holds.h"
#include "agent/check/watchdog.h"
#include "agent/collector.h"
#include "agent/events.h"
#include "agent/glibc.h"
#include "agent/timed_lock.h"

static struct known_object *get_object(const struct object *object)
{
    const uint16_t tag = tag_of((struct lock_mode){(uint8_t)object->kind, .bit = object->bit});
    struct known_object *known = object_peek(object->address, tag);

    return known || !object->address ? known : object_get(object->address, tag, NULL);
}

static void count_waiters(struct known_object *object, uint64_t serial, int more)
{
    if (object && object_serial(object) == serial)
        atomic_fetch_add_explicit(&object->number, (uint32_t)more, memory_order_relaxed);
}

/* Ends the innermost waits, and leaves so many. */
static void keep_waits(struct checked_thread *thread, unsigned count) SYNC_REQUIRES(thread->lock)
{
    while (thread->wait_count > count) {
        const struct open_wait *wait = &thread->waits[--thread->wait_count];

        count_waiters(wait->counted_in, wait->serial, -1);
    }
}

static void begin_wait(struct checked_thread *thread, const void *token, const struct wait *wait)
{
    const struct object *object = &wait->object;
    struct open_wait open = {
        .token = token,
        .stack = stack_capture(0),
        .address = object->address,
        .mutex = wait->mutex,
        .joined = wait->thread,
        .mode = {(uint8_t)object->kind, object->bit, wait->reads, wait->timed},
        .yields = object->kind != KIND_RWLOCK || rwlock_prefers_writers(object->address),
        .shared = object->shared,
        .destroys = wait->destroys,
        .deadline = wait->mutex && wait->timed ? *wait->deadline : (struct timespec){0},
        .clock = wait->clock,
        .barrier_size = object->kind == KIND_BARRIER ? barrier_size(object->address) : 0,
    };
    struct known_object *known =
        kind_is_idle(object->kind) || object->name ? get_object(object) : NULL;

    if (known && object->name)
        object_set_name(known, object->name);
    if (known && kind_is_idle(object->kind) && !wait->destroys) {
        if (object->kind == KIND_CONDVAR || object->kind == KIND_BARRIER)
            open.count = object_count(known, object->kind == KIND_BARRIER, NULL);
        open.counted_in = known;
        open.serial = object_serial(known);
        count_waiters(known, open.serial, 1);
    }

    sync_microlock_lock(&thread->lock);
    /* A longjmp has left any that is not further up the stack. */
    unsigned outer = thread->wait_count;
    while (outer && (outer == MAX_NESTED_WAITS || thread->waits[outer - 1].token <= token))
        outer--;
    keep_waits(thread, outer);
    open.number = ++thread->waits_begun;
    thread->waits[thread->wait_count++] = open;
    sync_microlock_unlock(&thread->lock);
}

void event_wait_begins(const void *token, const struct wait *wait)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;

    struct checked_thread *thread = thread_register();
    if (thread)
        begin_wait(thread, token, wait);

    /* Starting the collector calls malloc, and the lock that is wanted may be the allocator's. */
    const bool needs_watching = thread && !wait->timed && collector_is_alone() &&
                                (kind_is_idle(wait->object.kind) || !watchdog_check_lone_thread());
    guard_leave(&guard);
    if (needs_watching)
        collector_start();
}

/*
 * glibc refuses a writer's relock of an rwlock. Few programs look, and so they go on unprotected.
 */
static void judge_refusal(struct checked_thread *thread, const struct open_wait *wait)
{
    const struct hold *hold = holds_find(thread, wait->address, wait->mode);

    if (hold && hold_is_valid(hold) && !hold->mode.reads)
        report_relock(thread, wait->address, wait->mode, CAUSE_REFUSED);
}

bool event_wait_ends(const void *token, enum wait_outcome outcome)
{
    struct checked_thread *thread = this_thread;
    struct guard guard;

    if (!thread || !guard_enter(&guard))
        return false;
    for (unsigned at = thread->wait_count; at-- > 0;) {
        if (thread->waits[at].token != token)
            continue;
        sync_microlock_lock(&thread->lock);
        keep_waits(thread, at);
        sync_microlock_unlock(&thread->lock);
        if (outcome == WAIT_VOID && thread->waits[at].mode.kind == KIND_RWLOCK)
            judge_refusal(thread, &thread->waits[at]);
        if (outcome == WAIT_GAVE_UP && !kind_is_idle(thread->waits[at].mode.kind))
            judge_failure(thread, thread->waits[at].address, thread->waits[at].mode, true);
        break;
    }
    guard_leave(&guard);
    return false;
}

/* Of a lock it is no news, since event_gives_up() has told us. */
__attribute__((noinline)) bool event_releases(const struct release *release)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    struct guard guard;

    if (!kind_is_idle(release->object.kind) || !guard_enter(&guard))
        return true;

    struct checked_thread *thread = thread_register();
    struct known_object *object = get_object(&release->object);
    const uint64_t wakes = release->wakes_all ? UINT64_C(1) << 32 : 1;

    /* A thread's last key destructors run after its record has gone. */
    if (object && !thread) {
        (void)object_count(object, wakes, NULL);
    } else if (object) {
        const struct stack *site =
            thread_find_habit(thread, slot, (uintptr_t)release->object.kind)->hold.site;

        (void)object_count(
            object, wakes,
            &(struct last_wake){site, thread->who,
                                atomic_load_explicit(&object->number, memory_order_relaxed) == 0});
    }
    guard_leave(&guard);
    return true;
}

static bool may_have_timed_out(const struct open_wait *wait)
{
    struct timespec now;

    return wait->mode.may_fail &&
           (clock_gettime(wait->clock, &now) != 0 || now.tv_sec > wait->deadline.tv_sec ||
            (now.tv_sec == wait->deadline.tv_sec && now.tv_nsec >= wait->deadline.tv_nsec));
}

/* Another process may have woken the waiters of a shared object. */
static bool is_waiting_on(struct checked_thread *thread, const struct known_object *object,
                          struct open_wait *wait)
{
    if (thread_life(thread) != LIFE_ALIVE || !lock_with_timeout(&thread->lock))
        return false;
    *wait = thread->wait_count && !thread->is_cancelled ? thread->waits[thread->wait_count - 1]
                                                        : (struct open_wait){0};
    sync_microlock_unlock(&thread->lock);
    return wait->counted_in == object && wait->serial == object_serial(object) && !wait->shared &&
           wait->count != UNKNOWN_COUNT && !may_have_timed_out(wait);
}

/*
 * A woken thread is still in its wait for a while, and its condvar may be destroyed meanwhile. But
 * each signal wakes only one of the threads that were waiting, and a barrier only a whole round.
 */
struct checked_thread *find_unwoken_waiter(const struct known_object *object, enum kind kind,
                                           struct open_wait *wait)
{
    const volatile void *address = object_address(object);
    struct checked_thread *latest = NULL;
    uint64_t oldest_count = UINT64_MAX;
    uint64_t waiters = 0;

    if ((kind != KIND_CONDVAR && kind != KIND_BARRIER) ||
        !atomic_load_explicit(&object->number, memory_order_relaxed))
        return NULL;
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        struct open_wait its;

        if (!is_waiting_on(thread, object, &its))
            continue;
        waiters++;
        oldest_count = its.count < oldest_count ? its.count : oldest_count;
        if (!latest || its.count > wait->count) {
            latest = thread;
            *wait = its;
        }
    }

    const uint64_t count = object_details(address, (uint16_t)kind).count;
    if (latest && kind == KIND_BARRIER)
        return wait->barrier_size && count % wait->barrier_size ? latest : NULL;
    return latest && (count == wait->count || count - oldest_count < waiters) ? latest : NULL;
}

void event_thread_starts(void)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    (void)thread_register();
    guard_leave(&guard);
}

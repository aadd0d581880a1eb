#include "agent/explore/races.h"

#include "agent/check/emit.h"
#include "agent/explore/allocation.h"
#include "agent/explore/ending.h"
#include "agent/explore/explained_stack.h"
#include "agent/explore/heap_blocks.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/missing_order.h"
#include "agent/explore/trace.h"

struct access {
    struct access *next;
    const struct explored_thread *thread;
    const struct stack *stack; /* NULL unless the run is to be explained */
    uint64_t site;             /* a hash of the stack, which every run has */
    uint32_t epoch;
    uint8_t bytes; /* one bit for each byte of the granule */
    uint8_t flags;
};

struct range_access {
    struct access access;
    uintptr_t start, end;
};

static bool happens_before_now(const struct access *access)
{
    return access->epoch <= clock_at(&current_thread->clock, access->thread->number).ordered;
}

static bool conflicts(const struct access *one, const struct access *other)
{
    return ((one->flags | other->flags) & ACCESS_WRITES) &&
           !(one->flags & other->flags & ACCESS_IS_ATOMIC);
}

/* Whether every access that conflicts with `earlier` on a byte conflicts with `later` there too. */
static bool is_as_strong(const struct access *later, const struct access *earlier)
{
    return !(earlier->flags & ~later->flags & (ACCESS_WRITES | ACCESS_IS_BENIGN)) &&
           !(later->flags & ~earlier->flags & ACCESS_IS_ATOMIC);
}

static void add_access(struct finding_builder *finding, const struct access *access,
                       uintptr_t address)
{
    const bool is_atomic = access->flags & ACCESS_IS_ATOMIC;
    const enum event_kind writes = is_atomic ? EVENT_STORES : EVENT_WRITES;
    const enum event_kind reads = is_atomic ? EVENT_LOADS : EVENT_READS;

    finding_add_event(finding,
                      access->flags & ACCESS_FREES    ? EVENT_FREES
                      : access->flags & ACCESS_WRITES ? writes
                                                      : reads,
                      (const void *)address, (struct lock_mode){.kind = KIND_MEMORY}, access->stack,
                      (struct thread_identity){0});
}

static void add_allocation(struct finding_builder *finding, uintptr_t address)
{
    const struct heap_block *block = heap_blocks_find(address);

    if (block)
        finding_add_event(finding, EVENT_ALLOCATES, NULL, (struct lock_mode){0}, block->stack,
                          trace_identity_of(block->thread));
}

/* The earlier access comes first, and each thread's events are in program order. */
static void report(const struct access *earlier, const struct access *later, uintptr_t address)
{
    const struct missing_order missing = missing_order_find(earlier->thread, earlier->epoch);
    struct finding_builder finding;
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    if (finding_open_blocking(&finding, FINDING_DATA_RACE,
                              earlier->flags & ACCESS_FREES ? CAUSE_FREED : CAUSE_USUAL, 0)) {
        finding_begin_thread(&finding, EVENT_THREAD, trace_identity_of(earlier->thread->number));
        add_access(&finding, earlier, address);
        trace_add_order(&finding, EVENT_LACKS_RELEASE, missing.release);
        finding_begin_thread(&finding, EVENT_THREAD, trace_identity_of(later->thread->number));
        trace_add_order(&finding, EVENT_LACKS_ACQUIRE, missing.acquire);
        add_access(&finding, later, address);
        add_allocation(&finding, address);
        finding_send(&finding);
    }
    guard_leave(&guard);
}

static bool is_benign(const struct granule *granule, unsigned bytes)
{
    for (const struct access *access = granule->accesses; access; access = access->next) {
        if (access->flags & ACCESS_IS_BENIGN)
            bytes &= ~(unsigned)access->bytes;
    }
    return bytes == 0;
}

static void on_race(const struct access *earlier, const struct access *later, uintptr_t address)
{
    const struct conditions *conditions = &control_block->conditions;
    const uint64_t parts[] = {earlier->site + later->site, instrumented_offset(address)};
    const uint32_t key = (uint32_t)(hash_bytes(parts, sizeof parts) >> 33);

    for (uint32_t i = 0; i < conditions->suppressed_count && i < MAX_SUPPRESSED_RACES; i++) {
        if (conditions->suppressed_races[i] == key)
            return;
    }
    control_block->result.race = key;
    if (control_block->request.reports)
        report(earlier, later, address);
    end_run(ENDS_IN_RACE);
}

static void check_granule(struct granule *granule, uintptr_t address, void *context)
{
    const struct range_access *range = context;
    struct access now = range->access;

    now.bytes = granule_bytes(address, range->start, range->end);
    for (struct access **link = &granule->accesses; *link && !(now.flags & ACCESS_IS_BENIGN);) {
        struct access *earlier = *link;
        const unsigned common = earlier->bytes & now.bytes;
        const bool is_ordered = (now.flags & ACCESS_IS_TRUSTED) || happens_before_now(earlier);

        if (common &&
            ((earlier->flags & ACCESS_FREES) || (!is_ordered && conflicts(earlier, &now))) &&
            !is_benign(granule, common))
            on_race(earlier, &now, address + (unsigned)__builtin_ctz(common));
        if (is_ordered && is_as_strong(&now, earlier))
            earlier->bytes &= (uint8_t)~common;
        if (earlier->bytes) {
            link = &earlier->next;
        } else {
            *link = earlier->next;
            arena_free(earlier, sizeof *earlier);
        }
    }
    now.next = granule->accesses;
    granule->accesses = allocate_or_stop(sizeof now);
    *granule->accesses = now;
}

void races_note_access(const volatile void *address, size_t size, unsigned flags, const void *code)
{
    const struct explored_thread *self = current_thread;

    if (!control_block->conditions.finds_races || self->ignores_accesses > 0 || size == 0)
        return;

    struct range_access range = {{.thread = self,
                                  .stack = explained_stack(),
                                  .site = instrumented_site(code),
                                  .epoch = thread_epoch(self),
                                  .flags = (uint8_t)flags},
                                 (uintptr_t)address,
                                 (uintptr_t)address + size};
    /* Most blocks belong to code that is not instrumented, and get no shadow by being freed. */
    if ((flags & ACCESS_FREES) || size > LARGEST_SHADOWED_ACCESS) {
        shadow_visit(range.start, size, check_granule, &range);
        return;
    }
    for (uintptr_t at = range.start - range.start % GRANULE_SIZE; at < range.end;
         at += GRANULE_SIZE)
        check_granule(shadow_at(at), at, &range);
}

void races_forget(struct granule *granule)
{
    while (granule->accesses) {
        struct access *access = granule->accesses;

        granule->accesses = access->next;
        arena_free(access, sizeof *access);
    }
}

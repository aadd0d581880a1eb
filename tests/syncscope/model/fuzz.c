/* The libFuzzer target that scripts/fuzz runs. An input is tried as a file, and as a body. */
#undef NDEBUG
#include <assert.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "model/file.h"
#include "model/format.h"

static const char version_2[12] = "\x89SYNCP\r\n\2\0\0";

enum {
    HEADER_SIZE = sizeof version_2 + 2 * sizeof(uint32_t),
};

static bool is_optional(uint64_t row, const struct table *table)
{
    return row == NO_ROW || row < table->count;
}

static void add(struct metrics *sum, struct metrics more)
{
    assert(more.count <= INT64_MAX - sum->count && more.total <= INT64_MAX - sum->total);
    metrics_add(sum, more);
}

static void check_code(const struct profile *p)
{
    for (uint32_t i = 0; i < p->modules.count; i++) {
        const struct module_key key = profile_module(p, i)->key;

        assert(key.path < p->strings.count && key.build_id < p->strings.count);
    }
    for (uint32_t i = 0; i < p->frames.count; i++)
        assert(is_optional(profile_frame(p, i)->key.module, &p->modules));
    for (uint32_t i = 0; i < p->labels.count; i++) {
        const struct label *label = profile_label(p, i);

        assert(label->key.module < p->modules.count && label->key.level < MAX_INLINE_DEPTH);
        assert(label->name < p->strings.count && label->file < p->strings.count);
    }
    for (uint32_t i = ROOT_COUNT; i < p->nodes.count; i++) {
        unsigned depth = 0;

        assert(profile_node(p, i)->key.parent < i &&
               profile_node(p, i)->key.frame < p->frames.count);
        for (uint32_t node = i; node >= ROOT_COUNT; node = profile_node(p, node)->key.parent)
            depth += 1;
        assert(depth <= MAX_STACK_DEPTH);
    }
}

static void check_trace(const struct profile *p)
{
    for (uint32_t i = 0; i < p->hold_sites.count; i++) {
        const struct hold_site *site = profile_hold_site(p, i);

        assert(site->key.node < p->nodes.count && site->key.lock < p->locks.count);
        assert(site->idle_waiting <= site->sampled_waiting && site->gain.least <= site->gain.most);
    }
    for (uint32_t i = 0; i < p->causes.count; i++) {
        const struct hold_cause_key key = profile_hold_cause(p, i)->key;

        assert(key.holder.node < p->nodes.count && key.holder.lock < p->locks.count);
        assert(is_optional(key.via, &p->locks) && key.node < p->nodes.count);
    }
    for (uint32_t i = 0; i < p->unseen_waits.count; i++)
        assert(profile_unseen_wait(p, i)->key.node < p->nodes.count);
    for (size_t i = 0; i < p->timeline.count; i++) {
        const struct span *span = &p->timeline.spans[i];

        assert(span->thread < p->threads.count && span->lock < p->locks.count);
        assert(span->node < p->nodes.count && span->duration <= INT64_MAX - span->begin);
    }
}

/* What format.h promises of a decoded profile. Returns the sum that a merge must keep. */
static struct metrics check_guarantees(const struct profile *p)
{
    struct metrics sum = {0};

    check_code(p);
    check_trace(p);
    assert(p->command < p->strings.count);
    for (uint32_t i = 0; i < p->processes.count; i++)
        assert(profile_process(p, i)->key.command < p->strings.count);
    for (uint32_t i = 0; i < p->missed_programs.count; i++)
        assert(profile_missed_program(p, i)->key.path < p->strings.count);
    for (uint32_t i = 0; i < p->locks.count; i++) {
        const struct lock *lock = profile_lock(p, i);
        struct metrics buckets = {0};

        assert(lock->key.process < p->processes.count && lock->key.name < p->strings.count);
        assert(is_optional(lock->key.module, &p->modules) &&
               is_optional(lock->key.pool, &p->nodes));
        assert(lock->key.kind < KIND_COUNT && lock->longest <= lock->waits.total);
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            add(&buckets, (struct metrics){lock->histogram[bucket], 0});
        assert(buckets.count == lock->waits.count);
        add(&sum, lock->waits);
    }
    for (uint32_t i = 0; i < p->samples.count; i++) {
        const struct sample_key key = profile_sample(p, i)->key;

        assert(key.node < p->nodes.count && key.lock < p->locks.count && key.role < ROLE_COUNT);
        add(&sum, profile_sample(p, i)->metrics);
    }
    add(&sum, (struct metrics){p->dropped, 0});
    add(&sum, (struct metrics){p->unfinished, 0});
    return sum;
}

static void check_round_trip(const struct profile *p)
{
    struct buffer first = {0}, second = {0};
    struct profile copy;

    profile_encode(p, &first);
    assert(profile_init(&copy) && !profile_decode(&copy, first.bytes, first.size));
    profile_encode(&copy, &second);
    assert(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
    buffer_free(&first);
    buffer_free(&second);
    profile_free(&copy);
}

static void check_merge(const struct profile *p, struct metrics sum, bool pooled)
{
    struct profile merged;

    assert(profile_init(&merged) && profile_merge(&merged, p, pooled));
    const struct metrics kept = check_guarantees(&merged);
    assert(kept.count == sum.count && kept.total == sum.total);
    check_round_trip(&merged);
    profile_free(&merged);
}

static bool is_readable(const void *header, size_t header_size, const void *rest, size_t size)
{
    const int file = memfd_create("profile", 0);
    struct file_error error = {""};
    struct profile p;
    char path[32];

    assert(write(file, header, header_size) == (ssize_t)header_size);
    assert(write(file, rest, size) == (ssize_t)size);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const bool accepted = profile_read(&p, path, &error);
    assert(accepted == !*error.text);
    if (accepted)
        check_guarantees(&p);
    profile_free(&p);
    close(file);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    unsigned char header[HEADER_SIZE];
    struct profile p;

    is_readable("", 0, bytes, size);
    /* A mutated file has the wrong checksum, so retry its body with a matching header. */
    if (size >= HEADER_SIZE && memcmp(bytes, version_2, sizeof version_2) == 0) {
        bytes += HEADER_SIZE;
        size -= HEADER_SIZE;
    }
    const uint32_t size_and_crc[] = {htole32((uint32_t)size),
                                     htole32((uint32_t)crc32(0, bytes, (uInt)size))};
    memcpy(mempcpy(header, version_2, sizeof version_2), size_and_crc, sizeof size_and_crc);

    assert(profile_init(&p));
    const bool valid = !profile_decode(&p, bytes, size);
    assert(is_readable(header, sizeof header, bytes, size) == valid);
    if (valid) {
        const struct metrics sum = check_guarantees(&p);

        check_round_trip(&p);
        check_merge(&p, sum, false);
        check_merge(&p, sum, true);
    }
    profile_free(&p);
    return 0;
}

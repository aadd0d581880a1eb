#include <string.h>

#include "base/arena.h"
#include "model/format.h"

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (buffer->failed || size == 0)
        return;
    if (size > buffer->capacity - buffer->size) {
        const size_t capacity = 2 * (buffer->size + size) + 1024;
        unsigned char *larger = arena_allocate(capacity);

        if (!larger) {
            buffer->failed = true;
            return;
        }
        if (buffer->size)
            memcpy(larger, buffer->bytes, buffer->size);
        arena_free(buffer->bytes, buffer->capacity);
        buffer->bytes = larger;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void buffer_free(struct buffer *buffer)
{
    arena_free(buffer->bytes, buffer->capacity);
    *buffer = (struct buffer){0};
}

static void put(struct buffer *out, uint64_t value)
{
    unsigned char bytes[10];
    size_t size = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (unsigned char)(value | 0x80);
    bytes[size++] = (unsigned char)value;
    buffer_append(out, bytes, size);
}

static void put_optional(struct buffer *out, uint64_t row)
{
    put(out, row == NO_ROW ? 0 : row + 1);
}

static void put_lock(struct buffer *out, const struct lock *lock)
{
    uint64_t used = 0;

    put(out, lock->key.process);
    put(out, lock->key.kind);
    put_optional(out, lock->key.module);
    put(out, lock->key.address);
    put(out, lock->key.bit);
    put(out, lock->key.name);
    put_optional(out, lock->key.pool);
    put(out, lock->flags);
    put(out, lock->waits.count);
    put(out, lock->waits.total);
    put(out, lock->longest);
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        used |= (uint64_t)(lock->histogram[bucket] != 0) << bucket;
    put(out, used);
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (lock->histogram[bucket])
            put(out, lock->histogram[bucket]);
    }
}

static void put_code(struct buffer *out, const struct profile *profile)
{
    put(out, profile->modules.count);
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct module_key *key = &profile_module(profile, i)->key;

        put(out, key->path);
        put(out, key->build_id);
        put(out, key->size);
        put(out, key->modified);
    }
    put(out, profile->frames.count);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        put_optional(out, profile_frame(profile, i)->key.module);
        put(out, profile_frame(profile, i)->key.address);
    }
    put(out, profile->nodes.count - ROOT_COUNT);
    for (uint32_t i = ROOT_COUNT; i < profile->nodes.count; i++) {
        put(out, i - 1 - profile_node(profile, i)->key.parent);
        put(out, profile_node(profile, i)->key.frame);
    }
}

static void put_waits(struct buffer *out, const struct profile *profile)
{
    put(out, profile->processes.count);
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        put(out, profile_process(profile, i)->key.id);
        put(out, profile_process(profile, i)->key.command);
    }
    put(out, profile->locks.count);
    for (uint32_t i = 0; i < profile->locks.count; i++)
        put_lock(out, profile_lock(profile, i));
    put(out, profile->samples.count);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = profile_sample(profile, i);

        put(out, sample->key.node);
        put(out, sample->key.lock);
        put(out, sample->key.role);
        put(out, sample->metrics.count);
        put(out, sample->metrics.total);
    }
}

void profile_encode(const struct profile *profile, struct buffer *out)
{
    put(out, profile->strings.count - 1);
    for (uint32_t i = 1; i < profile->strings.count; i++) {
        const char *text = profile_string(profile, i);

        put(out, strlen(text));
        buffer_append(out, text, strlen(text));
    }
    put(out, profile->flags);
    put(out, profile->command);
    put(out, profile->started);
    put(out, profile->duration);
    put(out, profile->process_count);
    put(out, profile->dropped);
    put(out, profile->unfinished);
    put_code(out, profile);
    put_waits(out, profile);
    put(out, profile->missed_programs.count);
    for (uint32_t i = 0; i < profile->missed_programs.count; i++)
        put(out, profile_missed_program(profile, i)->key.path);
    put(out, profile->labels.count);
    for (uint32_t i = 0; i < profile->labels.count; i++) {
        const struct label *label = profile_label(profile, i);

        put(out, label->key.module);
        put(out, label->key.address);
        put(out, label->key.level);
        put(out, label->name);
        put(out, label->file);
        put(out, label->line);
    }
}

/* Encodes a profile as the bytes that docs/format.md specifies. decode.c does the reverse. */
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

/* Unsigned LEB128: seven bits in each byte, the lowest first. */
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

static void put_string(struct buffer *out, const void *text, size_t length)
{
    put(out, length);
    buffer_append(out, text, length);
}

/*
 * The format has no field for a module's kind. It stores a logical module as one whose
 * build id is "=" followed by the function's name, and get_module() in decode.c undoes that. A
 * profile need not contain those strings, so the encoder writes them after the profile's own.
 */
struct logical_id {
    struct logical_id_key {
        uint64_t function;
    } key;
    uint32_t string; /* its number in the encoded string table */
};

struct logical_ids {
    struct table rows;
    struct buffer added; /* the encoded strings that the profile does not have */
    uint32_t added_count;
};

/* Returns false if there is no memory. */
static bool add_logical_id(struct logical_ids *ids, const struct profile *profile,
                           uint32_t function)
{
    const uint32_t known = ids->rows.count;
    const uint32_t row = table_intern(&ids->rows, &(struct logical_id_key){function});

    if (row != known)
        return row != NO_ROW;

    const char *name = profile_string(profile, function);
    struct logical_id *id = table_row(&ids->rows, row);
    struct buffer text = {0};

    buffer_append(&text, "=", 1);
    buffer_append(&text, name, strlen(name));

    const bool has_text = !text.failed;
    if (has_text)
        id->string = profile_find_string(profile, (const char *)text.bytes, text.size);
    if (id->string == NO_ROW) {
        id->string = profile->strings.count + ids->added_count++;
        put_string(&ids->added, text.bytes, text.size);
    }
    buffer_free(&text);
    return has_text && !ids->added.failed;
}

static bool collect_logical_ids(struct logical_ids *ids, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        if (module_is_logical(profile, i) &&
            !add_logical_id(ids, profile, profile_module(profile, i)->key.function))
            return false;
    }
    return true;
}

static uint32_t encoded_build_id(const struct module_key *module, const struct logical_ids *ids)
{
    if (module->kind != MODULE_LOGICAL)
        return module->build_id;

    const uint32_t row = table_find(&ids->rows, &(struct logical_id_key){module->function});
    return ((const struct logical_id *)table_row(&ids->rows, row))->string;
}

static void put_strings(struct buffer *out, const struct profile *profile,
                        const struct logical_ids *ids)
{
    put(out, profile->strings.count - 1 + ids->added_count);
    for (uint32_t i = 1; i < profile->strings.count; i++)
        put_string(out, profile_string(profile, i), strlen(profile_string(profile, i)));
    buffer_append(out, ids->added.bytes, ids->added.size);
}

static void put_summary(struct buffer *out, const struct profile *profile)
{
    put(out, profile->flags);
    put(out, profile->command);
    put(out, profile->started);
    put(out, profile->duration);
    put(out, profile->process_count);
    put(out, profile->dropped);
    put(out, profile->unfinished);
}

static void put_modules(struct buffer *out, const struct profile *profile,
                        const struct logical_ids *ids)
{
    put(out, profile->modules.count);
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct module_key *key = &profile_module(profile, i)->key;

        put(out, key->path);
        put(out, encoded_build_id(key, ids));
        put(out, key->size);
        put(out, key->modified);
    }
}

static void put_stacks(struct buffer *out, const struct profile *profile)
{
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

static void put_missed_programs(struct buffer *out, const struct profile *profile)
{
    put(out, profile->missed_programs.count);
    for (uint32_t i = 0; i < profile->missed_programs.count; i++)
        put(out, profile_missed_program(profile, i)->key.path);
}

static void put_labels(struct buffer *out, const struct profile *profile)
{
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

static void put_holds(struct buffer *out, const struct profile *profile)
{
    put(out, profile->hold_sites.count);
    for (uint32_t i = 0; i < profile->hold_sites.count; i++) {
        const struct hold_site *site = profile_hold_site(profile, i);

        put(out, site->key.node);
        put(out, site->key.lock);
        put(out, site->holds.count);
        put(out, site->holds.total);
        put(out, site->longest);
        put(out, site->sampled_waiting);
        put(out, site->idle_waiting);
        put(out, site->samples);
        put(out, site->gain.least);
        put(out, site->gain.most);
        put(out, site->gain.doubt);
    }
    put(out, profile->causes.count);
    for (uint32_t i = 0; i < profile->causes.count; i++) {
        const struct hold_cause *cause = profile_hold_cause(profile, i);

        put(out, cause->key.holder.node);
        put(out, cause->key.holder.lock);
        put_optional(out, cause->key.via);
        put(out, cause->key.activity);
        put(out, cause->key.node);
        put(out, cause->time);
    }
}

static void put_unseen_waits(struct buffer *out, const struct profile *profile)
{
    put(out, profile->unseen_waits.count);
    for (uint32_t i = 0; i < profile->unseen_waits.count; i++) {
        put(out, profile_unseen_wait(profile, i)->key.node);
        put(out, profile_unseen_wait(profile, i)->time);
    }
}

static void put_timeline(struct buffer *out, const struct profile *profile)
{
    const struct timeline *timeline = &profile->timeline;

    put(out, profile->threads.count);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        put(out, profile_thread(profile, i)->key.process);
        put(out, profile_thread(profile, i)->key.id);
        put(out, profile_thread(profile, i)->name);
    }
    put(out, timeline->count);
    for (size_t i = 0; i < timeline->count; i++) {
        const struct span *span = &timeline->spans[i];

        put(out, span->type);
        put(out, span->thread);
        put(out, span->lock);
        put(out, span->node);
        put(out, span->begin);
        put(out, span->duration);
        put(out, span->blame);
        put(out, span->contended);
    }
}

void profile_encode(const struct profile *profile, struct buffer *out)
{
    struct logical_ids ids = {.rows = TABLE_OF(struct logical_id)};

    if (collect_logical_ids(&ids, profile)) {
        put_strings(out, profile, &ids);
        put_summary(out, profile);
        put_modules(out, profile, &ids);
        put_stacks(out, profile);
        put_waits(out, profile);
        put_missed_programs(out, profile);
        put_labels(out, profile);
        put(out, profile->processors);
        put(out, profile->delay);
        put(out, profile->timeline.floor);
        put_holds(out, profile);
        put_unseen_waits(out, profile);
        put_timeline(out, profile);
    } else {
        out->failed = true;
    }
    table_clear(&ids.rows);
    buffer_free(&ids.added);
}

#include "model/profile.h"

#include <string.h>

#include "base/arena.h"

bool profile_init(struct profile *profile)
{
    *profile = (struct profile){
        .strings = TABLE_OF(struct string),
        .modules = TABLE_OF(struct module),
        .frames = TABLE_OF(struct frame),
        .nodes = TABLE_OF(struct node),
        .processes = TABLE_OF(struct process),
        .locks = TABLE_OF(struct lock),
        .samples = TABLE_OF(struct sample),
        .missed_programs = TABLE_OF(struct missed_program),
        .labels = TABLE_OF(struct label),
        .hold_sites = TABLE_OF(struct hold_site),
        .causes = TABLE_OF(struct hold_cause),
        .unseen_waits = TABLE_OF(struct unseen_wait),
        .threads = TABLE_OF(struct thread),
    };
    for (uint32_t root = 0; root < ROOT_COUNT; root++) {
        if (table_intern(&profile->nodes, &(struct node_key){NO_ROW, NO_ROW - root}) == NO_ROW)
            return false;
    }
    return profile_intern_string(profile, "", 0) != NO_ROW;
}

void profile_free(struct profile *profile)
{
    for (uint32_t i = 0; i < profile->strings.count; i++) {
        const struct string *string = table_row(&profile->strings, i);

        arena_free(string->text, strlen(string->text) + 1);
    }
    table_clear(&profile->strings);
    table_clear(&profile->modules);
    table_clear(&profile->frames);
    table_clear(&profile->nodes);
    table_clear(&profile->processes);
    table_clear(&profile->locks);
    table_clear(&profile->samples);
    table_clear(&profile->missed_programs);
    table_clear(&profile->labels);
    table_clear(&profile->hold_sites);
    table_clear(&profile->causes);
    table_clear(&profile->unseen_waits);
    table_clear(&profile->threads);
    timeline_free(&profile->timeline);
}

static size_t stored_length(const char *text, size_t length)
{
    return strnlen(text, length < MAX_STRING_LENGTH ? length : MAX_STRING_LENGTH);
}

/* If the string is not there, returns NO_ROW and leaves in `key` the key to add it under. */
static uint32_t look_up_string(const struct profile *profile, const char *text, size_t length,
                               struct string_key *key)
{
    uint32_t number;

    *key = (struct string_key){hash_bytes(text, length), 0};
    for (; (number = table_find(&profile->strings, key)) != NO_ROW; key->collisions++) {
        const char *known = profile_string(profile, number);

        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            break;
    }
    return number;
}

uint32_t profile_find_string(const struct profile *profile, const char *text, size_t length)
{
    struct string_key key;

    return look_up_string(profile, text, stored_length(text, length), &key);
}

uint32_t profile_intern_string(struct profile *profile, const char *text, size_t length)
{
    struct string_key key;

    length = stored_length(text, length);

    uint32_t number = look_up_string(profile, text, length, &key);
    if (number != NO_ROW)
        return number;

    char *copy = arena_allocate(length + 1);
    if (!copy || (number = table_intern(&profile->strings, &key)) == NO_ROW) {
        arena_free(copy, length + 1);
        return NO_ROW;
    }
    ((struct string *)table_row(&profile->strings, number))->text = memcpy(copy, text, length);
    return number;
}

const struct label *profile_find_label(const struct profile *profile, uint32_t module,
                                       uint64_t address, uint32_t level)
{
    const uint32_t row = table_find(&profile->labels, &(struct label_key){address, module, level});

    return row == NO_ROW ? NULL : profile_label(profile, row);
}

bool lock_is_idle(const struct lock *lock)
{
    return lock->key.kind == KIND_FUTEX ? !futex_is_lock(lock->flags)
                                        : kind_is_idle(lock->key.kind);
}

struct hold_site *profile_add_hold_site(struct profile *profile, struct hold_site_key key)
{
    const uint32_t count = profile->hold_sites.count;
    const uint32_t row = table_intern(&profile->hold_sites, &key);

    if (row == count)
        profile_hold_site(profile, row)->gain.doubt = DOUBT_NOT_ESTIMATED;
    return row == NO_ROW ? NULL : profile_hold_site(profile, row);
}

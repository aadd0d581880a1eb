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
}

uint32_t profile_intern_string(struct profile *profile, const char *text, size_t length)
{
    length = strnlen(text, length < MAX_STRING_LENGTH ? length : MAX_STRING_LENGTH);

    struct string_key key = {hash_bytes(text, length), 0};
    uint32_t number;
    for (; (number = table_find(&profile->strings, &key)) != NO_ROW; key.clashes++) {
        const char *known = profile_string(profile, number);

        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return number;
    }

    char *copy = arena_allocate(length + 1);
    if (!copy || (number = table_intern(&profile->strings, &key)) == NO_ROW) {
        arena_free(copy, length + 1);
        return NO_ROW;
    }
    ((struct string *)table_row(&profile->strings, number))->text = memcpy(copy, text, length);
    return number;
}

bool lock_is_idle(const struct lock *lock)
{
    return lock->key.kind == KIND_FUTEX ? !futex_is_lock(lock->flags)
                                        : kind_is_idle(lock->key.kind);
}

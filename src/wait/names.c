/* Names for reports of misuse and for tools, in a hashed table of rows. */
#include "wait/names.h"

#include <stdio.h>
#include <string.h>

#include <sync/observer.h>

#include "copies/forward.h"
#include "parkinglot/bucket.h"

/* Of 2,000 names at random addresses, about one in 4,000 finds its row full. */
enum {
    NAME_ROW_BITS = 10,
    NAMES_PER_ROW = 8,
};

/* The lock of the bucket with the same index guards a row. `objects` can be read without it. */
static struct name_row {
    uintptr_t objects[NAMES_PER_ROW];
    char texts[NAMES_PER_ROW][SYNC_NAME_SIZE];
} name_rows[1 << NAME_ROW_BITS];

/* Returns -1 if the row does not have the object. NULL finds a free entry. */
static int index_in(const struct name_row *row, const volatile void *object)
{
    for (int i = 0; i < NAMES_PER_ROW; i++) {
        if (SYNC_IMPL_LOAD(&row->objects[i], RELAXED) == (uintptr_t)object)
            return i;
    }
    return -1;
}

bool sync_name_set(const volatile void *object, const char *text)
{
    SYNC_FORWARD(sync_name_set(object, text));
    const size_t hash = sync_impl_hash(object, NAME_ROW_BITS);
    const size_t length = text ? strnlen(text, SYNC_NAME_SIZE) : 0;
    struct name_row *row = &name_rows[hash];
    sigset_t mask;

    if (!object || length == SYNC_NAME_SIZE)
        return false;
    sync_bucket_lock(&sync_buckets[hash], &mask);
    int index = index_in(row, object);
    if (index < 0 && text)
        index = index_in(row, NULL);
    if (index >= 0 && text)
        memcpy(row->texts[index], text, length + 1);
    if (index >= 0)
        SYNC_IMPL_STORE(&row->objects[index], text ? (uintptr_t)object : 0, RELAXED);
    sync_bucket_unlock(&sync_buckets[hash], &mask);
    return index >= 0 || !text;
}

bool sync_name_get(const volatile void *object, char text[SYNC_NAME_SIZE])
{
    SYNC_FORWARD(sync_name_get(object, text));
    const size_t hash = sync_impl_hash(object, NAME_ROW_BITS);
    const struct name_row *row = &name_rows[hash];
    sigset_t mask;

    text[0] = '\0';
    if (!object || index_in(row, object) < 0)
        return false;
    sync_bucket_lock(&sync_buckets[hash], &mask);
    const int index = index_in(row, object);
    if (index >= 0)
        memcpy(text, row->texts[index], SYNC_NAME_SIZE);
    sync_bucket_unlock(&sync_buckets[hash], &mask);
    return index >= 0;
}

void sync_misuse(const char *operation, const volatile void *object, int bit, const char *problem)
{
    char name[SYNC_NAME_SIZE];
    char text[192];

    if (!sync_name_get(object, name))
        sync_platform_die(operation, object, bit, problem);
    /* The terminal's encoding is unknown, so any other byte might be a control code. */
    for (char *letter = name; *letter; letter++) {
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
    }
    (void)snprintf(text, sizeof text, "\"%s\": %s", name, problem);
    sync_platform_die(operation, object, bit, text);
}

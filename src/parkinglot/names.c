/* Names for reports of misuse and for tools. Each bucket has room for a few, which its lock guards.
 */
#include "parkinglot/names.h"

#include <stdio.h>
#include <string.h>

#include <sync/impl/checker.h>
#include <sync/observer.h>

#include "parkinglot/table.h"
#include "platform/platform.h"

/* Of 2,000 names at random addresses, about one in 4,000 finds its bucket full. */
enum {
    NAMES_PER_BUCKET = 8
};

static struct name {
    const volatile void *object;
    char text[SYNC_NAME_SIZE];
} names[SYNC_BUCKET_COUNT][NAMES_PER_BUCKET];

/* With the bucket locked. NULL finds a free entry. */
static struct name *name_in(const struct sync_bucket *bucket, const volatile void *object)
{
    for (int i = 0; i < NAMES_PER_BUCKET; i++) {
        if (names[bucket - sync_buckets][i].object == object)
            return &names[bucket - sync_buckets][i];
    }
    return NULL;
}

bool sync_name_set(const volatile void *object, const char *text)
{
    struct sync_bucket *bucket = sync_bucket_of(object);
    const size_t length = text ? strnlen(text, SYNC_NAME_SIZE) : 0;

    if (!object || length == SYNC_NAME_SIZE)
        return false;
    sync_bucket_lock(bucket);
    struct name *name = name_in(bucket, object);
    if (!name && text)
        name = name_in(bucket, NULL);
    if (name && text)
        memcpy(name->text, text, length + 1);
    if (name)
        name->object = text ? object : NULL;
    sync_bucket_unlock(bucket);
    return name || !text;
}

bool sync_name_get(const volatile void *object, char text[SYNC_NAME_SIZE])
{
    struct sync_bucket *bucket = sync_bucket_of(object);

    text[0] = '\0';
    sync_bucket_lock(bucket);
    const struct name *name = object ? name_in(bucket, object) : NULL;
    if (name)
        memcpy(text, name->text, SYNC_NAME_SIZE);
    sync_bucket_unlock(bucket);
    return name != NULL;
}

#pragma weak sync_impl_preloaded_checker

SYNC_OUT_OF_LINE void sync_impl_checker_tell(const volatile void *object, uint32_t kind,
                                             enum sync_impl_step step)
{
    if (sync_impl_preloaded_checker)
        sync_impl_preloaded_checker(object, kind, step, sync_name_get);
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

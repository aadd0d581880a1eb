/* Converts a schedule to and from its JSON file. */
#include "host/schedule_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "model/alloc.h"
#include "model/status.h"
#include "report/escape.h"
#include "report/json.h"
#include "support/system.h"

enum {
    MAX_FILE_SIZE = 32 << 20
};

/* The CRC is taken of a canonical form, so that a file which was only reformatted stays valid. */
static json_int_t checksum_of(const json_t *run)
{
    char *text = json_dumps(run, JSON_COMPACT | JSON_SORT_KEYS);

    require_memory(text);

    const json_int_t checksum = (json_int_t)crc32_z(0, (const Bytef *)text, strlen(text));
    free(text);
    return checksum;
}

bool schedule_save(const struct schedule *schedule, const char *path)
{
    json_t *choices = json_array();
    json_t *races = json_array();

    for (uint32_t i = 0; i < schedule->conditions.suppressed_count; i++)
        append_json(races, json_integer(schedule->conditions.suppressed_races[i]));
    for (const struct deviation *one = schedule->deviations;
         one < schedule->deviations + schedule->count; one++)
        append_json(choices, json_pack("[IIIII]", as_json_int(one->step), as_json_int(one->thread),
                                       as_json_int(one->point), as_json_int(one->operation),
                                       as_json_int(one->choice)));

    json_t *run =
        json_pack("{sI sb so sI sb sI sI sI si so}", "exact_steps",
                  as_json_int(schedule->conditions.exact_steps), "finds_races",
                  schedule->conditions.finds_races, "suppressed_races", races, "processors",
                  as_json_int(schedule->conditions.processors), "long_timeouts_wait",
                  schedule->conditions.long_timeouts_wait, "steps", as_json_int(schedule->steps),
                  "max_steps", as_json_int(schedule->max_steps), "ending",
                  as_json_int(schedule->ending), "status", schedule->status, "choices", choices);
    json_t *file = json_pack("{si sI so}", SCHEDULE_VERSION_KEY, (int)schedule->conditions.version,
                             "crc32", checksum_of(run), "run", run);
    require_memory(file);

    const bool saved = json_dump_file(file, path, 0) == 0;
    json_decref(file);
    return saved;
}

static json_t *read_json(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = allocate(MAX_FILE_SIZE + 2, 1);
    const size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    const size_t mark = starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t error;

    if (!file || ferror(file))
        die(EXIT_SYNCSCOPE_FAILED, "cannot read %s: %s", path, strerror(errno));
    (void)fclose(file);
    if (size > MAX_FILE_SIZE)
        die(EXIT_SYNCSCOPE_FAILED, "%s is too large for a schedule: the limit is 32 MiB", path);

    json_t *json = json_loadb(text + mark, size - mark, 0, &error);
    if (!json)
        die(EXIT_SYNCSCOPE_FAILED, "%s is damaged, or is not a schedule: at byte %d, %s", path,
            error.position, escaped(error.text, ESCAPE_CONTROLS));
    free(text);
    return json;
}

static bool are_in_range(const json_int_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] < 0 || numbers[i] > INT32_MAX)
            return false;
    }
    return true;
}

/* A schedule of version 1 has none of these fields. */
static bool unpack_conditions(struct conditions *conditions, const json_t *run)
{
    const json_t *races = json_object_get(run, "suppressed_races");

    conditions->finds_races = json_is_true(json_object_get(run, "finds_races"));
    conditions->exact_steps = (uint32_t)json_integer_value(json_object_get(run, "exact_steps"));
    if (json_array_size(races) > MAX_SUPPRESSED_RACES)
        return false;
    conditions->suppressed_count = (uint32_t)json_array_size(races);
    for (uint32_t i = 0; i < conditions->suppressed_count; i++)
        conditions->suppressed_races[i] = (uint32_t)json_integer_value(json_array_get(races, i));
    return true;
}

static bool unpack(struct schedule *schedule, json_t *run, uint32_t version)
{
    json_t *choices;
    json_int_t n[5];
    /* Older files lack these two fields, and were recorded under these conditions. */
    int processors = 1;
    int long_timeouts_wait = false;

    if (json_unpack(run, "{s?i s?b sI sI sI sI so}", "processors", &processors,
                    "long_timeouts_wait", &long_timeouts_wait, "steps", &n[0], "max_steps", &n[1],
                    "ending", &n[2], "status", &n[3], "choices", &choices) != 0 ||
        !are_in_range(n, 4) || processors < 1 || processors > CPU_SETSIZE || n[2] >= FIRST_STOP ||
        !json_is_array(choices) || json_array_size(choices) > MAX_DEVIATIONS)
        return false;
    *schedule =
        (struct schedule){allocate(json_array_size(choices) + 1, sizeof(struct deviation)),
                          0,
                          {version, (uint32_t)processors, .long_timeouts_wait = long_timeouts_wait},
                          (uint32_t)n[0],
                          (uint32_t)n[1],
                          (uint32_t)n[2],
                          (int32_t)n[3],
                          0};
    for (; schedule->count < json_array_size(choices); schedule->count++) {
        if (json_unpack(json_array_get(choices, schedule->count), "[IIIII!]", &n[0], &n[1], &n[2],
                        &n[3], &n[4]) != 0 ||
            !are_in_range(n, 5))
            return false;
        schedule->deviations[schedule->count] = (struct deviation){
            (uint32_t)n[1], (uint32_t)n[2], (uint32_t)n[4], (uint32_t)n[0], (uint32_t)n[3]};
    }
    return unpack_conditions(&schedule->conditions, run);
}

void schedule_load(struct schedule *schedule, const char *path)
{
    json_t *file = read_json(path);
    json_t *run = json_object_get(file, "run");
    const json_int_t version = json_integer_value(json_object_get(file, SCHEDULE_VERSION_KEY));

    if (version < 1)
        die(EXIT_SYNCSCOPE_FAILED, "%s is not a schedule", path);
    if (version > SCHEDULE_VERSION)
        die(EXIT_SYNCSCOPE_FAILED, "%s is of version %lld, and needs a newer syncscope", path,
            version);
    if (!json_is_object(run) ||
        json_integer_value(json_object_get(file, "crc32")) != checksum_of(run) ||
        !unpack(schedule, run, (uint32_t)version))
        die(EXIT_SYNCSCOPE_FAILED, "%s is damaged: it is not as it was saved", path);
    json_decref(file);
}

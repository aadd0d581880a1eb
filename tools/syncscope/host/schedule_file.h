/* Saves and loads a schedule as JSON, in the format that docs/explore.md describes. */
#ifndef SYNCSCOPE_HOST_SCHEDULE_FILE_H
#define SYNCSCOPE_HOST_SCHEDULE_FILE_H

#include "host/schedule.h"

/* The file's first key, by which it is recognized. */
#define SCHEDULE_VERSION_KEY "syncscope_schedule"

/* An editor may put this before the JSON. */
#define BYTE_ORDER_MARK "\ufeff"

/* Returns false, with errno set, if it fails. */
bool schedule_save(const struct schedule *schedule, const char *path);

/* Exits if the file is not a complete, undamaged schedule. */
void schedule_load(struct schedule *schedule, const char *path);

#endif

/*
 * Several copies of libsync in one process. One is the primary, and the others, the secondaries,
 * forward to it every call that needs the library's state. A secondary's slots are never quiet and
 * its table of reader shards is never used, so its inline code calls the library whenever that
 * state matters.
 *
 * election.c implements this. A copy that must not share state with others links alone.c in its
 * place.
 */
#ifndef SYNC_COPIES_COPIES_H
#define SYNC_COPIES_COPIES_H

#include <stdbool.h>

struct sync_entry_points;

/* The primary's entry points, or NULL if this copy is the primary. It does not allocate. */
const struct sync_entry_points *sync_copy_find_primary(void);

/* At load time. Returns whether this copy is the primary. If not, it keeps the primary loaded. */
bool sync_copy_load(void);

/* At unload or exit. The copy still works afterwards, but copies loaded later do not choose it. */
void sync_copy_unload(void);

#endif

/* What the rest of the library needs from group.c. */
#ifndef SYNC_RUNTIME_GROUP_H
#define SYNC_RUNTIME_GROUP_H

/* Deletes the thread-specific key when the library is unloaded. At process exit it does nothing. */
void sync_mutator_delete_key(void);

#endif

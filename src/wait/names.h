/* Reports of misuse, which show the name that sync_name_set() gave the object. */
#ifndef SYNC_WAIT_NAMES_H
#define SYNC_WAIT_NAMES_H

/* As sync_platform_die(), with the object's name if it has one. Call with no bucket locked. */
_Noreturn void sync_misuse(const char *operation, const volatile void *object, int bit,
                           const char *problem);

#endif

#ifndef SYNC_PARKINGLOT_NAMES_H
#define SYNC_PARKINGLOT_NAMES_H

/* As sync_platform_die(), with the object's name if it has one. Call with no bucket locked. */
_Noreturn void sync_misuse(const char *operation, const volatile void *object, int bit,
                           const char *problem);

#endif

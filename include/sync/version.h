/* The version of these headers, and of the library that the program is running with. */
#ifndef SYNC_VERSION_H
#define SYNC_VERSION_H

#include <sync/impl/base.h>

#define SYNC_VERSION_MAJOR 0
#define SYNC_VERSION_MINOR 2
#define SYNC_VERSION_PATCH 0

SYNC_IMPL_BEGIN

/* "MAJOR.MINOR.PATCH". A shared library may be newer than the headers that the program had. */
SYNC_API const char *sync_version(void);

SYNC_IMPL_END

#endif

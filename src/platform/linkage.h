/* What depends on the format of object files. */
#ifndef SYNC_PLATFORM_LINKAGE_H
#define SYNC_PLATFORM_LINKAGE_H

/* For data that the library's files share, so that they address it directly. */
#ifdef _WIN32
#define SYNC_HIDDEN
#else
#define SYNC_HIDDEN __attribute__((visibility("hidden")))
#endif

#endif

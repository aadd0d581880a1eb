#include <sync/version.h>

#define VERSION_QUOTE(major, minor, patch) #major "." #minor "." #patch
#define VERSION_TEXT(major, minor, patch) VERSION_QUOTE(major, minor, patch)

const char *sync_version(void)
{
    return VERSION_TEXT(SYNC_VERSION_MAJOR, SYNC_VERSION_MINOR, SYNC_VERSION_PATCH);
}

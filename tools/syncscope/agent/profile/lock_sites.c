/* The table that handlers.h fills in. */
#include "agent/profile/lock_sites.h"

AGENT_THREAD_LOCAL struct lock_site lock_sites[1 << LOCK_SITE_BITS];

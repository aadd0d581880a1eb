/* Blames the calling thread's releases, and records the holds that they end. */
#ifndef SYNCSCOPE_AGENT_PROFILE_RELEASES_H
#define SYNCSCOPE_AGENT_PROFILE_RELEASES_H

#include "agent/events.h"

/* As event_releases(). It enters the guard itself. */
bool releases_note(const struct release *release);

#endif

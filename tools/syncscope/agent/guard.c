#include "agent/guard.h"

AGENT_THREAD_LOCAL bool guard_is_held;

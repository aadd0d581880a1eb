#include "agent/check/checker.h"
#define threads_start(on_exit) (checker_start(), false)

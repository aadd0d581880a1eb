#include "agent/check/checker.h"

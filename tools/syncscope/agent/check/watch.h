#include "agent/check/watchdog.h"
#define watch_init watchdog_init
#define watch_certain_hang watchdog_report_certain_hang

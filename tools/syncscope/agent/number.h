#include "base/proc.h"
#define read_number proc_parse_number

/* TRANSITIONAL: include these directly. */
#include "base/text.h"
#include "report/escape.h"
#include "report/units.h"
#define phrase short_text
#define say_time format_time
#define say_count format_count
#define say_amount format_amount

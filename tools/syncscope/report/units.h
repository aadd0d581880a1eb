/* Formats times, counts and percentages for people to read. */
#ifndef SYNCSCOPE_REPORT_UNITS_H
#define SYNCSCOPE_REPORT_UNITS_H

#include <stdint.h>

/* Returned by value, so that `format_time(t).text` lasts to the end of the printf that uses it. */
struct short_text {
    char text[48];
};

/* "81.8 ms": three digits, in a unit small enough that a short time does not read as zero. */
struct short_text format_time(uint64_t nanoseconds);

/* "+81.8 ms" or "-335 ms". */
struct short_text format_time_change(uint64_t before, uint64_t after);

/* "49.0%", or "<0.1%". */
struct short_text format_share(uint64_t part, uint64_t whole);

/* "2,000". */
struct short_text format_count(uint64_t count);

/* "1 wait", "2,000 waits". */
struct short_text format_amount(uint64_t count, const char *singular, const char *plural);

#endif

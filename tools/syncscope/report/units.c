#include "report/units.h"

#include <inttypes.h>
#include <stdio.h>

struct short_text format_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct short_text result;
    double value = (double)nanoseconds;
    int unit = 0;

    for (; value >= 999.5 && unit < 3; unit++)
        value /= 1000;

    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct short_text format_time_change(uint64_t before, uint64_t after)
{
    struct short_text result;

    (void)snprintf(result.text, sizeof result.text, "%c%.40s", after < before ? '-' : '+',
                   format_time(after < before ? before - after : after - before).text);
    return result;
}

struct short_text format_share(uint64_t part, uint64_t whole)
{
    const double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    struct short_text result = {"<0.1%"};

    if (percent >= 0.05 || part == 0)
        (void)snprintf(result.text, sizeof result.text, "%.1f%%", percent);
    return result;
}

struct short_text format_count(uint64_t count)
{
    struct short_text result = {0};
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits[from];
    }
    return result;
}

struct short_text format_amount(uint64_t count, const char *singular, const char *plural)
{
    struct short_text result;

    (void)snprintf(result.text, sizeof result.text, "%.26s %.20s", format_count(count).text,
                   count == 1 ? singular : plural);
    return result;
}

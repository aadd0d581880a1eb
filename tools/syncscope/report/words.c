#include "report/words.h"

#include <inttypes.h>
#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "report/rows.h"

struct phrase say_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct phrase phrase;
    double value = (double)nanoseconds;
    int unit = 0;

    for (; value >= 999.5 && unit < 3; unit++)
        value /= 1000;

    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.*f %s", decimals, value, units[unit]);
    return phrase;
}

struct phrase say_time_change(uint64_t before, uint64_t after)
{
    struct phrase phrase;

    (void)snprintf(phrase.text, sizeof phrase.text, "%c%.40s", after < before ? '-' : '+',
                   say_time(after < before ? before - after : after - before).text);
    return phrase;
}

struct phrase say_share(uint64_t part, uint64_t whole)
{
    const double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    struct phrase phrase = {"<0.1%"};

    if (percent >= 0.05 || part == 0)
        (void)snprintf(phrase.text, sizeof phrase.text, "%.1f%%", percent);
    return phrase;
}

struct phrase say_count(uint64_t count)
{
    struct phrase phrase = {0};
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            phrase.text[to++] = ',';
        phrase.text[to++] = digits[from];
    }
    return phrase;
}

struct phrase say_amount(uint64_t count, const char *one, const char *many)
{
    struct phrase phrase;

    (void)snprintf(phrase.text, sizeof phrase.text, "%.26s %.20s", say_count(count).text,
                   count == 1 ? one : many);
    return phrase;
}

static bool is_control(wchar_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void put_escaped(FILE *out, const char *text, enum escaping escaping)
{
    static locale_t utf8;

    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    require_memory(utf8);

    locale_t outer = uselocale(utf8);
    for (size_t left = strlen(text); left > 0;) {
        wchar_t code = 0;
        size_t length = mbrtowc(&code, text, left, &(mbstate_t){0});

        if (length > left || code > 0x10ffff || (escaping >= ESCAPE_CONTROLS && is_control(code)) ||
            (escaping == ESCAPE_FOR_FOLDED && code == ';')) {
            (void)fprintf(out, "\\x%02x", (unsigned char)*text);
            length = 1;
        } else {
            (void)fwrite(text, 1, length, out);
        }
        text += length;
        left -= length;
    }
    uselocale(outer);
}

char *escaped(const char *text, enum escaping escaping)
{
    char *copy;
    size_t size;
    FILE *out = open_memstream(&copy, &size);

    require_memory(out);
    put_escaped(out, text, escaping);
    require_memory(fclose(out) == 0);
    return copy;
}

/* As a shell would need it. */
static void put_quoted(FILE *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";

    (void)fputs(quote, out);
    for (; *word; word++)
        (void)(*word == '\'' ? fputs("'\\''", out) : fputc(*word, out));
    (void)fputs(quote, out);
}

char *quoted_words(const char *const *words)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    require_memory(out);
    for (const char *const *word = words; *word; word++) {
        (void)fputs(word == words ? "" : " ", out);
        put_quoted(out, *word);
    }
    require_memory(fclose(out) == 0);
    return text;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

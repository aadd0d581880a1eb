#include "report/escape.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "model/alloc.h"

/* The C0 and C1 controls, the line and paragraph separators, and the bidirectional controls. */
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

#ifndef SYNCSCOPE_AGENT_NUMBER_H
#define SYNCSCOPE_AGENT_NUMBER_H

#include <stdint.h>
#include <string.h>

/*
 * Reads a number as /proc writes it, in base 10 or 16, and moves `*text` past it. strtoull() is not
 * async-signal-safe, and an agent that is built to call its newer form does not load on glibc 2.36.
 */
static inline uint64_t read_number(const char **text, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t number = 0;

    *text += strspn(*text, " ");
    *text += strncmp(*text, "0x", 2) == 0 ? 2 : 0;
    for (const char *digit; (digit = memchr(digits, **text, base)); ++*text)
        number = number * base + (uint64_t)(digit - digits);
    return number;
}

#endif

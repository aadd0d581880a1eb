/*
 * Versions of the string functions that report their accesses, in libsyncscope-explore.so.
 *
 * A compiler does not instrument a call of one, because TSan's runtime interposes them. Here the
 * agent diverts just the calls of instrumented code (see static_calls.h): that of NAME goes to
 * syncscope_checked_NAME, if there is one.
 */
#include <stdint.h>
#include <string.h>

#include "agent/explore/call_hook.h"

#define CALLER __builtin_return_address(0)

/* What _FORTIFY_SOURCE calls. No header declares them. */
void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__mempcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);
void *__memset_chk(void *to, int byte, size_t size, size_t room);
char *__strcpy_chk(char *to, const char *from, size_t room);
char *__stpcpy_chk(char *to, const char *from, size_t room);
char *__strncpy_chk(char *to, const char *from, size_t size, size_t room);
char *__strcat_chk(char *to, const char *from, size_t room);
char *__strncat_chk(char *to, const char *from, size_t size, size_t room);

static void reads(const void *start, size_t size, const void *caller)
{
    if (size)
        CALL_HOOK(access, start, size, PLAIN_READ, caller);
}

static void writes(void *start, size_t size, const void *caller)
{
    if (size)
        CALL_HOOK(access, start, size, PLAIN_WRITE, caller);
}

/* Includes the terminator, if that is within the limit. */
static size_t string_size(const char *string, size_t limit)
{
    const size_t length = strnlen(string, limit);

    return length < limit ? length + 1 : limit;
}

static void reads_string(const char *string, size_t limit, const void *caller)
{
    reads(string, string_size(string, limit), caller);
}

/* A search reads as far as what it has `found`, or else all `size` bytes. */
static void searches(const char *start, const char *found, size_t size, const void *caller)
{
    reads(start, found ? (size_t)(found - start) + 1 : size, caller);
}

static void copies(void *to, const void *from, size_t size, const void *caller)
{
    reads(from, size, caller);
    writes(to, size, caller);
}

static void copies_and_pads(char *to, const char *from, size_t size, const void *caller)
{
    reads_string(from, size, caller);
    writes(to, size, caller);
}

static void appends(char *to, const char *from, size_t limit, const void *caller)
{
    reads_string(to, SIZE_MAX, caller);
    reads_string(from, limit, caller);
    writes(to + strlen(to), strnlen(from, limit) + 1, caller);
}

/* memcmp may read every byte, whichever is the first to differ. */
static void compares(const void *one, const void *other, size_t size, const void *caller)
{
    reads(one, size, caller);
    reads(other, size, caller);
}

static void compares_strings(const char *one, const char *other, size_t limit, const void *caller)
{
    size_t same = 0;

    while (same < limit && one[same] && one[same] == other[same])
        same++;
    compares(one, other, same < limit ? same + 1 : limit, caller);
}

#define CHECKED(type, name, parameters, arguments, report) \
    HOOK type syncscope_checked_##name parameters          \
    {                                                      \
        report;                                            \
        return name arguments;                             \
    }

/* The same, for a function that also has a fortified form. */
#define WITH_ROOM(...) (__VA_ARGS__, size_t room)
#define AND_ROOM(...) (__VA_ARGS__, room)
#define FORTIFIED(type, name, parameters, arguments, report) \
    CHECKED(type, name, parameters, arguments, report)       \
    CHECKED(type, __##name##_chk, WITH_ROOM parameters, AND_ROOM arguments, report)

/* clang-format off */
/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.*): the program has chosen the function */
FORTIFIED(void *, memcpy, (void *to, const void *from, size_t size), (to, from, size),
          copies(to, from, size, CALLER))
FORTIFIED(void *, mempcpy, (void *to, const void *from, size_t size), (to, from, size),
          copies(to, from, size, CALLER))
FORTIFIED(void *, memmove, (void *to, const void *from, size_t size), (to, from, size),
          copies(to, from, size, CALLER))
FORTIFIED(void *, memset, (void *to, int byte, size_t size), (to, byte, size),
          writes(to, size, CALLER))
FORTIFIED(char *, strcpy, (char *to, const char *from), (to, from),
          copies(to, from, strlen(from) + 1, CALLER))
FORTIFIED(char *, stpcpy, (char *to, const char *from), (to, from),
          copies(to, from, strlen(from) + 1, CALLER))
FORTIFIED(char *, strncpy, (char *to, const char *from, size_t size), (to, from, size),
          copies_and_pads(to, from, size, CALLER))
FORTIFIED(char *, strcat, (char *to, const char *from), (to, from),
          appends(to, from, SIZE_MAX, CALLER))
FORTIFIED(char *, strncat, (char *to, const char *from, size_t limit), (to, from, limit),
          appends(to, from, limit, CALLER))
/* NOLINTEND(clang-analyzer-security.insecureAPI.*) */

CHECKED(int, memcmp, (const void *one, const void *other, size_t size), (one, other, size),
        compares(one, other, size, CALLER))
CHECKED(int, strcmp, (const char *one, const char *other), (one, other),
        compares_strings(one, other, SIZE_MAX, CALLER))
CHECKED(int, strncmp, (const char *one, const char *other, size_t limit), (one, other, limit),
        compares_strings(one, other, limit, CALLER))
CHECKED(const void *, memchr, (const void *start, int byte, size_t size), (start, byte, size),
        searches(start, memchr(start, byte, size), size, CALLER))
CHECKED(const char *, strchr, (const char *string, int byte), (string, byte),
        searches(string, strchrnul(string, byte), 0, CALLER))
CHECKED(const char *, strrchr, (const char *string, int byte), (string, byte),
        reads_string(string, SIZE_MAX, CALLER))
CHECKED(size_t, strlen, (const char *string), (string),
        reads_string(string, SIZE_MAX, CALLER))
CHECKED(size_t, strnlen, (const char *string, size_t limit), (string, limit),
        reads_string(string, limit, CALLER))
CHECKED(char *, strdup, (const char *string), (string),
        reads_string(string, SIZE_MAX, CALLER))
CHECKED(char *, strndup, (const char *string, size_t limit), (string, limit),
        reads_string(string, limit, CALLER))
/* clang-format on */

/* clang turns a test of memcmp's result for zero into a call of bcmp. */
HOOK __typeof__(syncscope_checked_memcmp) syncscope_checked_bcmp
    __attribute__((alias("syncscope_checked_memcmp")));

/*
 * Usage: strings [CALL INDEX]
 * One thread makes a call on `buffer`, while another stores to the byte at that index what it has
 * already. With no argument it lists each call, with the last index that it uses and how.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char buffer[16] = "abcde";
static char own[16] = "abX";
static const char *chosen;

/* The compiler must not know these, or it would expand some calls in line. */
static volatile size_t four = 4, eight = 8;
static const char *volatile word = "xy";
static volatile size_t result;

#define CALLS(X)                                    \
    X(3, reads, memcpy(own, buffer, four))          \
    X(3, writes, memcpy(buffer, own, four))         \
    X(3, writes, mempcpy(buffer, own, four))        \
    X(4, writes, memmove(buffer + 1, buffer, four)) \
    X(3, writes, memset(buffer, 1, four))           \
    X(3, reads, memcmp(own, buffer, four))          \
    X(2, reads, memchr(buffer, 'c', eight))         \
    X(7, reads, memchr(buffer, 'z', eight))         \
    X(5, reads, strlen(buffer))                     \
    X(3, reads, strnlen(buffer, four))              \
    X(5, reads, strnlen(buffer, eight))             \
    X(2, reads, strcmp(own, buffer))                \
    X(2, reads, strncmp(buffer, own, eight))        \
    X(2, reads, strchr(buffer, 'c'))                \
    X(5, reads, strchr(buffer, 'z'))                \
    X(5, reads, strrchr(buffer, 'c'))               \
    X(5, reads, strcpy(own, buffer))                \
    X(2, writes, strcpy(buffer, word))              \
    X(2, writes, stpcpy(buffer, word))              \
    X(7, writes, strncpy(buffer, word, eight))      \
    X(3, reads, strncpy(own, buffer, four))         \
    X(7, writes, strcat(buffer, word))              \
    X(7, writes, strncat(buffer, word, eight))      \
    X(5, reads, strdup(buffer))                     \
    X(3, reads, strndup(buffer, four))

static void *make_call(void *unused)
{
#define CALL_IF_CHOSEN(last, how, call) \
    if (strcmp(chosen, #call) == 0)     \
        result = (size_t)(call);
    CALLS(CALL_IF_CHOSEN) /* NOLINT: it calls each of the unsafe functions on purpose */
    return unused;
}

int main(int argc, char **argv)
{
#define LIST(last, how, call) puts(#last " " #how " " #call);
    if (argc < 3) {
        CALLS(LIST)
        return 0;
    }

    volatile char *byte = &buffer[strtol(argv[2], NULL, 10)];
    const char value = *byte;
    pthread_t thread;

    chosen = argv[1];
    pthread_create(&thread, NULL, make_call, NULL);
    *byte = value;
    pthread_join(thread, NULL);
    return 0;
}

/*
 * Usage: damage SEED <CORE >COPY
 * Changes some words of a core. It picks among those that are not zero, which are the headers, the
 * notes and the pointers, and often copies one over another, which makes loops.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/system.h"

enum {
    MAX_WORDS = 1 << 23
};

int main(int argc, char **argv)
{
    uint64_t seed = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t *words = allocate(MAX_WORDS, sizeof *words);
    size_t *used = allocate(MAX_WORDS, sizeof *used);
    const size_t count = fread(words, sizeof *words, MAX_WORDS, stdin);
    size_t used_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (words[i])
            used[used_count++] = i;
    }
    if (count == MAX_WORDS || used_count < 1000)
        die(1, "the core is too large or too small");

    /* Half of the seeds damage only the start, where the kernel puts its headers and notes. */
    const size_t range = seed % 2 ? 1000 : used_count;
    for (size_t left = 1 + next_random(&seed) % (range / 30); left > 0; left--) {
        uint64_t *word = &words[used[next_random(&seed) % range]];
        const uint64_t choices[] = {0, UINT64_MAX, next_random(&seed), *word + 8,
                                    words[used[next_random(&seed) % used_count]]};

        *word = choices[next_random(&seed) % COUNT_OF(choices)];
    }

    const bool is_written = fwrite(words, sizeof *words, count, stdout) == count;
    free(words);
    free(used);
    return !is_written;
}

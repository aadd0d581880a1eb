/* What a wait on a futex is for, by the functions on the stack of a library that makes its own. */
#ifndef SYNCSCOPE_MODEL_FUTEX_SIGNS_H
#define SYNCSCOPE_MODEL_FUTEX_SIGNS_H

#include <stddef.h>

#include "model/kinds.h"

struct futex_sign {
    const char *function; /* a part of its name, or NULL to go by the module */
    const char *module;   /* the start of its file's name */
    uint32_t expected;    /* the value that the waiter expects, or 0 for any */
    enum kind kind;       /* KIND_FUTEX for a wait that is known to be for some event */
};

extern const struct futex_sign futex_signs[];
extern const size_t futex_sign_count;

#endif

/* Exits after a failure from which the command cannot recover. */
#ifndef SYNCSCOPE_HOST_REQUIRE_H
#define SYNCSCOPE_HOST_REQUIRE_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "model/status.h"
#include "support/system.h"

/* For a call that sets errno. `what` is the name of the call or of its file. */
static inline void require_success(bool succeeded, const char *what)
{
    if (!succeeded)
        die(EXIT_SYNCSCOPE_FAILED, "%s: %s", what, strerror(errno));
}

#endif

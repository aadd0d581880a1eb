/*
 * Names for a target's code and variables. Each is looked up once for all the processes that have
 * the same file. The results are in the inspection's report_memory.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_NAMES_H
#define SYNCSCOPE_HOST_INSPECT_NAMES_H

#include "host/inspect/target.h"
#include "model/finding.h"

/* A thread's Python frames, innermost first. */
struct logical_stack {
    struct logical_frame {
        struct finding_frame frame;
        uint64_t sp; /* an address in the native frame that runs it, or 0 */
    } * frames;
    size_t depth;
};

/* Whether the function at `pc`, or one that is inlined there, has `part` in its name. */
bool names_include(struct target *target, uint64_t pc, const char *part);

/*
 * The stack as a report shows it. Equal stacks share their array of frames. `logical` has the
 * thread's Python frames, which replace the interpreter's own. It may be NULL.
 */
struct finding_stack names_of_stack(struct target *target, const struct native_stack *stack,
                                    const struct logical_stack *logical);

/* A trylock that the program calls within a few instructions of where it is, or NULL. */
const char *names_of_nearby_trylock(struct target *target, const struct native_stack *stack);

/* Sets the object's `name` and `address`. */
void names_of_object(struct target *target, uint64_t address, struct finding_object *object);

/* A copy of text from the target, with any invalid UTF-8 escaped as the checker's findings have it.
 */
const char *names_copy(struct inspection *inspection, const char *text);

void names_free(struct names *names);

#endif

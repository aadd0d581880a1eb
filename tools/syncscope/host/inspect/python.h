/* A CPython interpreter's threads and frames. For any other target these functions find nothing. */
#ifndef SYNCSCOPE_HOST_INSPECT_PYTHON_H
#define SYNCSCOPE_HOST_INSPECT_PYTHON_H

#include "host/inspect/names.h"
#include "host/inspect/python_objects.h"
#include "host/inspect/references.h"
#include "model/finding.h"

struct python {
    bool is_present, is_known; /* it has an interpreter; and the layout is that interpreter's */
    uint32_t version;
    uint64_t runtime;
    struct python_layout layout;
    struct table threads; /* from a thread id to the address of its state */
    struct table code;    /* from a code object to a struct finding_frame without a line */
    uint64_t *gils;
    size_t gil_count;
};

struct python *python_of(struct target *target);
void python_free(struct python *python);

static inline bool python_is_in(struct target *target)
{
    return python_of(target)->is_present;
}

struct python_frame {
    uint64_t address, code;
    struct finding_frame place;
};

/* Visits a task's frames, innermost first. Start with only `task` set. */
struct python_frames {
    struct task *task;
    struct python_frame frame;
    size_t count;
    uint64_t entry; /* from 3.13 on, the first frame that was passed over as a call from C */
};

bool python_next_frame(struct python_frames *frames);

/* Whether the frame is in the standard library's threading.py, in the function with that full name.
 */
bool python_frame_is(const struct python_frame *frame, const char *function);

/* The frame's first variable, which is `self` in a method. */
uint64_t python_self(struct target *target, const struct python_frame *frame);

/* In the inspection's memory. It is empty for a thread that runs no Python code. */
struct logical_stack python_stack(struct task *task);

/* Its threading.Thread, or 0. */
uint64_t python_thread_object(struct task *task);

/* The name of its threading.Thread, or NULL. */
const char *python_thread_name(struct task *task);

enum python_slots {
    PYTHON_LOCALS,
    PYTHON_OPERANDS, /* where a `with` block keeps its object, or a method that is bound to it */
};

void python_visit_references(struct task *task, enum python_slots slots, reference_visitor_t *visit,
                             void *context);

#endif

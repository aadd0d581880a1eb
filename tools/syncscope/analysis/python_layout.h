/* Reads the frames and code of 64-bit CPython, for versions 3.11 to 3.15 with the GIL. */
#ifndef SYNCSCOPE_ANALYSIS_PYTHON_LAYOUT_H
#define SYNCSCOPE_ANALYSIS_PYTHON_LAYOUT_H

#include "analysis/memory_reader.h"

enum {
    PYTHON_TEXT_SIZE = 1024,
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_SIZE = 16,   /* of a str, bytes, tuple or int */
    PYTHON_LOCK_STATE = 16,    /* a pointer to a semaphore, or from 3.13 on a byte */
    PYTHON_REFERENCE_TAGS = 3, /* from 3.14 on, the low bits of a pointer in a frame */
};

/* What differs between versions. Each number is the offset of that field in its struct. */
struct python_layout {
    unsigned minor; /* of the version */
    uint64_t interpreters;
    struct {
        uint64_t next, threads;
        uint64_t gil; /* of a pointer to it; 0 in 3.11, where the runtime has it */
    } interpreter;
    struct {
        uint64_t next, frame, id;
    } thread;
    struct {
        uint64_t previous, code, instruction, locals, globals;
    } frame;
    struct {
        uint64_t file, name /* with its class */, lines, first_line, local_names, instructions;
    } code;
    uint64_t runtime_gil; /* in 3.11 */
    uint64_t shared_keys; /* in a class */
};

/* `runtime` is the address of _PyRuntime. Returns false if the version is not known. */
bool python_read_layout(struct memory_reader memory, uint64_t runtime, uint32_t version,
                        struct python_layout *layout);

/* False for any address that is not an object of the type with that full name. */
bool python_has_type(struct memory_reader memory, uint64_t object, const char *name);

/* Whether it is a threading.Lock or a threading.RLock. */
bool python_is_lock(struct memory_reader memory, uint64_t object);

/* A str as UTF-8, cut to fit. Returns `text`, which is empty if it is no str. */
const char *python_text(struct memory_reader memory, const struct python_layout *layout,
                        uint64_t object, char text[PYTHON_TEXT_SIZE]);

/* The innermost frame of the thread with that PyThreadState, or 0. */
uint64_t python_innermost_frame(struct memory_reader memory, const struct python_layout *layout,
                                uint64_t state);

/* False for what a frame has in place of code if it only marks a call from C. */
bool python_is_code(struct memory_reader memory, const struct python_layout *layout, uint64_t code);

/* The source line of an instruction of a code object, or 0. */
uint32_t python_line(struct memory_reader memory, const struct python_layout *layout, uint64_t code,
                     uint64_t instruction);

#endif

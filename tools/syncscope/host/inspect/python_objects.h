/* Reads CPython's objects from a target, for versions 3.11 and 3.13 onwards with the GIL. */
#ifndef SYNCSCOPE_HOST_INSPECT_PYTHON_OBJECTS_H
#define SYNCSCOPE_HOST_INSPECT_PYTHON_OBJECTS_H

#include "host/inspect/target.h"

enum {
    PYTHON_TEXT_SIZE = 1024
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
bool python_read_layout(struct target *target, uint64_t runtime, uint32_t version,
                        struct python_layout *layout);

/* False for any address that is not an object of the type with that full name. */
bool python_has_type(struct target *target, uint64_t object, const char *name);

/* A str as UTF-8, cut to fit. Returns `text`, which is empty if it is no str. */
const char *python_text(struct target *target, const struct python_layout *layout, uint64_t object,
                        char text[PYTHON_TEXT_SIZE]);

/* An int or a bool from 0 to 2^60, or 0. */
uint64_t python_number(struct target *target, const struct python_layout *layout, uint64_t object);

/* An attribute in an instance's own dictionary, or 0. */
uint64_t python_attribute(struct target *target, const struct python_layout *layout,
                          uint64_t object, const char *name);

/* The key under which a dict has that very object, or 0. */
uint64_t python_key_of(struct target *target, const struct python_layout *layout, uint64_t dict,
                       uint64_t value);

/* The source line of an instruction of a code object, or 0. */
uint32_t python_line(struct target *target, const struct python_layout *layout, uint64_t code,
                     uint64_t instruction);

#endif

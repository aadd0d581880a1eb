/* Reads CPython's numbers and dictionaries from a target. */
#ifndef SYNCSCOPE_HOST_INSPECT_PYTHON_OBJECTS_H
#define SYNCSCOPE_HOST_INSPECT_PYTHON_OBJECTS_H

#include "analysis/python_layout.h"
#include "host/inspect/target.h"

/* An int or a bool from 0 to 2^60, or 0. */
uint64_t python_number(struct target *target, const struct python_layout *layout, uint64_t object);

/* An attribute in an instance's own dictionary, or 0. */
uint64_t python_attribute(struct target *target, const struct python_layout *layout,
                          uint64_t object, const char *name);

/* The key under which a dict has that very object, or 0. */
uint64_t python_key_of(struct target *target, const struct python_layout *layout, uint64_t dict,
                       uint64_t value);

#endif

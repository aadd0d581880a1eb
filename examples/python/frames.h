#ifndef EXAMPLES_PYTHON_FRAMES_H
#define EXAMPLES_PYTHON_FRAMES_H

#include <Python.h>

/* From now on the calling thread's Python frames are on a side stack. It replaces its tracer. */
PyObject *publish_frames(PyObject *module, PyObject *arguments);

#endif

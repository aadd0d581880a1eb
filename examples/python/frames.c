/*
 * Python's own frames can be read only with the GIL. A copy on a side stack can be read without it,
 * and so syncscope can name them for a thread that has dropped the GIL, or is waiting for it.
 */
#include "frames.h"

#include <sync/frames.h>

/* One thread's. It lives as long as that thread's tracer. */
struct mirror {
    sync_frames_t frames;
    uintptr_t depth; /* the top frame's address */
    sync_frames_entry_t entries[256];
};

static const char *text_of(PyObject *string)
{
    const char *text = PyUnicode_AsUTF8(string);

    if (!text)
        PyErr_Clear(); /* a name that is not Unicode goes without */
    return text;
}

/* The texts are the code object's, which the frame keeps alive. */
static sync_frame_t describe(PyFrameObject *frame, uintptr_t address)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    const sync_frame_t copy = {.address = address,
                               .function = text_of(code->co_name),
                               .file = text_of(code->co_filename),
                               .line = (uint32_t)PyFrame_GetLineNumber(frame)};

    Py_DECREF(code);
    return copy;
}

/* A frame that there is no room for is left out. As it has an address, its pop harms no other. */
static int trace(PyObject *capsule, PyFrameObject *frame, int event, PyObject *Py_UNUSED(value))
{
    struct mirror *mirror = PyCapsule_GetPointer(capsule, NULL);

    if (event == PyTrace_CALL) {
        const sync_frame_t copy = describe(frame, ++mirror->depth);

        (void)!sync_frames_push(&mirror->frames, &copy);
    } else if (event == PyTrace_LINE) {
        sync_frames_set_line(&mirror->frames, mirror->depth,
                             (uint32_t)PyFrame_GetLineNumber(frame));
    } else if (event == PyTrace_RETURN) {
        sync_frames_pop(&mirror->frames, mirror->depth--);
    }
    return 0;
}

/* This may be on another thread, when the interpreter ends. */
static void discard(PyObject *capsule)
{
    struct mirror *mirror = PyCapsule_GetPointer(capsule, NULL);
    sync_frames_t *own = sync_frames_switch(NULL);

    if (own != &mirror->frames)
        (void)sync_frames_switch(own);
    PyMem_RawFree(mirror);
}

/* Takes over the reference. */
static PyFrameObject *caller_of(PyFrameObject *frame)
{
    PyFrameObject *caller = PyFrame_GetBack(frame);

    Py_DECREF(frame);
    return caller;
}

static PyFrameObject *top_frame(void)
{
    return PyThreadState_GetFrame(PyThreadState_Get());
}

PyObject *publish_frames(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    struct mirror *mirror = PyMem_RawCalloc(1, sizeof *mirror);
    if (!mirror)
        return PyErr_NoMemory();

    PyObject *capsule = PyCapsule_New(mirror, NULL, discard);
    if (!capsule) {
        PyMem_RawFree(mirror);
        return NULL;
    }
    sync_frames_init(&mirror->frames, mirror->entries,
                     sizeof mirror->entries / sizeof *mirror->entries, SYNC_FRAMES_GROW_UP);
    (void)sync_frames_switch(&mirror->frames);
    for (PyFrameObject *frame = top_frame(); frame; frame = caller_of(frame))
        mirror->depth++;

    uintptr_t address = mirror->depth;
    for (PyFrameObject *frame = top_frame(); frame; frame = caller_of(frame)) {
        const sync_frame_t copy = describe(frame, address--);

        (void)!sync_frames_insert(&mirror->frames, &copy);
    }
    PyEval_SetTrace(trace, capsule);
    Py_DECREF(capsule);
    Py_RETURN_NONE;
}

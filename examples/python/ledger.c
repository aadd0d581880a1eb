/*
 * A CPython extension whose C state is under a micro-lock, and which calls back into Python with
 * that lock held. A thread that waits for the lock with the GIL then deadlocks with the holder,
 * which needs the GIL. The park hooks drop the GIL, only in a thread that really goes to sleep.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <sync/hooks.h>
#include <sync/microlock.h>

#include "frames.h"

/* Hooks run on every thread that sleeps in libsync, whether or not it is Python's. */
static void *drop_gil(void *Py_UNUSED(context), sync_park_key_t Py_UNUSED(key))
{
    return Py_IsInitialized() && PyGILState_Check() ? PyEval_SaveThread() : NULL;
}

static void retake_gil(void *Py_UNUSED(context), void *thread_state)
{
    if (thread_state)
        PyEval_RestoreThread(thread_state);
}

static PyObject *install_hooks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    static const sync_park_hooks_t hooks = {drop_gil, retake_gil, NULL};

    return PyBool_FromLong(sync_park_hooks_add(&hooks));
}

static sync_microlock_t lock;
static long balance SYNC_GUARDED_BY(lock);
static long callers; /* under the GIL */

static PyObject *update(PyObject *Py_UNUSED(module), PyObject *function)
{
    callers++;
    sync_microlock_lock(&lock);
    PyObject *result = PyObject_CallFunction(function, "l", balance);
    const long value = result ? PyLong_AsLong(result) : -1;
    if (PyErr_Occurred())
        Py_CLEAR(result);
    else
        balance = value;
    sync_microlock_unlock(&lock);
    callers--;
    return result;
}

static PyObject *count_callers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    return PyLong_FromLong(callers);
}

PyMODINIT_FUNC PyInit_ledger(void)
{
    static PyMethodDef methods[] = {
        {"install_hooks", install_hooks, METH_NOARGS, "Drop the GIL while asleep in libsync."},
        {"publish_frames", publish_frames, METH_NOARGS, "Show this thread's frames to syncscope."},
        {"update", update, METH_O, "Set the balance to function(balance), and return it."},
        {"callers", count_callers, METH_NOARGS, "How many threads are inside update()."},
        {0},
    };
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ledger", .m_size = -1,
                                 .m_methods = methods};

    return PyModule_Create(&module);
}

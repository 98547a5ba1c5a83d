/* The usual cases of runtime/lifetime.py. Each function calls Python's for any other. */
#pragma once
#include "slots.h"

static inline int has_ended(PyObject *queue, PyObject *epoch) {
    return PyLong_AsUnsignedLongLongMask(epoch) <= WORD(queue, queue_done);
}

/* Whether `queue` and `epoch` are all that Resource.uses would look at. */
static inline int has_one_stream(PyObject *resource) {
    PyObject *others = SLOT(resource, resource_others);
    return (others == Py_None || !PyDict_GET_SIZE(others)) && !PyDict_GET_SIZE(SLOT(resource, resource_unmarked)) &&
           SLOT(resource, resource_alias) == Py_None;
}

/* Whether Work.use would have nothing to wait for. */
static inline int ready_for(PyObject *resource, PyObject *queue) {
    PyObject *last = SLOT(resource, resource_queue), *ready = SLOT(resource, resource_ready);
    if (Py_IS_TYPE(queue, guestqueue_type)) {
        if (!has_one_stream(resource)) return 0;
        if (last != queue && last != Py_None && !has_ended(last, SLOT(resource, resource_epoch))) return 0;
    }
    for (Py_ssize_t i = 0; last != queue && i < PyTuple_GET_SIZE(ready); i++) {
        PyObject *other = PyTuple_GET_ITEM(PyTuple_GET_ITEM(ready, i), 0);
        if (other != queue && !has_ended(other, PyTuple_GET_ITEM(PyTuple_GET_ITEM(ready, i), 1))) return 0;
    }
    return 1;
}

/* Notes queued work, and what it needs, in Resource.unmarked. Keeps the error that is set. */
static inline int leave_open(PyObject *resource, PyObject *queue, PyObject *needed) {
    PyObject *type, *error, *traceback, *unmarked = SLOT(resource, resource_unmarked);
    PyErr_Fetch(&type, &error, &traceback);
    SET_SLOT(queue, queue_used, SLOT(queue, queue_epoch));
    PyObject *earlier = PyDict_GetItem(unmarked, queue);
    PyObject *item = PyTuple_Pack(3, queue, needed, earlier ? earlier : Py_None);
    if (item) PyDict_SetItem(unmarked, queue, item);
    Py_XDECREF(item);
    Py_XDECREF(PyObject_CallMethodOneArg(resource, name_mark_abandoned, queue));
    PyErr_Restore(type, error, traceback);
    return -1;
}

/* Resource.mark_used. Ctrl-C may end Python's, so the work is noted even if that fails, or if an error is set. */
static inline int mark_used(PyObject *resource, PyObject *queue) {
    if (SLOT(resource, resource_queue) != queue) {
        PyObject *result = PyErr_Occurred() ? NULL : PyObject_CallMethodOneArg(resource, name_mark_used, queue);
        Py_XDECREF(result);
        return result ? 0 : leave_open(resource, queue, Py_None);
    }
    SET_SLOT(resource, resource_epoch, SLOT(queue, queue_epoch));
    SET_SLOT(queue, queue_used, SLOT(queue, queue_epoch));
    return 0;
}

/* Resource.order_all_streams_after, or Resource.hand_over, which is then the same. `method` names one. */
static inline int order_all_streams_after(PyObject *resource, PyObject *method) {
    PyObject *queue = SLOT(resource, resource_queue), *epoch = SLOT(resource, resource_epoch), *result;
    if (!has_one_stream(resource)) {
        result = PyObject_CallMethodNoArgs(resource, method);
    } else {
        PyObject *old = SLOT(resource, resource_ready), *use = PyTuple_GET_SIZE(old) == 1 ? PyTuple_GET_ITEM(old, 0) : NULL;
        int idle = queue == Py_None || has_ended(queue, epoch);
        if (!idle && use && PyTuple_GET_ITEM(use, 0) == queue && PyTuple_GET_ITEM(use, 1) == epoch) return 0;
        PyObject *ready = idle ? PyTuple_New(0) : Py_BuildValue("((OO))", queue, epoch);
        if (!ready) return -1;
        SET_SLOT(resource, resource_ready, ready);
        int fence = !idle && SLOT(queue, queue_fences_early) == Py_True;
        result = fence ? PyObject_CallMethodOneArg(queue, name_fence_now, epoch) : Py_NewRef(Py_None);
        Py_DECREF(ready);
    }
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* Makes a lease with no resource yet. */
static inline PyObject *new_lease(void) {
    PyObject *lease = lease_type->tp_alloc(lease_type, 0);
    if (lease) PyObject_GC_UnTrack(lease); /* the collector must not finalize it while it is held */
    return lease;
}

/* Moves the last resource of a list to a new lease, which will return it there. */
static inline void lease_last(PyObject *lease, PyObject *list, PyObject *exchange) {
    Py_ssize_t last = PyList_GET_SIZE(list) - 1;
    SLOT(lease, lease_resource) = PyList_GET_ITEM(list, last); /* the list's reference */
    Py_SET_SIZE(list, last);
    SET_SLOT(lease, lease_return_to, list);
    SET_SLOT(lease, lease_exchange, exchange);
}

/* A `Device.empty` that does `recycle` of recycling.py itself, and the finalizer of a Lease. */
#include "slots.h"

static PyObject *name_hand_over, *name_several_streams, *name_requests, *name_dtype, *global_scope;
static PyObject *nothing, *python_empty;

enum { REQUEST_LAYOUT, REQUEST_NBYTES, REQUEST_RETURNED, REQUEST_EXCHANGE };

/* Returns a new reference to a dictionary's item, or NULL. Consumes the dictionary. */
static PyObject *pick(PyObject *dictionary, PyObject *key) {
    PyObject *item = dictionary ? Py_XNewRef(PyDict_GetItemWithError(dictionary, key)) : NULL;
    Py_XDECREF(dictionary);
    return item;
}

static int is_key(PyObject *shape) {
    if (!PyTuple_CheckExact(shape)) return PyLong_CheckExact(shape);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(shape); i++) {
        PyObject *extent = PyTuple_GET_ITEM(shape, i);
        if (!PyLong_CheckExact(extent) && !PyObject_TypeCheck(extent, numpy_integer)) return 0;
    }
    return 1;
}

static PyObject *find_request(PyObject *device, PyObject *shape, PyObject *dtype) {
    if (!is_key(shape)) return NULL;
    PyObject *request = pick(pick(PyObject_GetAttr(device, name_requests), shape), dtype);
    if (!request && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) PyErr_Clear();
    return request;
}

/* Resource.hand_over, which is only needed itself where several streams or unmarked work are involved. */
static int hand_over(PyObject *block) {
    PyObject *queue = SLOT(block, resource_queue);
    if (SLOT(block, resource_others) == Py_None && !PyDict_GET_SIZE(SLOT(block, resource_unmarked))) {
        if (queue == Py_None || WORD(block, resource_epoch) <= WORD(queue, queue_done)) {
            SET_SLOT(block, resource_ready, nothing);
            return 0;
        }
        PyObject *several = PyObject_GetAttr(SLOT(queue, queue_tracker), name_several_streams);
        if (!several) return -1;
        int alone = several == Py_False;
        Py_DECREF(several);
        if (alone) {
            PyObject *ready = Py_BuildValue("((OO))", queue, SLOT(block, resource_epoch));
            if (ready) Py_SETREF(SLOT(block, resource_ready), ready);
            return ready ? 0 : -1;
        }
    }
    PyObject *result = PyObject_CallMethodNoArgs(block, name_hand_over);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* Gives the buffer the last block that was returned, if that fits. No Python code runs meanwhile. */
static PyObject *take(PyObject *request, PyObject *buffer, PyObject *lease) {
    PyObject *returned = PyTuple_GET_ITEM(request, REQUEST_RETURNED);
    Py_ssize_t last = PyList_GET_SIZE(returned) - 1;
    if (last < 0) return NULL;
    PyObject *block = PyList_GET_ITEM(returned, last);
    if (WORD(block, block_nbytes) != PyLong_AsUnsignedLongLongMask(PyTuple_GET_ITEM(request, REQUEST_NBYTES)) ||
        SLOT(block, resource_shared) != Py_False)
        return NULL;
    Py_SET_SIZE(returned, last);
    SLOT(lease, lease_resource) = block; /* the list's reference */
    SET_SLOT(lease, lease_return_to, returned);
    SET_SLOT(lease, lease_exchange, PyTuple_GET_ITEM(request, REQUEST_EXCHANGE));
    SET_SLOT(buffer, buffer__layout, PyTuple_GET_ITEM(request, REQUEST_LAYOUT));
    SET_SLOT(buffer, buffer__root, Py_None);
    SET_SLOT(buffer, buffer__lease, lease);
    return block;
}

/* Returns NULL with no error where there is no fast path. */
static PyObject *recycle(PyObject *device, PyObject *shape, PyObject *dtype) {
    PyObject *request = find_request(device, shape, dtype);
    PyObject *buffer = request ? buffer_type->tp_alloc(buffer_type, 0) : NULL;
    PyObject *lease = buffer ? lease_type->tp_alloc(lease_type, 0) : NULL;
    if (lease) PyObject_GC_UnTrack(lease); /* the collector must not finalize it while it is held */
    PyObject *block = lease ? take(request, buffer, lease) : NULL;
    if (!block || hand_over(block) < 0) Py_CLEAR(buffer);
    Py_XDECREF(lease);
    Py_XDECREF(request);
    return buffer;
}

static PyObject *empty(PyObject *device, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    int usual = names ? count == 1 && PyTuple_GET_SIZE(names) == 1 && PyTuple_GET_ITEM(names, 0) == name_dtype
                      : count == 2 || (count == 3 && args[2] == global_scope);
    if (usual) {
        PyObject *buffer = recycle(device, args[0], args[1]);
        if (buffer || PyErr_Occurred()) return buffer;
    }
    PyObject *method = PyMethod_New(python_empty, device);
    PyObject *buffer = method ? PyObject_Vectorcall(method, args, count, names) : NULL;
    Py_XDECREF(method);
    return buffer;
}

static PyMethodDef empty_method = {"empty", (PyCFunction)(void (*)(void))empty, METH_FASTCALL | METH_KEYWORDS};

static void finalize(PyObject *lease) {
    PyObject *return_to = SLOT(lease, lease_return_to), *kind, *error, *traceback;
    if (!return_to) return;
    PyErr_Fetch(&kind, &error, &traceback);
    if (PyList_Append(return_to, SLOT(lease, lease_resource)) < 0) PyErr_WriteUnraisable(lease);
    PyErr_Restore(kind, error, traceback);
}

/* install(Device, empty, doc) puts `finalize` in place of `Lease.__del__`, and returns a method that
 * leaves all but the fast path to `empty`. */
static PyObject *install(PyObject *module, PyObject *args) {
    PyObject *type, *function;
    const char *doc;
    if (!PyArg_ParseTuple(args, "O!Os", &PyType_Type, &type, &function, &doc)) return NULL;
    if (!(empty_method.ml_doc = strdup(doc))) return PyErr_NoMemory();
    Py_XSETREF(python_empty, Py_NewRef(function));
    lease_type->tp_finalize = finalize;
    return PyDescr_NewMethod((PyTypeObject *)type, &empty_method);
}

static PyMethodDef functions[] = {
    {"setup", setup, METH_O, NULL},
    {"install", install, METH_VARARGS, NULL},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "anydev.speedups._recycling", NULL, -1, functions};

PyMODINIT_FUNC PyInit__recycling(void) {
    name_hand_over = PyUnicode_InternFromString("hand_over");
    name_several_streams = PyUnicode_InternFromString("several_streams");
    name_requests = PyUnicode_InternFromString("_requests");
    name_dtype = PyUnicode_InternFromString("dtype");
    global_scope = PyUnicode_InternFromString("global");
    nothing = PyTuple_New(0);
    return PyErr_Occurred() ? NULL : PyModule_Create(&definition);
}

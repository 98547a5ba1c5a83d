/* A `Device.empty` that does `recycle` of recycling.py itself, and the finalizer of a Lease. */
#include "lifetime.h"

static PyObject *python_empty;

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
        if (!PyLong_CheckExact(extent) && !PyObject_TypeCheck(extent, integer_type)) return 0;
    }
    return 1;
}

static PyObject *find_request(PyObject *device, PyObject *shape, PyObject *dtype) {
    if (!is_key(shape)) return NULL;
    PyObject *request = pick(pick(PyObject_GetAttr(device, name__requests), shape), dtype);
    if (!request && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) PyErr_Clear();
    return request;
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
    lease_last(lease, returned, PyTuple_GET_ITEM(request, REQUEST_EXCHANGE));
    SET_SLOT(buffer, buffer__layout, PyTuple_GET_ITEM(request, REQUEST_LAYOUT));
    SET_SLOT(buffer, buffer__root, Py_None);
    SET_SLOT(buffer, buffer__lease, lease);
    return block;
}

/* Returns NULL with no error where there is no fast path. */
static PyObject *recycle(PyObject *device, PyObject *shape, PyObject *dtype) {
    PyObject *request = find_request(device, shape, dtype);
    PyObject *buffer = request ? buffer_type->tp_alloc(buffer_type, 0) : NULL;
    PyObject *lease = buffer ? new_lease() : NULL;
    PyObject *block = lease ? take(request, buffer, lease) : NULL;
    if (!block || order_all_streams_after(block, name_hand_over) < 0) Py_CLEAR(buffer);
    Py_XDECREF(lease);
    Py_XDECREF(request);
    return buffer;
}

static PyObject *empty(PyObject *device, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    int usual = names ? count == 1 && PyTuple_GET_SIZE(names) == 1 && PyTuple_GET_ITEM(names, 0) == name_dtype
                      : count == 2 || (count == 3 && args[2] == name_global);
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
    Py_INCREF(args); /* which owns `doc` */
    empty_method.ml_doc = doc;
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

PyMODINIT_FUNC PyInit__recycling(void) { return PyModule_Create(&definition); }

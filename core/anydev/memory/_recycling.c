/* `recycle` of recycling.py, and the finalizer of a Lease, in C. */
#include "../slots.h"

static PyTypeObject *buffer_type, *lease_type;
static PyObject *name_inherit, *name_several_streams, *nothing;
static struct {
    Py_ssize_t buffer_layout, buffer_lease, buffer_root, lease_claim, lease_home, lease_exchange;
    Py_ssize_t block_nbytes, block_shared, block_queue, block_epoch, block_others, block_ready;
    Py_ssize_t queue_context, queue_done;
} at;

enum { PLAN_LAYOUT, PLAN_NBYTES, PLAN_RETURNED, PLAN_EXCHANGE };

static PyObject *find_plan(PyObject *const *args) {
    PyObject *key = PyTuple_Pack(4, args[1], args[2], args[3], Py_TYPE(args[1]));
    PyObject *plan = key ? Py_XNewRef(PyDict_GetItemWithError(args[0], key)) : NULL;
    Py_XDECREF(key);
    if (!plan && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) PyErr_Clear();
    return plan;
}

/* Claim.inherit, which is only needed itself where several streams are involved. */
static int inherit(PyObject *block) {
    PyObject *queue = SLOT(block, block_queue);
    if (SLOT(block, block_others) == Py_None) {
        if (queue == Py_None || WORD(block, block_epoch) <= WORD(queue, queue_done)) {
            SET_SLOT(block, block_ready, nothing);
            return 0;
        }
        PyObject *several = PyObject_GetAttr(SLOT(queue, queue_context), name_several_streams);
        if (!several) return -1;
        int alone = several == Py_False;
        Py_DECREF(several);
        if (alone) {
            PyObject *ready = Py_BuildValue("((OO))", queue, SLOT(block, block_epoch));
            if (ready) Py_SETREF(SLOT(block, block_ready), ready);
            return ready ? 0 : -1;
        }
    }
    PyObject *result = PyObject_CallMethodNoArgs(block, name_inherit);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* Gives the buffer the last block that was returned, if that fits. No Python code runs meanwhile. */
static PyObject *take(PyObject *plan, PyObject *buffer, PyObject *lease) {
    PyObject *returned = PyTuple_GET_ITEM(plan, PLAN_RETURNED);
    Py_ssize_t last = PyList_GET_SIZE(returned) - 1;
    if (last < 0) return NULL;
    PyObject *block = PyList_GET_ITEM(returned, last);
    if (WORD(block, block_nbytes) != PyLong_AsUnsignedLongLongMask(PyTuple_GET_ITEM(plan, PLAN_NBYTES)) ||
        SLOT(block, block_shared) != Py_False)
        return NULL;
    Py_SET_SIZE(returned, last);
    SLOT(lease, lease_claim) = block; /* the list's reference */
    SET_SLOT(lease, lease_home, returned);
    SET_SLOT(lease, lease_exchange, PyTuple_GET_ITEM(plan, PLAN_EXCHANGE));
    SET_SLOT(buffer, buffer_layout, PyTuple_GET_ITEM(plan, PLAN_LAYOUT));
    SET_SLOT(buffer, buffer_root, Py_None);
    SET_SLOT(buffer, buffer_lease, lease);
    return block;
}

static PyObject *recycle(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 4 || !PyDict_CheckExact(args[0]))
        return PyErr_Format(PyExc_TypeError, "recycle(plans, shape, dtype, scope)");
    PyObject *plan = find_plan(args);
    PyObject *buffer = plan ? buffer_type->tp_alloc(buffer_type, 0) : NULL;
    PyObject *lease = buffer ? lease_type->tp_alloc(lease_type, 0) : NULL;
    if (lease) PyObject_GC_UnTrack(lease); /* the collector must not finalize it while it is held */
    PyObject *block = lease ? take(plan, buffer, lease) : NULL;
    if (!block || inherit(block) < 0) Py_CLEAR(buffer);
    Py_XDECREF(lease);
    Py_XDECREF(plan);
    return buffer || PyErr_Occurred() ? buffer : Py_NewRef(Py_None);
}

static PyObject *finalize(PyObject *lease, PyObject *unused) {
    PyObject *home = SLOT(lease, lease_home);
    if (home && PyList_Append(home, SLOT(lease, lease_claim)) < 0) return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef finalizer = {"__del__", finalize, METH_NOARGS, NULL};

/* setup(Buffer, Lease, Block, Queue) finds the slots, and returns the finalizer. */
static PyObject *setup(PyObject *module, PyObject *args) {
    PyObject *buffer, *lease, *block, *queue;
    if (!PyArg_ParseTuple(args, "OOOO", &buffer, &lease, &block, &queue)) return NULL;
    const Slot slots[] = {
        {buffer, "_layout", &at.buffer_layout}, {buffer, "_lease", &at.buffer_lease},
        {buffer, "_root", &at.buffer_root},     {lease, "claim", &at.lease_claim},
        {lease, "home", &at.lease_home},        {lease, "exchange", &at.lease_exchange},
        {block, "nbytes", &at.block_nbytes},    {block, "shared", &at.block_shared},
        {block, "queue", &at.block_queue},      {block, "epoch", &at.block_epoch},
        {block, "others", &at.block_others},    {block, "ready", &at.block_ready},
        {queue, "context", &at.queue_context},  {queue, "done", &at.queue_done},
    };
    if (find_slots(slots, sizeof slots / sizeof *slots) < 0) return NULL;
    buffer_type = (PyTypeObject *)Py_NewRef(buffer);
    lease_type = (PyTypeObject *)Py_NewRef(lease);
    return PyDescr_NewMethod(lease_type, &finalizer);
}

static PyMethodDef functions[] = {
    {"setup", setup, METH_VARARGS, NULL},
    {"recycle", (PyCFunction)(void (*)(void))recycle, METH_FASTCALL, NULL},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "anydev.memory._recycling", NULL, -1, functions};

PyMODINIT_FUNC PyInit__recycling(void) {
    name_inherit = PyUnicode_InternFromString("inherit");
    name_several_streams = PyUnicode_InternFromString("several_streams");
    nothing = PyTuple_New(0);
    return name_inherit && name_several_streams && nothing ? PyModule_Create(&definition) : NULL;
}

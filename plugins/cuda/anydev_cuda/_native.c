/* The calls whose overhead shows, and `with device:`.
 *
 * The driver's entry points arrive as addresses, so building this needs no CUDA header or library.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <string.h>

#define PER_THREAD_STREAM ((void *)2) /* the legacy stream is 1 */
enum { RELAXED_CAPTURE = 2 };
/* The widest memset has four bytes, and strided ones are slow, so `anydev_fill` does longer fills. */
enum { MOST_STRIDED_BYTES = 1 << 18 };

/* Filled in by `Device.entry_points`. Only a kernel's has a function. */
struct driver {
    int (*launch)(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned shared, void *stream, void **args, void **extra);
    int (*upload)(uint64_t dst, const void *src, size_t nbytes, void *stream);
    int (*download)(void *dst, uint64_t src, size_t nbytes, void *stream);
    int (*synchronize)(void *stream);
    int (*get_context)(void **context);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*exchange_capture_mode)(int *mode);
    int (*copy)(uint64_t dst, uint64_t src, size_t nbytes, void *stream);
    int (*set_8)(uint64_t dst, uint8_t value, size_t count, void *stream);
    int (*set_16)(uint64_t dst, uint16_t value, size_t count, void *stream);
    int (*set_32)(uint64_t dst, uint32_t value, size_t count, void *stream);
    int (*set_rows)(uint64_t dst, size_t pitch, uint32_t value, size_t width, size_t height, void *stream);
    int (*record)(void *event, void *stream);
    int (*is_capturing)(void *stream, int *state);
    int (*get_id)(void *stream, uint64_t *id);
    void *context;
    void *function;
};

/* On a thread with no context the driver takes the stream's, unless that is a default stream. */
static int enter(const struct driver *d, void *stream, int *pushed)
{
    void *current = NULL;
    int status = d->get_context(&current);
    if (status != 0 || current == d->context || (!current && stream > PER_THREAD_STREAM))
        return status;
    status = d->push_context(d->context);
    *pushed = status == 0;
    return status;
}

static void leave(const struct driver *d, int pushed)
{
    void *ours;
    if (pushed)
        d->pop_context(&ours);
}

static int launch(const struct driver *d, void *stream, const uint64_t shape[8], void **args)
{
    int pushed = 0, status = enter(d, stream, &pushed);
    if (status == 0)
        status = d->launch(d->function, (unsigned)shape[0], (unsigned)shape[1], (unsigned)shape[2],
                           (unsigned)shape[3], (unsigned)shape[4], (unsigned)shape[5],
                           (unsigned)shape[7], stream, args, NULL);
    leave(d, pushed);
    return status;
}

/* The commands of anydev_launch.h. A buffer's item is its address and its length. */

static int copy(const struct driver *d, void *stream, const void *unused, uint64_t **items)
{
    int pushed = 0, status = enter(d, stream, &pushed);
    if (status == 0)
        status = d->copy(items[0][0], items[1][0], items[0][1], stream);
    leave(d, pushed);
    return status;
}

static int fill(const struct driver *d, void *stream, const void *unused, uint64_t **items)
{
    const char *pattern = (const char *)items[1];
    uint64_t address = items[0][0], nbytes = items[0][1], length = *items[2];
    uint32_t words[4] = {0};
    memcpy(words, pattern, length);
    int wide = length > 4 && memcmp(pattern, pattern + 4, length - 4) != 0;
    if (wide && nbytes > MOST_STRIDED_BYTES)
        return 1;
    int pushed = 0, status = enter(d, stream, &pushed);
    for (size_t i = 0; wide && i < length / 4 && status == 0; i++)
        status = d->set_rows(address + 4 * i, length, words[i], 1, nbytes / length, stream);
    if (!wide && status == 0)
        status = length == 1   ? d->set_8(address, (uint8_t)words[0], nbytes, stream)
                 : length == 2 ? d->set_16(address, (uint16_t)words[0], nbytes / 2, stream)
                               : d->set_32(address, words[0], nbytes / 4, stream);
    leave(d, pushed);
    return status; /* to repeat a part of a fill does no harm */
}

static int is_captured(const struct driver *d, void *stream)
{
    int state = 0;
    return d->is_capturing(stream, &state) || state;
}

static int record(const struct driver *d, void *stream, const void *unused, void ***items)
{
    int pushed = 0, status = enter(d, stream, &pushed);
    /* Another thread may begin a capture meanwhile. */
    status = status || is_captured(d, stream) || d->record(*items[0], stream) || is_captured(d, stream);
    leave(d, pushed);
    return status;
}

static int identify(const struct driver *d, void *stream, const void *unused, uint64_t **items)
{
    int pushed = 0, status = enter(d, stream, &pushed);
    *items[0] = 0;
    if (status == 0 && !is_captured(d, stream))
        status = d->get_id(stream, items[0]);
    leave(d, pushed);
    return status;
}

static PyObject *addresses(PyObject *module, PyObject *unused)
{
#define ENTRY(name) #name, (unsigned long long)(uintptr_t)name
    return Py_BuildValue("{sKsKsKsKsK}", ENTRY(launch), ENTRY(copy), ENTRY(fill), ENTRY(record), ENTRY(identify));
}

static PyObject *transfer(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    if (count != 5 || !PyBytes_Check(args[0]) || PyBytes_GET_SIZE(args[0]) != sizeof(struct driver))
        return PyErr_Format(PyExc_TypeError, "transfer(driver, address, array, upload, stream)");
    const struct driver *d = (const struct driver *)PyBytes_AS_STRING(args[0]);
    uint64_t address = PyLong_AsUnsignedLongLong(args[1]);
    int upload = args[3] == Py_True, pushed = 0, mode = RELAXED_CAPTURE, status;
    void *stream = PyLong_AsVoidPtr(args[4]);
    Py_buffer host;
    if (PyErr_Occurred() || PyObject_GetBuffer(args[2], &host, upload ? PyBUF_SIMPLE : PyBUF_WRITABLE))
        return NULL;
    Py_BEGIN_ALLOW_THREADS
    d->exchange_capture_mode(&mode);
    status = enter(d, stream, &pushed);
    if (status == 0)
        status = upload ? d->upload(address, host.buf, host.len, stream)
                        : d->download(host.buf, address, host.len, stream);
    if (status == 0)
        status = d->synchronize(stream);
    leave(d, pushed);
    d->exchange_capture_mode(&mode);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&host);
    return PyLong_FromLong(status);
}

/* Scope: the base of Device. No Python code runs while it is half entered or half left. */

/* Each holds an int for every thread. On Windows, `_Thread_local` needs a C runtime's start-up code. */
static Py_tss_t depth = Py_tss_NEEDS_INIT, outer_mode = Py_tss_NEEDS_INIT;
static PyObject *name_entry_points;

static int get_int(Py_tss_t *key) { return (int)(intptr_t)PyThread_tss_get(key); }
static int set_int(Py_tss_t *key, int value) { return PyThread_tss_set(key, (void *)(intptr_t)value); }

/* The device keeps the bytes alive. */
static const struct driver *driver_of(PyObject *device)
{
    PyObject *words = PyObject_GetAttr(device, name_entry_points);
    const char *data = words ? PyBytes_AsString(words) : NULL;
    Py_XDECREF(words);
    return (const struct driver *)data;
}

static PyObject *scope_enter(PyObject *device, PyObject *unused)
{
    const struct driver *d = driver_of(device);
    if (!d)
        return NULL;
    int outer = get_int(&depth), mode = RELAXED_CAPTURE;
    /* Only a thread's first value for a key can need memory, and only if it is not zero. */
    if ((outer == 0 && set_int(&outer_mode, mode)) || set_int(&depth, outer + 1))
        return PyErr_NoMemory();
    int status = d->push_context(d->context);
    if (status != 0) {
        set_int(&depth, outer);
        return PyObject_CallMethod(device, "_cannot_enter", "i", status);
    }
    if (outer == 0) {
        d->exchange_capture_mode(&mode);
        set_int(&outer_mode, mode);
    }
    Py_RETURN_NONE;
}

static PyObject *scope_exit(PyObject *device, PyObject *const *args, Py_ssize_t count)
{
    const struct driver *d = driver_of(device);
    if (!d)
        return NULL;
    int outer = get_int(&depth) - 1, mode = get_int(&outer_mode);
    set_int(&depth, outer);
    if (outer == 0)
        d->exchange_capture_mode(&mode);
    leave(d, 1);
    Py_RETURN_NONE;
}

static PyMethodDef scope_methods[] = {
    {"__enter__", scope_enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))scope_exit, METH_FASTCALL, NULL},
    {NULL},
};

static PyTypeObject scope_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "anydev_cuda._native.Scope",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_methods = scope_methods,
};

static PyMethodDef methods[] = {
    {"addresses", addresses, METH_NOARGS, "Return the addresses of the functions for anydev's C launcher."},
    {"transfer", (PyCFunction)(void (*)(void))transfer, METH_FASTCALL, "Copy, wait, return a CUresult."},
    {NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "anydev_cuda._native", .m_size = -1, .m_methods = methods,
};

PyMODINIT_FUNC PyInit__native(void)
{
    if (PyThread_tss_create(&depth) || PyThread_tss_create(&outer_mode))
        return PyErr_NoMemory();
    name_entry_points = PyUnicode_InternFromString("entry_points");
    PyObject *module = name_entry_points ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddType(module, &scope_type) < 0)
        Py_CLEAR(module);
    return module;
}

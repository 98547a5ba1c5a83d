/* The function through which the core's native launcher starts a CUDA kernel.
 *
 * The driver's entry points arrive as addresses, so building this needs no CUDA header or library.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>

/* Filled in by launch.py, one for each kernel. */
struct kernel {
    int (*launch)(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned shared, void *stream, void **args, void **extra);
    int (*get_context)(void **context);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    void *context;
    void *function;
};

static int launch(const struct kernel *k, void *stream, const uint64_t shape[8], void **args)
{
    void *current = NULL;
    int status = k->get_context(&current);
    int foreign = current != k->context;
    if (status == 0 && foreign)
        status = k->push_context(k->context);
    if (status != 0)
        return status;
    status = k->launch(k->function, (unsigned)shape[0], (unsigned)shape[1], (unsigned)shape[2],
                       (unsigned)shape[3], (unsigned)shape[4], (unsigned)shape[5],
                       (unsigned)shape[7], stream, args, NULL);
    if (foreign)
        k->pop_context(&current);
    return status;
}

static PyObject *launch_address(PyObject *module, PyObject *unused)
{
    return PyLong_FromUnsignedLongLong((uintptr_t)launch);
}

static PyMethodDef methods[] = {
    {"launch_address", launch_address, METH_NOARGS, "Return the launch function's address."},
    {NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "anydev_cuda._native", .m_methods = methods,
};

PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}

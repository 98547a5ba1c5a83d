/* Packs by-value arguments. Plain numbers and bytes are done here; the rule's functions decide the rest. */
#pragma once
#include "plan.h"

static int pack_integer(const Parameter *p, PyObject *value, char *out) {
    if (!PyLong_CheckExact(value) && !PyObject_TypeCheck(value, integer_type)) return 0;
    int overflow, bits = 8 * (int)p->size - (p->kind == 'i');
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    int64_t high = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    if (overflow || number > high || number < (p->kind == 'i' ? -high - 1 : 0)) return 0;
    if (number == -1 && PyErr_Occurred()) return 0;
    memcpy(out, &number, sizeof number); /* little-endian, as in packing.py */
    return 1;
}

/* Rounds with integers, since a cast would follow the thread's floating-point mode. */
static int pack_float(const Parameter *p, PyObject *value, char *out) {
    if (Py_IS_TYPE(value, float32_type)) {
        if (p->size == sizeof(float)) memcpy(out, (char *)value + sizeof(PyObject), sizeof(float));
        return p->size == sizeof(float);
    }
    if (!PyFloat_Check(value) && !PyLong_CheckExact(value)) return 0;
    double number = PyFloat_AsDouble(value);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (!PyFloat_Check(value) && PyErr_Occurred()) return 0;
    if (p->size == sizeof bits) return memcpy(out, &bits, sizeof bits), 1;
    uint64_t size = bits << 1 >> 1, exponent = size >> 52;
    uint32_t narrow = (uint32_t)(bits >> 63) << 31;
    if (size == (uint64_t)2047 << 52) narrow |= 0x7f800000; /* infinity */
    else if (exponent > 1023 - 127 && exponent < 1023 + 127)
        narrow |= (size - ((uint64_t)(1023 - 127) << 52) + (1 << 28) - 1 + (size >> 29 & 1)) >> 29;
    else if (size) return 0; /* NaN, or near either end of the range */
    return memcpy(out, &narrow, sizeof narrow), 1;
}

/* Copies a NumPy scalar's bytes, if the rule says that its dtype needs no conversion. */
static int pack_verbatim(Parameter *p, PyObject *value, char *out) {
    PyObject *dtype = PyObject_GetAttr(value, name_dtype);
    if (!dtype) return 0;
    int ok = dtype == p->verbatim_dtype;
    if (!ok) {
        PyObject *answer = PyObject_CallOneArg(p->verbatim, dtype);
        if ((ok = answer == Py_True)) Py_XSETREF(p->verbatim_dtype, Py_NewRef(dtype));
        Py_XDECREF(answer);
    }
    Py_DECREF(dtype);
    Py_buffer view;
    if (!ok || PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0) return 0;
    if ((ok = view.len == p->size)) memcpy(out, view.buf, p->size);
    PyBuffer_Release(&view);
    return ok;
}

static int pack_value(Parameter *p, PyObject *value, char *out) {
    if (p->kind == 'f' && pack_float(p, value, out)) return 1;
    if ((p->kind == 'i' || p->kind == 'u') && pack_integer(p, value, out)) return 1;
    if (PyBytes_CheckExact(value) && PyBytes_GET_SIZE(value) == p->size)
        return memcpy(out, PyBytes_AS_STRING(value), p->size), 1;
    int numpy = (p->kind == 'r' && Py_IS_TYPE(value, ndarray_type)) || PyObject_TypeCheck(value, generic_type);
    if (numpy && !PyErr_Occurred() && pack_verbatim(p, value, out)) return 1;
    if (PyErr_Occurred()) return 0;
    PyObject *data = PyObject_CallOneArg(p->pack, value);
    int ok = data && PyBytes_Check(data) && PyBytes_GET_SIZE(data) == p->size;
    if (ok) memcpy(out, PyBytes_AS_STRING(data), p->size);
    Py_XDECREF(data);
    return ok;
}

/* Reaching the __slots__ of the core's Python classes from its C extensions. Each extension keeps
 * the offsets in a struct named `at`. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#define SLOT(object, name) (*(PyObject **)((char *)(object) + at.name))
#define SET_SLOT(object, name, value) Py_XSETREF(SLOT(object, name), Py_NewRef(value))
#define WORD(object, name) PyLong_AsUnsignedLongLongMask(SLOT(object, name))

typedef struct { PyObject *type; const char *name; Py_ssize_t *offset; } Slot;

static int find_slots(const Slot *slots, size_t count) {
    for (const Slot *slot = slots; slot < slots + count; slot++) {
        PyObject *member = PyObject_GetAttrString(slot->type, slot->name);
        if (!member) return -1;
        int is_slot = Py_IS_TYPE(member, &PyMemberDescr_Type);
        if (is_slot) *slot->offset = ((PyMemberDescrObject *)member)->d_member->offset;
        else PyErr_Format(PyExc_TypeError, "%s is not a slot", slot->name);
        Py_DECREF(member);
        if (!is_slot) return -1;
    }
    return 0;
}

/* The library that OpenCL loaders open. It hands each call to Python, with its arguments as integers.
 *
 * It needs no headers and is linked with nothing: Python's functions are weak symbols, which are null in a
 * process that has no Python. calls.h is made from calls.txt. */
typedef __UINT64_TYPE__ w;
typedef __UINT32_TYPE__ u;
typedef __INT32_TYPE__ i;
typedef struct Object Object;

#define EXPORT __attribute__((visibility("default")))
#define PYTHON __attribute__((weak, visibility("default")))
#define NULL ((void *)0)

EXPORT char *getenv(const char *);
EXPORT int strcmp(const char *, const char *);
EXPORT void *memcpy(void *, const void *, __SIZE_TYPE__);

PYTHON int Py_IsInitialized(void), PyGILState_Ensure(void), Py_AddPendingCall(int (*)(void *), void *);
PYTHON void PyGILState_Release(int), *PyGILState_GetThisThreadState(void), Py_DecRef(Object *), Py_IncRef(Object *);
PYTHON void PyErr_Fetch(Object **, Object **, Object **), PyErr_Restore(Object *, Object *, Object *);
PYTHON void PyErr_NormalizeException(Object **, Object **, Object **), PyErr_Clear(void), PyErr_Print(void);
PYTHON void PyErr_SetObject(Object *, Object *);
PYTHON int PyException_SetTraceback(Object *, Object *), PyErr_ExceptionMatches(Object *);
PYTHON int PyTuple_SetItem(Object *, long, Object *);
PYTHON long long PyLong_AsLongLong(Object *);
PYTHON const char *PyUnicode_AsUTF8AndSize(Object *, long *);
PYTHON Object *PyLong_FromLongLong(long long), *PyLong_FromUnsignedLongLong(w), *PySys_GetObject(const char *);
PYTHON Object *PyObject_Vectorcall(Object *, Object **, w, Object *), *PyImport_ImportModule(const char *);
PYTHON Object *PyObject_CallMethod(Object *, const char *, const char *, ...), *PyObject_Type(Object *);
PYTHON Object *PyObject_CallFunction(Object *, const char *, ...), *PyTuple_GetItem(Object *, long);
PYTHON Object *PyTuple_New(long), *PyExc_Exception;

enum { OUT_OF_RESOURCES = -5, INVALID_VALUE = -30, INVALID_PLATFORM = -32, PLATFORM_NOT_FOUND = -1001 };
enum { MOST_PARAMETERS = 14 };

#define CALL(name, kind, letters, parameters, ...) INDEX_##name,
#define NATIVE(name) INDEX_##name,
enum {
#include "calls.h"
    CALLS
};
#undef CALL
#undef NATIVE

/* The entries of later versions of OpenCL follow. A loader does not check the version before it calls one. */
static void *const table[CALLS + 32];
static const void *const platform = table; /* Like every handle, the platform's points at such a word. */

/* The function for each call, and then the one that turns an exception into an error code. */
static Object *handlers;

/* Raises in the program what came up within a call and is no error of that call, such as KeyboardInterrupt. */
static int raise_again(void *error) {
    Object *type = PyObject_Type(error);
    PyErr_SetObject(type, error);
    Py_DecRef(type), Py_DecRef(error);
    return -1;
}

static Object *take_exception(void) {
    Object *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    Py_DecRef(type), Py_DecRef(traceback);
    return error;
}

/* Clears the exception, and tells whether it had to be put off. */
static int put_off_interrupt(void) {
    if (PyErr_ExceptionMatches(PyExc_Exception)) return 0;
    Py_AddPendingCall(raise_again, take_exception());
    return 1;
}

static int find_handlers(void) {
    Object *module = PyImport_ImportModule("anydev_icd.dispatch");
    Object *found = module ? PyObject_CallMethod(module, "attach", "KK", (w)table, (w)&platform) : NULL;
    Py_DecRef(module);
    if (found) handlers = found;
    else if (!put_off_interrupt()) PyErr_Print();
    return found != NULL;
}

static i handle_exception(int index, Object **arguments, int count, w *result) {
    if (put_off_interrupt()) return OUT_OF_RESOURCES;
    Object *error = take_exception(), *given = PyTuple_New(count);
    for (int at = 0; given && at < count; at++) Py_IncRef(arguments[at]), PyTuple_SetItem(given, at, arguments[at]);
    Object *answer = given ? PyObject_CallFunction(PyTuple_GetItem(handlers, CALLS), "iOO", index, error, given) : NULL;
    i code = OUT_OF_RESOURCES;
    if (answer) {
        code = (i)PyLong_AsLongLong(PyTuple_GetItem(answer, 0));
        *result = (w)PyLong_AsLongLong(PyTuple_GetItem(answer, 1));
    } else if (!put_off_interrupt()) PyErr_Clear();
    Py_DecRef(answer), Py_DecRef(given), Py_DecRef(error);
    return code;
}

/* Runs a call's handler, and returns its error code. */
static i forward(int index, const char *letters, const w *values, w *result, int has_result) {
    /* While Python exits, its own thread can still run handlers. Afterwards none can. */
    if (!Py_IsInitialized || (!Py_IsInitialized() && !PyGILState_GetThisThreadState())) return OUT_OF_RESOURCES;
    int state = PyGILState_Ensure(), count = 0, whole = 1;
    Object *type, *error, *traceback, *arguments[MOST_PARAMETERS];
    PyErr_Fetch(&type, &error, &traceback); /* a destructor may call while an exception is on its way up */
    i code = OUT_OF_RESOURCES;
    if (handlers || find_handlers()) {
        for (; letters[count]; count++) {
            w value = values[count];
            arguments[count] = letters[count] == 'i' ? PyLong_FromLongLong((i)value) : PyLong_FromUnsignedLongLong(value);
            whole &= arguments[count] != NULL;
        }
        Object *answer = whole ? PyObject_Vectorcall(PyTuple_GetItem(handlers, index), arguments, count, NULL) : NULL;
        if (answer && has_result) *result = (w)PyLong_AsLongLong(answer);
        code = answer ? 0 : whole ? handle_exception(index, arguments, count, result) : OUT_OF_RESOURCES;
        Py_DecRef(answer);
        while (count) Py_DecRef(arguments[--count]);
    }
    PyErr_Restore(type, error, traceback);
    PyGILState_Release(state);
    return code;
}

/* Answers a quiet call once Python is exiting. The client may wait for an unmap's event, and release it. */
static i pass_over(int index, const char *letters, const w *values, w *result) {
    if (index == INDEX_clEnqueueUnmapMemObject && values[5]) *(const void **)values[5] = &platform;
    return 0;
}

/* Each function is static as well as exported, so that the table cannot be bound to a loader's function. */
#define ARGUMENTS(name, letters, ...) INDEX_##name, letters, (w[]){__VA_ARGS__}, &result
#define BODY_status(...) return forward(ARGUMENTS(__VA_ARGS__), 0);
#define BODY_quiet(...) \
    return Py_IsInitialized && Py_IsInitialized() ? forward(ARGUMENTS(__VA_ARGS__), 0) : pass_over(ARGUMENTS(__VA_ARGS__));
#define BODY_address(...) return forward(ARGUMENTS(__VA_ARGS__), 1), result;
#define BODY_object(...)                           \
    i code = forward(ARGUMENTS(__VA_ARGS__), 1); \
    if (error) *error = code;                      \
    return result;
typedef i status, quiet;
typedef w address, object;

#define NATIVE(name)
#define CALL(name, kind, letters, parameters, ...) \
    static kind own_##name parameters {            \
        w result = 0;                              \
        BODY_##kind(name, letters, __VA_ARGS__)    \
    }
#include "calls.h"
#undef CALL
#undef NATIVE

/* A loader holds a lock while it makes the calls below. If they ran Python code, another thread could take the
 * GIL meanwhile and wait for that lock for ever. */

/* Tells whether this process is the Python that enabled the platform, or a worker of its installation. */
static int is_served(void) {
    const char *prefix = getenv("ANYDEV_ICD_PREFIX");
    if (handlers) return 1;
    if (!prefix || !Py_IsInitialized || !Py_IsInitialized()) return 0;
    int state = PyGILState_Ensure();
    Object *own = PySys_GetObject("prefix");
    const char *text = own ? PyUnicode_AsUTF8AndSize(own, NULL) : NULL;
    int same = text ? !strcmp(text, prefix) : own != NULL; /* a name that is not UTF-8 cannot be compared */
    if (own && !text) PyErr_Clear();
    PyGILState_Release(state);
    return same;
}

static i own_clGetPlatformIDs(u room, const void **platforms, u *count) {
    if (platforms ? !room : !count) return INVALID_VALUE;
    int served = is_served();
    if (count) *count = served;
    if (platforms && served) *platforms = &platform;
    return served ? 0 : PLATFORM_NOT_FOUND;
}

static i own_clGetPlatformInfo(const void *handle, u query, w room, void *out, w *size) {
    static const struct {
        u version;
        char name[64];
    } extension = {1 << 22, "cl_khr_icd"};
    static const u version = 3 << 22;
    static const w no_timer = 0;
    const void *answer;
    w bytes;
#define ANSWER(value) answer = &(value), bytes = sizeof(value); break
    if (handle && handle != &platform) return INVALID_PLATFORM;
    switch (query) {
    case 0x0900: ANSWER("FULL_PROFILE");
    case 0x0901: ANSWER("OpenCL 3.0 anydev " VERSION);
    case 0x0902: /* the name */
    case 0x0903: ANSWER("anydev"); /* the vendor */
    case 0x0904: ANSWER("cl_khr_icd");
    case 0x0905: ANSWER(no_timer);
    case 0x0906: ANSWER(version);
    case 0x0907: ANSWER(extension);
    case 0x0920: ANSWER("ANYDEV"); /* the suffix of extension functions */
    default: return INVALID_VALUE;
    }
    if (out && room < bytes) return INVALID_VALUE;
    if (out) memcpy(out, answer, bytes);
    if (size) *size = bytes;
    return 0;
}

static i no_platforms(u room, const void **platforms, u *count) {
    if (count) *count = 0;
    return PLATFORM_NOT_FOUND;
}

static int found_first; /* the loader that is starting has this library, and has not come to second.c yet */

static void *own_clGetExtensionFunctionAddress(const char *name) {
    if (name && !strcmp(name, "clIcdGetPlatformIDsKHR")) return found_first = 1, own_clGetPlatformIDs;
    return name && !strcmp(name, "clGetPlatformInfo") ? own_clGetPlatformInfo : NULL;
}

EXPORT void *anydev_find_second(const char *name) {
    int again = found_first;
    void *function = own_clGetExtensionFunctionAddress(name);
    if (function != own_clGetPlatformIDs) return function;
    found_first = 0;
    return again ? no_platforms : function;
}

static void *own_clGetExtensionFunctionAddressForPlatform(const void *handle, const char *name) {
    return handle == &platform ? own_clGetExtensionFunctionAddress(name) : NULL;
}

static i too_new(void) { return -59; /* CL_INVALID_OPERATION */ }

/* With every name exported, the library can also stand in for a loader. */
#define NATIVE(name) EXPORT __typeof__(own_##name) name __attribute__((alias("own_" #name)));
#define CALL(name, ...) NATIVE(name)
#include "calls.h"
#undef NATIVE
EXPORT __typeof__(own_clGetPlatformIDs) clIcdGetPlatformIDsKHR __attribute__((alias("own_clGetPlatformIDs")));

#define NATIVE(name) own_##name,
static void *const table[CALLS + 32] = {
#include "calls.h"
    [CALLS ... CALLS + 31] = too_new,
};

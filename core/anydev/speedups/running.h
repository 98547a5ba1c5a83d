/* Runs a plan: packs the arguments, calls the backend's C function, and marks what the work uses.
 *
 * A `status` is 1 once the work is queued, 0 if nothing was (perhaps with an error set), or -1. */
#pragma once
#include "arrays.h"
#include "shapes.h"
#include "values.h"

enum { STACK_BYTES = 4608 };
typedef enum { RETURN, WAIT, KEEP } Ending; /* whether to wait for the work, or to keep its arrays alive */

static int call_native(Native native, PyObject *queue, const uint64_t *shape, void **items) {
    void *stream = (void *)(uintptr_t)WORD(queue, queue_raw_handle);
    int status;
    Py_BEGIN_ALLOW_THREADS
    status = native.function(native.context, stream, shape, items);
    Py_END_ALLOW_THREADS
    return status;
}

/* Records an event again. Returns the backend's status. */
static int record_again(Runner *runner, PyObject *event, PyObject *queue) {
    _Alignas(ITEM_ALIGNMENT) anydev_word handle = WORD(SLOT(event, lease_resource), resource_raw_handle);
    void *items[] = {&handle};
    return handle ? call_native(runner->record, queue, NULL, items) : 1;
}

/* GuestQueue.note_work. Returns 1, or 0 if the stream is being captured and so nothing runs, or -1. */
static int note_work(Plan *plan, PyObject *queue) {
    if (SLOT(queue, guestqueue_durable) == Py_True) return 1;
    PyObject *event = Py_NewRef(SLOT(queue, guestqueue_last_event));
    int moved = event != Py_None && !record_again(plan->runner, event, queue) &&
                event == SLOT(queue, guestqueue_last_event);
    Py_DECREF(event);
    if (moved) return 1;
    PyObject *runs = PyObject_CallFunctionObjArgs(plan->runner->note_launch, queue, plan->module, NULL);
    if (!runs) SET_SLOT(queue, guestqueue_last_event, Py_None);
    Py_XDECREF(runs);
    return runs ? runs == Py_True : -1;
}

/* Waits for the work, or has its arrays kept until it ends. They are kept too if either fails. */
static int finish(Plan *plan, PyObject *const *args, Call *call, PyObject *queue, Ending ending, int status) {
    Runner *runner = plan->runner;
    void *stream = (void *)(uintptr_t)WORD(queue, queue_raw_handle);
    if (runner->poll.function && !runner->state[FAST_PATH_OFF] && !runner->poll.function(runner->poll.context, stream, NULL, NULL))
        return status;
    PyObject *arrays = PyTuple_New(plan->count), *result = NULL;
    for (int i = 0; i < plan->count; i++) {
        PyObject *array = (call->numpy_arrays | call->foreign_arrays) >> i & 1 ? args[plan->parameters[i].source] : Py_None;
        Py_INCREF(array); /* and leaked if there is no tuple */
        if (arrays) PyTuple_SET_ITEM(arrays, i, array);
    }
    if (arrays && status > 0)
        result = ending == WAIT ? PyObject_CallOneArg(runner->wait, queue)
                                : PyObject_CallFunctionObjArgs(runner->keep, queue, arrays, NULL);
    if (arrays && !result && plan->module != Py_None && !Py_IS_TYPE(queue, guestqueue_type))
        leave_open(SLOT(plan->module, lease_resource), queue, arrays);
    Py_XDECREF(arrays);
    Py_XDECREF(result);
    return result ? 1 : -1;
}

/* A lease that the work uses, and the other streams' work on it that the queue was made to follow. */
typedef struct {
    PyObject *lease, *followed;
} Use;

/* Makes the queue follow what it must, and packs the buffers. Counts the uses in `held`, even if it fails. */
static int take_buffers(Plan *plan, PyObject *const *args, Call *call, PyObject *queue, Use *uses, int *held) {
    Runner *runner = plan->runner;
    for (int i = 0; i < plan->count; i++) {
        if (!(call->buffers >> i & 1)) continue;
        const Parameter *p = &plan->parameters[i];
        PyObject *lease = lease_of(args[p->source]);
        if (lease == Py_None || runner->state[FAST_PATH_OFF]) return 0;
        Use *use = &uses[(*held)++];
        *use = (Use){Py_NewRef(lease), NULL};
        if (!ready_for(SLOT(lease, lease_resource), queue)) {
            use->followed = PyObject_CallFunctionObjArgs(runner->prepare, lease, queue, NULL);
            if (!use->followed || use->followed == Py_None) return 0;
        }
        if (!take_buffer(runner, p, args[p->source], lease, call->items[i])) return 0;
    }
    uint64_t apart = call->numpy_arrays | (plan->disjoint ? call->buffers | call->foreign_arrays : 0);
    return !(apart & (apart - 1) && overlap(plan, call, apart));
}

/* Makes later work on any stream follow this. */
static int publish(Use use) {
    PyObject *resource = SLOT(use.lease, lease_resource);
    PyObject *result = use.followed ? PyObject_CallMethodOneArg(resource, name_forget, use.followed) : Py_NewRef(Py_None);
    Py_XDECREF(result);
    return result ? order_all_streams_after(resource, name_order_all_streams_after) : -1;
}

static int queue_work(Plan *plan, PyObject *const *args, Call *call, PyObject *queue, Ending ending) {
    Runner *runner = plan->runner;
    Use uses[MAX_PARAMETERS + 1];
    int held = 0, status = take_buffers(plan, args, call, queue, uses, &held);
    /* No Python code runs from here to the call, so the device cannot be released meanwhile. */
    if (status && (status = !runner->state[FAST_PATH_OFF])) {
        int buffers = held, guest = Py_IS_TYPE(queue, guestqueue_type);
        if (plan->module != Py_None) uses[held++] = (Use){Py_NewRef(plan->module), NULL};

        runner->state[FAST_PATH_CALLS]++;
        int answer = call_native(plan->native, queue, call->shape, call->items);
        int failed = answer == ANYDEV_FAILED && plan->fail != Py_None;
        status = !answer || failed;
        int runs = status && guest ? note_work(plan, queue) : status;
        if (runs < 0) status = -1;
        for (int i = 0; i < held && runs; i++) {
            if (mark_used(SLOT(uses[i].lease, lease_resource), queue) < 0) status = -1;
        }
        runner->state[FAST_PATH_CALLS]--;

        for (int i = 0; i < buffers && runs && status > 0 && (guest || plan->publishes); i++) {
            if (publish(uses[i]) < 0) status = -1;
        }
        if (failed && status > 0) {
            Py_XDECREF(PyObject_CallFunction(plan->fail, "y", call->items[plan->count + 1]));
            status = -1;
        }
        if (runs && ending != RETURN) status = finish(plan, args, call, queue, ending, status);
    }
    for (int i = 0; i < held; i++) {
        Py_DECREF(uses[i].lease);
        Py_XDECREF(uses[i].followed);
    }
    return status;
}

/* Whether a guest queue's stream is still the one that has its number. */
static int is_same_stream(const Runner *runner, PyObject *queue) {
    if (SLOT(queue, guestqueue_durable) == Py_True) return 1;
    _Alignas(ITEM_ALIGNMENT) anydev_word id;
    void *items[] = {&id}, *stream = (void *)(uintptr_t)WORD(queue, queue_raw_handle);
    return runner->identify.function && !runner->state[FAST_PATH_OFF] &&
           !runner->identify.function(runner->identify.context, stream, NULL, items) &&
           (!id || id == WORD(queue, guestqueue_id));
}

/* Picks the queue as launch/submitting.py does, unless that needs a new one. */
static int choose_queue(Plan *plan, PyObject *const *args, Call *call, PyObject *stream) {
    Runner *runner = plan->runner;
    PyObject *own = runner->default_queue;
    int current = PyUnicode_CheckExact(stream) && (stream == name_current || !PyUnicode_Compare(stream, name_current));
    if (stream != Py_None && !current) {
        if (!Py_IS_TYPE(stream, stream_type) || SLOT(stream, stream__context) != runner->context) return 0;
        own = SLOT(stream, stream__queue);
        if (call->library && call->stream != WORD(own, queue_raw_handle)) return 0; /* it must follow theirs */
        return queue_work(plan, args, call, own, call->numpy_arrays ? WAIT : call->foreign_arrays ? KEEP : RETURN);
    }
    if (!call->library) return queue_work(plan, args, call, own, call->numpy_arrays | call->foreign_arrays ? WAIT : RETURN);
    if (!current && !has_ended(own, SLOT(own, queue_used))) return 0;
    PyObject *number = PyLong_FromUnsignedLongLong(call->stream);
    PyObject *owner = number ? Py_XNewRef(PyDict_GetItemWithError(runner->guests, number)) : NULL;
    PyObject *guest = owner ? SLOT(owner, queueowner_queue) : NULL;
    int status = guest && is_same_stream(runner, guest) ? queue_work(plan, args, call, guest, current ? RETURN : WAIT) : 0;
    Py_XDECREF(owner);
    Py_XDECREF(number);
    return status;
}

static int read_argument(Plan *plan, int index, PyObject *const *args, Call *call) {
    Parameter *p = &plan->parameters[index];
    if (p->kind == 'c') return memcpy(call->items[index], PyBytes_AS_STRING(p->pack), p->size), 1;
    PyObject *value = args[p->source];
    switch (p->kind) {
    case 'l':
        return read_local(p, value, call, call->items[index]);
    case '?':
        if (PyBytes_CheckExact(value) || PyObject_TypeCheck(value, generic_type))
            return pack_value(p, value, call->items[index]);
        /* fall through */
    case 'p':
        return p->granule != Py_None && read_pointer(plan->runner, p, index, value, call);
    case 's':
        return Py_IS_TYPE(value, buffer_type) && read_pointer(plan->runner, p, index, value, call);
    default:
        return pack_value(p, value, call->items[index]);
    }
}

/* `keywords` has None, or NULL for `shared`, where none was given. A host function's result goes to `result`. */
static int run(Plan *plan, PyObject *const *args, PyObject **keywords, PyObject **result) {
    _Alignas(ITEM_ALIGNMENT) char stack[STACK_BYTES];
    char *heap = plan->bytes > sizeof stack ? PyMem_Malloc(plan->bytes + ITEM_ALIGNMENT) : NULL;
    char *arena = heap ? (char *)padded((size_t)heap) : stack;
    Call call;
    call.buffers = call.numpy_arrays = call.foreign_arrays = call.most_shared = 0;
    call.library = NULL;
    int status = (heap || plan->bytes <= sizeof stack) && find_shape(plan, keywords, &call);
    for (int i = 0; i < plan->count && status; i++) {
        call.items[i] = arena + plan->parameters[i].place;
        status = read_argument(plan, i, args, &call);
    }
    if (status && (status = find_range(plan, keywords[OFFSET], &call, (anydev_range *)(arena + plan->dims_place)))) {
        call.items[plan->count] = arena + plan->dims_place;
        call.items[plan->count + 1] = arena + plan->dims_place + padded(sizeof(anydev_range));
        status = choose_queue(plan, args, &call, keywords[STREAM]);
    }
    if (status > 0 && plan->read_result != Py_None) {
        PyObject *data = PyBytes_FromStringAndSize(call.items[plan->count + 1], plan->result_bytes);
        if (!(*result = data ? PyObject_CallOneArg(plan->read_result, data) : NULL)) status = -1;
        Py_XDECREF(data);
    }
    Py_XDECREF(call.library);
    PyMem_Free(heap);
    if (status || !PyErr_Occurred()) return status;
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return -1; /* Ctrl-C */
    PyErr_Clear();
    return 0;
}

/* `run`, for arguments that are given as one dict. */
static int run_by_name(Plan *plan, PyObject *dict, PyObject **keywords, PyObject **result) {
    PyObject *args[MAX_PARAMETERS];
    args[0] = NULL;
    int found = 0;
    if (PyDict_GET_SIZE(dict) != plan->given) return 0;
    while (found < plan->given && (args[found] = Py_XNewRef(PyDict_GetItem(dict, PyTuple_GET_ITEM(plan->names, found)))))
        found++;
    int status = found == plan->given ? run(plan, args, keywords, result) : 0;
    while (found) Py_DECREF(args[--found]);
    return status;
}

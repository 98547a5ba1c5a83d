/* memcpy on several threads, none of which needs the GIL. One core cannot keep up with a GPU's bus,
 * and Python threads spend more time on handing the GIL round than on copying. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#if defined(__SSE2__) || defined(_M_X64)
#define STREAMING_STORES
#include <emmintrin.h>
#endif

#include "system.h"

enum { PIECE_BYTES = 64 << 10, LINE_BYTES = 64, LAG_BYTES = 256, SPIN_NANOSECONDS = 500000 };

/* Pieces are numbered for ever. The job cannot change while a thread holds one of its numbers.
 *
 * Every atomic access is sequentially consistent, which Arm needs: the write to `end` publishes the job
 * to the helpers, and each write to `done` publishes a piece's bytes to the caller. */
static _Atomic uint64_t next, end, done;
static struct { char *dst; const char *src; size_t nbytes, piece; uint64_t first; int demote; } job;

static Mutex caller, sleeping;
static Condition wake;
static _Atomic int awake, wanted;
static int helpers;

/* Stores that bypass the cache save reading each line before it is overwritten, and leave nothing in
 * this core's cache for the device or the caller to fetch from there.
 *
 * `demote` moves the source out of this core's cache too, with CLDEMOTE, which a processor that lacks
 * it ignores. A device takes up to four times as long to overwrite lines that idle cores hold. */
static void copy_uncached(char *dst, const char *src, size_t nbytes, int demote) {
    size_t at = 0;
#ifdef STREAMING_STORES
    if (nbytes >= LINE_BYTES) memcpy(dst, src, at = (0 - (uintptr_t)dst) % LINE_BYTES);
    for (; at + LINE_BYTES <= nbytes; at += LINE_BYTES) {
#ifdef __GNUC__
        if (demote && at >= LAG_BYTES) __asm__ volatile(".byte 0x0f, 0x1c, 0x07" : : "D"(src + at - LAG_BYTES));
#endif
        for (size_t i = at; i < at + LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(dst + i), _mm_loadu_si128((const __m128i *)(src + i)));
    }
    _mm_sfence();
#endif
    memcpy(dst + at, src + at, nbytes - at);
}

static int copy_a_piece(void) {
    uint64_t number = next;
    if (number >= end) return 0;
    if (!atomic_compare_exchange_weak(&next, &number, number + 1)) return 1;
    size_t at = (number - job.first) * job.piece, nbytes = Py_MIN(job.piece, job.nbytes - at);
    copy_uncached(job.dst + at, job.src + at, nbytes, job.demote);
    done++;
    return 1;
}

/* Each thread that wakes passes it on, so that the caller pays for one wake-up only. */
static void wake_another(void) {
    if (awake >= wanted) return;
    lock(&sleeping);
    wake_one(&wake);
    unlock(&sleeping);
}

static THREAD_FUNCTION(help) {
    for (;;) {
        awake++;
        wake_another();
        wake_another();
        /* The next chunk comes sooner than a sleeping thread could wake. */
        for (int64_t idle = nanoseconds(); nanoseconds() - idle < SPIN_NANOSECONDS; yield_core()) {
            while (copy_a_piece()) idle = nanoseconds();
        }
        lock(&sleeping);
        awake--;
        if (next >= end) sleep_on(&wake, &sleeping);
        unlock(&sleeping);
    }
    return 0;
}

/* A thread that cannot start only makes copies slower. */
static void enlist(int threads) {
    wanted = threads - 1;
    while (helpers < wanted && start_thread(help)) helpers++;
}

static void run(char *dst, const char *src, size_t nbytes, int threads, int demote) {
    if (!try_lock(&caller)) { /* another device's transfer has the helpers */
        memcpy(dst, src, nbytes);
        return;
    }
    enlist(threads);
    /* Long pieces keep threads from faulting in the same huge page. */
    job.piece = Py_MAX(nbytes / (2 * threads) / PIECE_BYTES, 1) * PIECE_BYTES;
    job.dst = dst, job.src = src, job.nbytes = nbytes, job.demote = demote, job.first = end;
    end += (nbytes + job.piece - 1) / job.piece;
    wake_another();
    while (copy_a_piece()) {}
    while (done < end) yield_core();
    unlock(&caller);
}

/* Starts with no helpers, as a forked child must too. */
static PyObject *reset(PyObject *module, PyObject *unused) {
    init_mutex(&caller);
    init_mutex(&sleeping);
    init_condition(&wake);
    next = end = done = awake = helpers = 0;
    Py_RETURN_NONE;
}

static PyObject *copy(PyObject *module, PyObject *args) {
    Py_buffer dst, src;
    int threads, demote;
    if (!PyArg_ParseTuple(args, "w*y*ip", &dst, &src, &threads, &demote)) return NULL;
    int valid = dst.len == src.len && threads > 0;
    if (valid) {
        Py_BEGIN_ALLOW_THREADS
        run(dst.buf, src.buf, dst.len, threads, demote);
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&dst);
    PyBuffer_Release(&src);
    return valid ? Py_NewRef(Py_None) : PyErr_Format(PyExc_ValueError, "unequal lengths, or no threads");
}

static PyObject *rouse(PyObject *module, PyObject *arg) {
    int threads;
    if (!PyArg_Parse(arg, "i", &threads)) return NULL;
    if (threads < 1) return PyErr_Format(PyExc_ValueError, "no threads");
    if (!try_lock(&caller)) Py_RETURN_FALSE;
    int ready = 2 * (awake + 1) > threads;
    enlist(threads);
    wake_another();
    unlock(&caller);
    return PyBool_FromLong(ready);
}

static PyMethodDef functions[] = {
    {"rouse", rouse, METH_O, "rouse(threads): wake them for a copy, and tell whether most were awake"},
    {"copy", copy, METH_VARARGS, "copy(dst, src, threads, demote)"},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "anydev.speedups._copier", NULL, -1, functions};

/* Python's fork handlers stand in for pthread_atfork, which glibc has only in a static library. */
PyMODINIT_FUNC PyInit__copier(void) {
    static PyMethodDef in_child = {"reset", reset, METH_NOARGS};
    Py_DECREF(reset(NULL, NULL));
    PyObject *forking = PyImport_ImportModule("anydev.system.forking");
    PyObject *result = forking ? PyObject_CallMethod(forking, "in_child", "N", PyCFunction_New(&in_child, NULL)) : NULL;
    Py_XDECREF(forking);
    Py_XDECREF(result);
    return result ? PyModule_Create(&definition) : NULL;
}

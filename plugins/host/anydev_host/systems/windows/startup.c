/* What MinGW's start-up files would add to a DLL: constructors, destructors, atexit functions and
   thread-local variables. */
#include <stddef.h>
#include <stdint.h>

#define IMPORT __declspec(dllimport)
#define KEPT_IN(name) __attribute__((used, section(name)))

enum { PROCESS_DETACH, PROCESS_ATTACH };
typedef void (*function)(void);

IMPORT int _register_onexit_function(void *, function), _execute_onexit_table(void *);
IMPORT int _initialize_onexit_table(void *);

/* The linker makes these: a word of -1, the functions, and a null. */
extern function __CTOR_LIST__[], __DTOR_LIST__[];

/* Microsoft's compiler puts them in sections instead, which the linker sorts by name and may pad
   with nulls: XI and XC are for the start, and XP and XT for the end. */
#define RUN_ALL_IN(kind) ({ \
    KEPT_IN(".CRT$" kind "A") static const function first; \
    KEPT_IN(".CRT$" kind "Z") static const function last; \
    run_between(&first, &last); \
})

static void run_between(const function *volatile next, const function *volatile last) {
    for (; next < last; next++)
        if (*next) (*next)();
}

char __mingw_module_is_dll = 1;
__attribute__((weak)) int _fltused; /* Microsoft's objects name it if they use floats. */
static void *at_exit[3];

/* A `main` calls this to run the constructors, which have run by then. */
__attribute__((weak)) void __main(void) {}

__attribute__((weak)) int atexit(function run) { return _register_onexit_function(at_exit, run); }

int anydev_start(void *, unsigned long reason, void *) {
    if (reason == PROCESS_ATTACH) {
        _initialize_onexit_table(at_exit);
        RUN_ALL_IN("XI"), RUN_ALL_IN("XC");
        size_t count = 0;
        while (__CTOR_LIST__[count + 1]) count++;
        while (count) __CTOR_LIST__[count--]();
    } else if (reason == PROCESS_DETACH) {
        _execute_onexit_table(at_exit);
        for (function *next = __DTOR_LIST__ + 1; *next; next++) (*next)();
        RUN_ALL_IN("XP"), RUN_ALL_IN("XT");
    }
    return 1;
}

/* The linker sorts `.tls$` sections by name, so every thread-local variable lies between these. It
   finds the directory by its name, and so it is there only if a module uses `_tls_index`. */
#ifdef THREAD_LOCALS
unsigned long _tls_index;
KEPT_IN(".tls") static char first;
KEPT_IN(".tls$ZZZ") static char last;
static const function no_callbacks[1];

const struct {
    char *start, *end;
    unsigned long *index;
    const function *callbacks;
    uint32_t zeros, alignment;
} _tls_used = {&first, &last, &_tls_index, no_callbacks};
#endif

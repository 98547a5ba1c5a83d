/* What a system's start-up files and libc_nonshared.a would add to a shared library. With it, a
   module's destructors and atexit functions run when it is unloaded. */
int __cxa_atexit(void (*)(void *), void *, void *);
void __cxa_finalize(void *);
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);

void *const __dso_handle = (void *)&__dso_handle;

int atexit(void (*function)(void)) {
    return __cxa_atexit((void (*)(void *))function, 0, __dso_handle);
}

int pthread_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
    return __register_atfork(before, parent, child, __dso_handle);
}

__attribute__((destructor)) static void finalize(void) { __cxa_finalize(__dso_handle); }

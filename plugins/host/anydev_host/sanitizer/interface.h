/* What a kernel that was built for the sanitizer knows of it. Bundles hold such kernels, so this is
   version 1 for good. The compiler's side is outputs/cpu/sanitizer/interface.py.

   The kernel's `fault` argument points at a `struct head`. The kernel also exports
   `const char *SYMBOL_sanitize_1(const uint64_t shape[8], uint64_t *places)`, which returns the
   JSON that description.py reads. It fills `places` with the offsets in its scratch memory of the
   dynamic local memory, the local variables and the private memory, and then with the address of
   each module variable that the JSON gives a place: at most 16,384 words in all. */
#pragma once

#include "runtime.h"

/* A record of an access is one word. From the top it has the group, the work-item's tick, its local
   id, the site in the source, and these bits. The first three make its stamp.

   A cell has the records of a few bytes of memory. It is 0, one record, or the head of a list. */
enum : uint64_t {
    READ = 0, WRITE = 1, ATOMIC_READ = 2, ATOMIC_WRITE = 3, KIND = 3,
    FLAG = 1 << 2,    /* A volatile write, or an atomic that polls. These two do not race. */
    STRICT = 1 << 3,  /* Just before this write, the work-item read here or wrote another value. */
    VARIED = 1 << 4,  /* Its group did so, before a barrier. */
    DEFINED = 1 << 5, /* This and the rest are the cell's own bits. Its bytes have been written. */
    LIST = 1 << 6,
    SITE_SHIFT = 11,
};

/* The upper half of an access's `how`. The lower half is its record, without the stamp. */
enum : uint64_t {
    ACQUIRES = 1ull << 32, /* An atomic whose result is used. */
    GUARDED = 1ull << 33,  /* A plain access that only some results of an atomic lead to. */
    LOCKS = 1ull << 34,
    UNLOCKS = 1ull << 35,
    FIELDS = 1ull << 36,   /* A read of part of a struct, which may include padding. */
    ELEMENT = 1ull << 37,  /* A read of one whole element of a local array of numbers. */
};

/* An origin goes with each number that a kernel has loaded. It is 0, or the address of the unwritten
   bytes that the number came from, and more that is the sanitizer's own. */
typedef uint64_t origin;

/* The first byte of `text` if the kernel should run its other work-items before it stops. */
enum { DOUBT = 2 };
enum { MOST_ITEMS = 1024 };
enum { LOCAL_FENCE = 1, GLOBAL_FENCE = 2 };

struct worker;

struct head {
    char text[FAULT_BYTES];
    uint64_t now;     /* The running work-item's stamp. */
    uint64_t settled; /* Barriers order all local accesses whose records are below this. */
    uint64_t shared;  /* A read whose record is at least this stands for all later reads. */
    uint64_t unit;    /* The lowest bit of a stamp. */
    uintptr_t cells;  /* A local address's cell is at cells + address * 8 / (bytes in a cell). */
    uint64_t watched; /* A bit for each object that needs checks. See description.py. */
    uint64_t spoilt;  /* Not 0 if private memory has a copy of unwritten bytes. */
    uint64_t departed; /* The last work-item to leave a barrier. They leave each in order. */
    /* Called before an access of at most 16 bytes, with the low 8 of a write's new value. */
    origin (*access)(struct worker *, uintptr_t address, uint64_t size, uint64_t how,
                     uint64_t value, origin);
    /* Called before a memcpy or memmove. A side whose `how` is 0 needs no checks. */
    void (*copy)(struct worker *, uintptr_t to, uintptr_t from, uint64_t size, uint64_t how_to,
                 uint64_t how_from);
    void (*fill)(struct worker *, uintptr_t to, uint64_t byte, uint64_t size, uint64_t how);
    /* A work-item computes with a number whose origin is not 0. It then returns. With an origin of
       1, it is instead about to go round a loop that changes nothing. */
    void (*use)(struct worker *, origin, uint64_t site);
    /* The first work-item has left a barrier. */
    void (*barrier)(struct worker *, uint64_t fences);
    /* A work-item has passed a sub-group's function. */
    void (*meet)(struct worker *, uint64_t mask, uint64_t orders_writes, uint64_t site);
    void (*fence)(struct worker *, uint64_t beyond_group);
    /* The first two are around a work-item's share of an asynchronous copy. It gets an event, unless
       it gives one that is not 0, and `arguments` is a hash of the others. The last follows a barrier. */
    uint64_t (*begin_transfer)(struct worker *, uint64_t event, uint64_t arguments, uint64_t site);
    void (*leave_transfer)(struct worker *, uint64_t unused);
    void (*await_transfers)(struct worker *, uint64_t event);
    uint64_t stamps[MOST_ITEMS]; /* By local id. The kernel copies one to `now` to run that item. */
};

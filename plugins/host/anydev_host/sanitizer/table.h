/* Containers that grow. Their functions return null or false if there is no memory. */
#pragma once

#include "runtime.h"

void *realloc(void *, size_t);

struct array { void *items; uint64_t count, room; };

/* Adds an item that is not initialised, and may move the others. */
static inline void *append(struct array *array, size_t size) {
    if (array->count == array->room) {
        uint64_t room = max(64, array->room + array->room / 2);
        void *items = room <= UINT32_MAX ? realloc(array->items, room * size) : NULL;
        if (!items) return NULL;
        array->items = items, array->room = room;
    }
    return (char *)array->items + size * array->count++;
}

/* A hash table from words other than 0 to words, in which a missing value is 0. */
struct table { struct pair { uint64_t key, value; } *pairs; uint64_t count, room; };

static inline struct pair *pair_for(const struct table *table, uint64_t key) {
    for (uint64_t at = key * 0x9E3779B97F4A7C15 >> 24;; at++) {
        struct pair *pair = &table->pairs[at & (table->room - 1)];
        if (pair->key == key || !pair->key) return pair;
    }
}

static inline uint64_t look_up(const struct table *table, uint64_t key) {
    return table->count ? pair_for(table, key)->value : 0;
}

static inline bool put(struct table *table, uint64_t key, uint64_t value) {
    if (2 * table->count >= table->room) {
        struct table larger = {.count = table->count, .room = max(64, 2 * table->room)};
        if (!(larger.pairs = calloc(larger.room, sizeof *larger.pairs))) return false;
        for (struct pair *pair = table->pairs; pair < table->pairs + table->room; pair++)
            if (pair->key) *pair_for(&larger, pair->key) = *pair;
        free(table->pairs);
        *table = larger;
    }
    struct pair *pair = pair_for(table, key);
    table->count += !pair->key;
    *pair = (struct pair){key, value};
    return true;
}

static inline void empty(struct table *table) {
    free(table->pairs);
    *table = (struct table){0};
}

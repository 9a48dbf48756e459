/* A hash table from names to pointers, in an arena. A zeroed one is empty. */
#ifndef COMPILER_PTX_NAMES_H
#define COMPILER_PTX_NAMES_H

#include "common/base/arena.h"

typedef struct {
    struct NameSlot *slots;
    size_t count, capacity;
} Names;

/* NULL if the name is absent. */
void *names_get(const Names *names, const char *name);

/* Adds or replaces. The table keeps the pointer `name`. */
void names_put(Arena *arena, Names *names, const char *name, void *value);

#endif

/* Libraries that are loaded at run time, so that kfarm builds and starts without them. They stay loaded.
 * List the functions once, as X(name, (parameter types)); each returns an int. */
#ifndef COMMON_BASE_LIBRARY_H
#define COMMON_BASE_LIBRARY_H

#include "common/base/error.h"

typedef struct {
    const char *name;
    void *place; /* of the function pointer */
} LibrarySymbol;

/* A struct of function pointers, and the table that fills the one that `api` points to. */
#define LIBRARY_FIELD(name, parameters) int(*name) parameters;
#define LIBRARY_SYMBOL(name, parameters) {#name, &api->name},
#define LIBRARY_END \
    {               \
        0           \
    }

bool library_load(const char *path, const LibrarySymbol *symbols, Error *err);

/* Leaves alone the pointers to functions that the library lacks. */
void library_load_optional(const char *path, const LibrarySymbol *symbols);

#endif

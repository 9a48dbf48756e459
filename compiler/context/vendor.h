/* What the backend's caller lends it. */
#ifndef COMPILER_CONTEXT_VENDOR_H
#define COMPILER_CONTEXT_VENDOR_H

#include "common/base/hash.h"
#include "common/data/occupancy.h"

#include <stdbool.h>

/* The vendor's tools, for the backend to consult. Any function may be NULL. */
typedef struct {
    void *context;
    /* Runs ptxas, with the user's flags, on a candidate. False if it refuses the PTX. */
    bool (*assemble)(void *context, const char *ptx, const char *entry, Resources *resources);
    /* Whether the source declares this module variable `const`; PTX does not say. */
    bool (*is_const)(void *context, const char *symbol);
    /* Runs ptxas likewise, for a hash of the kernel's machine code. */
    bool (*identify)(void *context, const char *ptx, const char *entry, Hash *code);
    /* Says that `assemble`, or else `identify`, is about to be asked this, so that ptxas can start on it now. */
    void (*announce)(void *context, const char *ptx, const char *entry, bool identifies);
} Vendor;

#endif

/* The containers in which nvcc embeds cubins and PTX. NVIDIA does not document them; the tests and
 * bench/import_library.py hold this reader to what cuobjdump finds. */
#ifndef COMPILER_TOOLCHAIN_FATBIN_H
#define COMPILER_TOOLCHAIN_FATBIN_H

#include "common/base/error.h"
#include "common/base/text.h"

#include <stdint.h>

typedef struct {
    size_t container;    /* the offset of the container that holds it: there is one for each compiled source */
    char arch[16];       /* "sm_90a" */
    const char *source;  /* the path that nvcc was given, where it was kept; else NULL */
    Text ptx;            /* for fatbin_read_with_ptx; empty for other code */
    const char *options; /* ptxas's, for PTX; else NULL */
    Text cubin;          /* empty for PTX and other intermediate code */
} FatbinImage;

/* The image lasts as long as the call. */
typedef bool FatbinVisitor(void *context, const FatbinImage *image, Error *err);

bool fatbin_starts(const char *bytes, size_t size);

/* Visits the images of every container in a section. */
bool fatbin_read(const char *bytes, size_t size, FatbinVisitor *visit, void *context, Error *err);

/* The same, but it unpacks the PTX too. */
bool fatbin_read_with_ptx(const char *bytes, size_t size, FatbinVisitor *visit, void *context, Error *err);

#endif

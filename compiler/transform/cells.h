/* Turns accesses to one thread's own memory into accesses to slots, whatever their widths. */
#ifndef COMPILER_TRANSFORM_CELLS_H
#define COMPILER_TRANSFORM_CELLS_H

#include "compiler/analysis/memory.h"
#include "compiler/ir/build.h"

/* Where cells_detach puts an object. It is not zero, so that a pointer just below the object still compares below. */
enum { DETACHED_ORIGIN = 1 << 20 };

/* An access at one of `choices` offsets: offset, offset + stride... With several, the object must be detached. */
typedef struct {
    IrInstr *instr;
    int64_t offset; /* not negative, and aligned for the elements */
    unsigned choices, stride;
} Placed;

typedef VEC(Placed) PlacedList;

/* The registers that these accesses would need at most. */
unsigned cells_count_words(const PlacedList *accesses);

/* The accesses must be all that touch their bytes. Call slots_promote afterwards. */
void cells_replace(IrFunction *fn, const PlacedList *accesses);

/* Makes every pointer into the object a plain number, its offset plus DETACHED_ORIGIN. `memory` stays usable for the
 * other objects. */
void cells_detach(IrFunction *fn, const MemoryMap *memory, const Object *object);

#endif

/* Unrolling, forwarding and numbering all change what ptxas would fuse. So before a kernel is imported, the choices
 * that ptxas makes in the original are written into its PTX and its callees'. A guess that may be wrong needs a proof:
 * the machine code must be the same with and without it. */
#ifndef COMPILER_CONTEXT_CONTRACTION_H
#define COMPILER_CONTEXT_CONTRACTION_H

#include "compiler/context/vendor.h"
#include "compiler/ptx/fusion.h"

typedef struct Contraction Contraction;

/* NULL, with the module as it was and `*doubt` set, if what ptxas does cannot be told. All lives in `arena`, which
 * must last as long as the module. */
Contraction *contraction_pin(Arena *arena, const Vendor *vendor, const PtxModule *module, const PtxFunction *kernel,
                             const PtxInstr **doubt);

/* Puts the functions back as they were. It accepts NULL. */
void contraction_undo(Contraction *contraction);

/* The kernel as it came, alone with the module's callees; NULL if nothing was pinned. It accepts NULL. */
const char *contraction_original(const Contraction *contraction);

#endif

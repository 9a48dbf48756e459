/* Counters and pointers that stay a constant distance apart, as those of neighbouring threads do once they are jammed.
 */
#ifndef COMPILER_TRANSFORM_COUNTERS_H
#define COMPILER_TRANSFORM_COUNTERS_H

#include "compiler/ir/ir.h"

/* Keeps one of each such group, which saves registers and shows that their accesses are neighbours. The function must
 * be simplified, and is left so. */
void counters_merge(IrFunction *fn);

#endif

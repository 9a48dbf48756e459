/* Tests whose two sides share a term, as in `for (i = start + t; i < start + n; i += step)`. Ranges cannot see that the
 * term cancels, and so cannot count the loop's trips. */
#ifndef COMPILER_TRANSFORM_RELATIVE_H
#define COMPILER_TRANSFORM_RELATIVE_H

#include "compiler/ir/ir.h"

/* Makes each a test of the difference. If there were any, the function is simplified. */
void relative_cancel(IrFunction *fn);

#endif

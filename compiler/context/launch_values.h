/* Writes the facts of one launch into a kernel. */
#ifndef COMPILER_CONTEXT_LAUNCH_VALUES_H
#define COMPILER_CONTEXT_LAUNCH_VALUES_H

#include "compiler/context/context.h"

/* The kinds of fact beside the block and the grid, which are always taken. A float is a free operand as it is, so it is
 * costly only as a divisor, or where each thread works out a root or the like from the arguments alone. */
enum { USE_INTEGERS = 1, USE_COSTLY_FLOATS = 2, USE_ALL_FLOATS = 4, USE_BUFFERS = 8 };

/* Assumes the facts of those kinds, and simplifies the function. */
void launch_values_apply(const PassContext *ctx, IrFunction *fn, unsigned kinds);

/* A copy of the current kernel for a pass that needs the launch. Under `auto` such a pass builds on the facts that an
 * earlier one took, and adds none. NULL, with a remark, if that leaves it without. */
IrFunction *launch_values_for_pass(PassContext *ctx);

#endif

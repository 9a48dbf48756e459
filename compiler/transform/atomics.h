/* Integer atomics that follow each other on one word, and whose results nobody reads, become one. Other threads see
 * no value that they could not have seen before. */
#ifndef COMPILER_TRANSFORM_ATOMICS_H
#define COMPILER_TRANSFORM_ATOMICS_H

#include "compiler/ir/ir.h"

/* If there were any, the function is simplified. */
void atomics_merge(IrFunction *fn);

#endif

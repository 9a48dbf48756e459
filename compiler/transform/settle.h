/* Tests of the thread's index that come out the same in every thread that makes them. Ranges miss those whose sides
 * are related, as in the front end's count of a strided loop's trips. */
#ifndef COMPILER_TRANSFORM_SETTLE_H
#define COMPILER_TRANSFORM_SETTLE_H

#include "compiler/ir/ir.h"

/* Makes each a constant, if the block is assumed. If there were any, the function is simplified. */
void settle_tests(IrFunction *fn);

#endif

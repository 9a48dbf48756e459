/* A few lines of PTX as IR, for the tests of analyses. */
#ifndef TESTS_COMPILER_SMALL_PTX_H
#define TESTS_COMPILER_SMALL_PTX_H

#include "compiler/ir/cfg.h"

/* The kernel has `body`, and the module has `before` it. Its parameters are the pointers `one` and `two`, which %a1 and
 * %a2 hold. %t is the thread's index, %half is true in threads 0 to 15, and %all is the same in every thread. There
 * are also %p0 to %p3, %r0 to %r7 and %a0 to %a7; a function of `before` declares those with REGISTERS. */
IrFunction *small_ptx_new(const char *before, const char *body);
void small_ptx_free(IrFunction *fn);

#define REGISTERS ".reg .pred %p<4>; .reg .b32 %r<8>; .reg .b64 %a<8>;"

#endif

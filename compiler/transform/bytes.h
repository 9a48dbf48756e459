/* Words that are put together from the bytes of another word, as they are once byte loads have been joined. */
#ifndef COMPILER_TRANSFORM_BYTES_H
#define COMPILER_TRANSFORM_BYTES_H

#include "compiler/ir/ir.h"

/* Replaces each by that word, or by one permutation of it. Simplify afterwards. */
void bytes_reassemble(IrFunction *fn);

#endif

/* A wgmma reads and writes its registers at some time between the fence before it and the wait after it. SSA form knows
 * nothing of that, so holds say it. A hold prints as nothing. It has every effect, which keeps it beside its fence or
 * wait, and it gives the sums new names in the same registers. No pass can then make a product's input after the fence,
 * or use a sum before the wait, without breaking the order of a value and its use. */
#ifndef COMPILER_TRANSFORM_PRODUCTS_H
#define COMPILER_TRANSFORM_PRODUCTS_H

#include "compiler/ir/ir.h"

/* For a refreshed function with no holds yet. It stays refreshed. */
void products_hold(IrFunction *fn);

#endif

/* Values that follow from constants alone, by integer arithmetic and by the float operations whose every bit IEEE 754
 * fixes. The simplifier folds no floats, since ptxas does that as well. */
#ifndef COMPILER_ANALYSIS_CONSTANTS_H
#define COMPILER_ANALYSIS_CONSTANTS_H

#include "compiler/ir/ir.h"

typedef struct {
    bool is_known;
    uint64_t bits; /* zero-extended */
} Constant;

/* By value id. */
Constant *constants_find(Arena *arena, const IrFunction *fn);

static inline Constant constants_of(const Constant *constants, const IrValue *value)
{
    return value->def ? constants[value->id] : (Constant){ir_is_constant(value) && value->bits <= 64, value->constant};
}

#endif

/* Moves an instruction up to a place that dominates it, with the arithmetic of its arguments. What has moved takes the
 * position before that of its new place, so several can move before the function is refreshed. */
#ifndef COMPILER_TRANSFORM_HOIST_H
#define COMPILER_TRANSFORM_HOIST_H

#include "compiler/ir/cfg.h"

/* Whether the value can be worked out before `place`, with no harm where it was not before. */
bool hoist_can_have(const IrValue *value, const IrInstr *place);

void hoist_value(IrValue *value, IrInstr *place);
void hoist_before(IrInstr *instr, IrInstr *place);

#endif

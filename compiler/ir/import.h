/* From PTX to the IR. */
#ifndef COMPILER_IR_IMPORT_H
#define COMPILER_IR_IMPORT_H

#include "compiler/ir/build.h"

/* The first branch or wgmma with the wrong operands, or label out of place; NULL if there is none. */
const PtxInstr *ir_find_malformed(const PtxFunction *source);

/* The same, or the first instruction, such as tcgen05, that forbids printing the function again from the IR. In a
 * callee a wgmma is one too, since its fence or its wait may lie in another function. */
const PtxInstr *ir_find_obstacle(const PtxFunction *source);

/* `source` must have a body and nothing malformed. The result is refreshed. */
IrFunction *ir_import(IrUnit *unit, const PtxFunction *source);

/* import_instr.c: translates one instruction, without its guard. PTX register N is slot N. */
void ir_import_instr(Builder *b, const PtxInstr *instr);

/* Whether this operand of an IR_PTX, or part of one, stands for an argument or result and not for itself. */
bool ir_is_value_operand(const PtxForm *form, const PtxOperand *operand);

#endif

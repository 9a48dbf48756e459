/* What the two halves of the emitter share: emit.c lays out blocks and copies, operands.c spells instructions. */
#ifndef COMPILER_EMIT_EMITTER_H
#define COMPILER_EMIT_EMITTER_H

#include "compiler/regalloc/webs.h"

typedef struct {
    const IrFunction *fn;
    Arena *arena, *scratch;
    PtxModule *module;
    PtxFunction *out;
    Liveness liveness;
    Web **webs;
    unsigned *registers; /* by web id, plus one */
    bool *declared;      /* by variable id */
    PtxLabel **labels;   /* by block id */
    const IrBlock *passed_over;
    const PtxLoc *loc;
    const char *pragma; /* for the next instruction */
} Emitter;

PtxInstr *emit_ptx(Emitter *e, const PtxForm *form, unsigned count, const PtxOperand *operands);
PtxOperand emit_new_register(Emitter *e, unsigned bits);
void emit_move(Emitter *e, unsigned bits, PtxOperand to, PtxOperand from);

/* The value as a mov may read it, and as any instruction may. */
PtxOperand emit_operand(Emitter *e, const IrValue *value);
PtxOperand emit_register(Emitter *e, const IrValue *value);

/* Any instruction but a phi, a jump, a branch or a switch. */
void emit_instr(Emitter *e, const IrInstr *instr);

/* pairs.c: steers clear of a fault in ptxas. */
void emit_part_pairs(IrFunction *fn);

#endif

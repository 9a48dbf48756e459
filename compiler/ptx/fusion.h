/* Which multiplies ptxas fuses with which adds. A mul, add or sub with no rounding mode is "loose": ptxas may make one
 * fma of a loose mul and a loose add, and so round once where the text rounds twice. It decides that after it has
 * inlined, unrolled, hoisted and folded, so the text alone does not always tell. Every loose add therefore gets a best
 * guess, which the simulator follows, and a verdict on that guess, which the backend heeds. */
#ifndef COMPILER_PTX_FUSION_H
#define COMPILER_PTX_FUSION_H

#include "compiler/ptx/ptx.h"

typedef struct FusionChoice FusionChoice;

/* What a register holds: the result of a multiply, or its negation. */
typedef struct {
    FusionChoice *product; /* NULL for anything else */
    bool negated;
} FusionTerm;

/* For one instruction. */
struct FusionChoice {
    const PtxInstr *instr;
    const FusionTerm *fused; /* of a sum: which of its `terms` it is guessed to be fused with; NULL for neither */
    bool cannot_tell;        /* of a sum: ptxas may do otherwise; the sums of an absorbed product agree in this */
    FusionTerm terms[2];     /* a copy or a negation has only the first */
    unsigned stretch;        /* equal within one basic block of the machine code */

    /* Of a product. */
    VEC(FusionChoice *) sums;
    bool is_needed;   /* by something that cannot take it in */
    bool is_absorbed; /* by all its sums */
    bool travels;     /* a factor is a constant or a parameter */
};

/* fusion.c: a choice for each instruction; NULL if none is a loose add or sub, which is called a sum. */
FusionChoice *fusion_find(Arena *arena, const PtxFunction *function);

bool fusion_has_sums(const PtxFunction *function);
bool fusion_is_loose_sum(const PtxInstr *instr);

/* A loose mul, or an instruction whose machine code ends in one. */
bool fusion_is_product(const PtxInstr *instr);

/* Calls `visit` with each register of an operand. */
void fusion_visit(const PtxOperand *operand, void (*visit)(void *context, unsigned reg), void *context);

/* fusion_doubt.c: sets `cannot_tell`. */
void fusion_doubt(Arena *arena, const PtxFunction *function, FusionChoice *choices);

/* fusion_write.c: leaves ptxas no choice. Each pair that is guessed to be fused becomes an fma, and every other sum
 * gets a rounding mode. With `only_doubts`, this is done just to the sums that `cannot_tell` marks. It moves the
 * labels. The old instructions stay as they are, and the new ones live in `arena`. */
void fusion_write_out(Arena *arena, PtxFunction *function, const FusionChoice *choices, bool only_doubts);

#endif

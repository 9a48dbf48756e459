/* The range of every value in a function, narrowed by the branches that lead to it. */
#ifndef COMPILER_ANALYSIS_RANGES_H
#define COMPILER_ANALYSIS_RANGES_H

#include "compiler/analysis/range.h"
#include "compiler/ir/cfg.h"

typedef struct Ranges Ranges;

Ranges *ranges_find(Arena *arena, const IrFunction *fn);

/* Values made since the analysis have any range. */
Range ranges_of(const Ranges *ranges, const IrValue *value);
Range ranges_in(const Ranges *ranges, const IrValue *value, const IrBlock *block);

/* A phi's argument, as it is when control takes that edge. */
Range ranges_on_edge(const Ranges *ranges, const IrInstr *phi, unsigned index);

/* The first byte that a LOAD or STORE touches. */
Range ranges_of_address(const Ranges *ranges, const IrInstr *access);

/* Records what another analysis has found of that. */
void ranges_bound_address(Ranges *ranges, const IrInstr *access, Range bound);

/* An upper bound on how often the header runs each time the loop is entered; 0 if none is known. */
uint64_t ranges_trips(const Ranges *ranges, const IrLoop *loop);

/* For following one execution: overwrite a value's range, and compute an instruction's results again. */
void ranges_set(Ranges *ranges, const IrValue *value, Range range);
void ranges_update(Ranges *ranges, const IrInstr *instr);

/* `value` without the constants that were added to it, whose sum goes to `added`. */
IrValue *ranges_strip_addends(IrValue *value, int64_t *added);

#endif

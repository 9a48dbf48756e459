/* Values as affine forms: a constant plus multiples of other values. Two addresses with the same terms are a known
 * distance apart. A form is carried through an extension only where the ranges show that nothing wraps. */
#ifndef COMPILER_ANALYSIS_LINEAR_H
#define COMPILER_ANALYSIS_LINEAR_H

#include "compiler/analysis/ranges.h"

enum { MAX_TERMS = 12 };

typedef struct {
    const IrValue *atom;
    bool is_unsigned; /* how the atom is read as a number */
    int64_t scale;
} Term;

/* It equals its value modulo the value's width. */
typedef struct {
    Term terms[MAX_TERMS];
    unsigned count;
    int64_t constant;
} Linear;

typedef struct {
    Arena *arena;
    const Ranges *ranges;
    Linear **known; /* by value id */
    unsigned depth;
    VEC(const IrValue *) extended; /* those that became atoms because they might wrap */
} Linears;

Linears linears_new(Arena *arena, const IrFunction *fn, const Ranges *ranges);
Linear linear_of(Linears *linears, const IrValue *value);
bool linear_same_terms(const Linear *a, const Linear *b);
uint64_t linear_hash_terms(const Linear *form);

#endif

/* How a matrix is spread over the registers of a warp. */
#ifndef AGENT_SIM_OPS_FRAGMENT_H
#define AGENT_SIM_OPS_FRAGMENT_H

#include "agent/sim/ops/decoder.h"

enum { MAX_MATRIX_SIDE = 32, MAX_MATRIX_DEPTH = 64, MAX_FRAGMENT_WORDS = 16 };

/* D = A * B + C, with A of m x k and B of k x n. */
typedef struct {
    unsigned m, n, k;
} Shape;

typedef struct {
    PtxModifier role; /* MOD_A, MOD_B, or MOD_C for both C and D */
    Shape shape;
    PtxType type;
    unsigned bits;             /* of an element */
    unsigned elements;         /* distinct ones in each lane; wmma's registers may repeat them */
    bool in_quads, is_flipped; /* see fragment_in_quads */
} Fragment;

typedef struct {
    unsigned row, column;
} Coordinates;

/* Takes the instruction's shape modifier. The second refuses one that no single warp's registers hold. */
Shape fragment_read_shape(Decoder *d);
Shape fragment_decode_shape(Decoder *d);

/* Refuses a shape or a type for which the matrix does not fill whole registers. */
Fragment fragment_decode(Decoder *d, PtxModifier role, Shape shape, PtxType type);

/* For mma.m8n8k4 on f16, in which pairs of quads each compute a product of their own. The four are the diagonal
 * blocks of one of 32 x 32. `is_flipped` is for a column-major A or a row-major B. */
Fragment fragment_in_quads(PtxModifier role, PtxType type, bool is_flipped);

unsigned fragment_words(const Fragment *fragment);
Coordinates fragment_place(const Fragment *fragment, unsigned lane, unsigned element);

/* The words of a vector operand's registers, which must hold the fragment a whole number of times. */
unsigned fragment_decode_words(Decoder *d, const PtxOperand *operand, const Fragment *fragment, bool written,
                               SimValue words[MAX_FRAGMENT_WORDS]);

#endif

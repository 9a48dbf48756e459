/* What a copy through a tensor map moves. */
#ifndef AGENT_SIM_OPS_TENSOR_MAP_H
#define AGENT_SIM_OPS_TENSOR_MAP_H

#include "agent/sim/ops/decoder.h"

enum { PIECE_BYTES = 16 };

/* What a bulk copy moves in one step. Only the first `valid` bytes reach global memory. */
typedef struct Piece {
    uint64_t global;
    uint32_t shared, valid;
} Piece;

typedef struct {
    VEC(Piece) pieces;
    PtxType type;           /* of an element */
    bool fills_nan, rounds; /* what a load does: see tensor_map_finish_piece */
    bool flushes;           /* a sum of f32 has no subnormals */
} Box;

/* Where a swizzle of `span` bytes, or of 0, puts a byte of shared memory. */
INLINE uint32_t swizzled(uint32_t address, unsigned span)
{
    return span ? address ^ (address >> 3 & (span - PIECE_BYTES)) : address;
}

/* One lane's tensor copy. */
typedef struct {
    uint64_t map;
    uint32_t shared;
    unsigned rank;
    int32_t corner[MAX_TENSOR_RANK];
    uint16_t offsets[MAX_TENSOR_RANK]; /* that an im2col load adds to each pixel's place */
    bool stores, is_im2col;
} TensorCopy;

/* Faults on a bad map or corner. The pieces last until the block's next copy. */
Box tensor_map_cut(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy);

/* Rounds the `valid` bytes of a piece that was loaded, and fills the rest, where the map asks for it. */
void tensor_map_finish_piece(const Box *box, unsigned valid, uint8_t *bytes);

/* Room for the pieces of a copy, which lasts as long. Faults if no shared memory could hold them. */
Piece *tensor_map_make_room(Warp *warp, const Op *op, unsigned lane, uint64_t count);

#endif

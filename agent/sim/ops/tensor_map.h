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
    PtxType type; /* of an element */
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
    bool stores;
} TensorCopy;

/* Faults on a bad map or corner. The pieces last until the block's next copy. */
Box tensor_map_cut(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy);

/* Room for the pieces of a copy, which lasts as long. Faults if no shared memory could hold them. */
Piece *tensor_map_make_room(Warp *warp, const Op *op, unsigned lane, uint64_t count);

#endif

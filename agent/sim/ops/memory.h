/* Loads and stores, and the pieces of them that other instructions are built from. */
#ifndef AGENT_SIM_OPS_MEMORY_H
#define AGENT_SIM_OPS_MEMORY_H

#include "agent/sim/ops/decoder.h"

enum { MAX_DATA_WORDS = 8 };

/* Where an op reads or writes. */
typedef struct {
    SimValue base;
    MemoryUse use;
} Place;

/* `size` bytes at an address operand, for all lanes and with no ordering. */
Place memory_decode_place(Decoder *d, const PtxOperand *address, PtxSpace space, unsigned size);

/* Takes the scope, and says whether that is only the block. */
bool memory_decode_scope(Decoder *d);

/* Takes the modifiers of strength, ordering, scope and caching. */
void memory_decode_ordering(Decoder *d, MemoryUse *use);

/* Gives a new op its place. Its data inputs follow. */
Op *memory_bind(Decoder *d, Op *op, const Place *place, bool writes);

Op *memory_decode_load(Decoder *d, const Place *place, const SimValue *words);
Op *memory_decode_store(Decoder *d, const Place *place, const SimValue *words);

/* What the op of a load does. */
void memory_run_load(Warp *warp, const Op *op);

/* The `size` bytes of a register, immediate or vector with elements of `type`, as words. Returns their count. */
unsigned memory_decode_data(Decoder *d, const PtxOperand *operand, PtxType type, unsigned size, SimValue *words);

/* The reverse: writes words to the operand's registers, each extended by the sign of `type`. */
void memory_decode_spread(Decoder *d, const PtxOperand *operand, PtxType type, unsigned size, const SimValue *words);

#endif

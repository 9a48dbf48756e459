/* What the decoders of the instruction families work with: modifiers, operands and new ops.
 *
 * A decoder takes each modifier that it honours. An instruction with one left over is unsupported, and so is one
 * that a decoder refuses. After a refusal these functions go on giving harmless values, so no decoder checks them. */
#ifndef AGENT_SIM_OPS_DECODER_H
#define AGENT_SIM_OPS_DECODER_H

#include "agent/sim/flow.h"
#include "agent/sim/machine.h"

typedef struct Guesses Guesses;

/* An operand in rows. `high` is the constant zero for one of 32 bits or fewer. */
typedef struct {
    Ref low, high;
    unsigned bits; /* 32 for a predicate */
} SimValue;

typedef struct {
    const Sim *sim;
    Program *program;
    Arena *scratch;
    VEC(Row) constants;
    uint32_t *constant_slots; /* a hash table of indices into `constants`, plus one */
    uint32_t *places; /* by variable id: its offset in a frame or the parameters, or its shared array plus one */
    uint32_t descriptor_room; /* the addresses below the static shared arrays; see DESCRIPTOR_BITS */
    VEC(Routine *) pending;
    VEC(const MatrixProduct *) products;

    Routine *routine;
    uint32_t row_count, carry_row;
    uint32_t spare_stack; /* room in the frame for passing registers to a call */
    const SimSlot *depot; /* see local_arrays.h; NULL if it has none */
    const Guesses *guesses;
    VEC(Op *) ops;
    uint32_t run_length;

    const PtxInstr *instr;
    const PtxForm *form;
    unsigned line;
    uint32_t taken; /* bit i: the form's modifier i */
    bool refused;
    Guard guard;
} Decoder;

typedef void (*Decode)(Decoder *d);

/* Modifiers. The lists end at MOD_UNKNOWN, which decode_choice gives when none is present. */
bool decode_take(Decoder *d, PtxModifier modifier);
PtxModifier decode_choice_of(Decoder *d, const PtxModifier *choices);
#define decode_choice(d, ...) decode_choice_of(d, (const PtxModifier[]){__VA_ARGS__, MOD_UNKNOWN})
void decode_ignore_of(Decoder *d, const PtxModifier *ignored);
#define decode_ignore(d, ...) decode_ignore_of(d, (const PtxModifier[]){__VA_ARGS__, MOD_UNKNOWN})

/* Takes a word that the modifier table lacks. */
bool decode_take_word(Decoder *d, const char *word);

/* Refuses the instruction unless `condition` holds, which it returns. */
bool decode_require(Decoder *d, bool condition);

bool type_among_of(PtxType type, const PtxType *types);
#define type_among(type, ...) type_among_of(type, (const PtxType[]){__VA_ARGS__, TYPE_NONE})
bool type_is_integer(PtxType type); /* of 8 to 64 bits, .b types included */

/* Operands. */
const PtxOperand *decode_operand(Decoder *d, unsigned index);
SimValue decode_source(Decoder *d, const PtxOperand *operand, PtxType type);
SimValue decode_input(Decoder *d, unsigned index, PtxType type);

/* A register of the width of `type`, or a sink. As for a source, ld and cvt may name a wider one. */
SimValue decode_result(Decoder *d, const PtxOperand *operand, PtxType type);

/* The elements of a vector, pair or list; any other operand is its own only element. */
const PtxOperand *decode_elements(const PtxOperand *operand, unsigned *count);

SimValue decode_constant(Decoder *d, uint64_t value, unsigned bits);
SimValue decode_lane_constants(Decoder *d, const Row *row);
SimValue decode_temporary(Decoder *d, unsigned bits);
SimValue decode_register(Decoder *d, unsigned reg);
SimValue decode_word(Decoder *d, Ref row);
SimValue decode_carry(Decoder *d);

/* The 32-bit words of a .b128 register. */
void decode_quad(Decoder *d, const PtxOperand *operand, SimValue words[4]);

/* A variable's address within its own space. */
SimValue decode_variable_address(Decoder *d, const PtxVariable *variable, int64_t offset);
SimValue decode_stack_address(Decoder *d, uint32_t offset);
bool decode_is_kernel_param(const Decoder *d, const PtxVariable *variable);

/* Has the function decoded too. */
void decode_reach(Decoder *d, const PtxFunction *function);

/* New ops, under the instruction's guard. Decode the operands first: that may add ops of its own. */
Op *decode_op(Decoder *d, Handler handler);
Op *decode_vector_op(Decoder *d, VectorHandler handler);
void op_read(Op *op, SimValue value);
void op_write(Op *op, SimValue value);

/* Makes the last op end its run. Lanes go on at the next op. */
void decode_end_run(Decoder *d, Op *op);

/* An op that calls `scalar` for each lane. */
Op *decode_compute(Decoder *d, Scalar scalar, SimValue result, const SimValue *args, unsigned count);

/* Gives such an op the vector code of its instruction, if there is any. */
Op *decode_accelerate(Decoder *d, Op *op);

/* The handler of such an op, and that of one whose scalar relies on the host to round as op->rounding says. */
void decode_run_scalar(Warp *warp, const Op *op);
void decode_run_rounded(Warp *warp, const Op *op);

/* The whole of an instruction `result, a, b...` with operands of the given types, in vector code if there is any. */
Op *decode_scalar_of(Decoder *d, Scalar scalar, PtxType result, const PtxType *types);
#define decode_scalar(d, scalar, result, ...) \
    decode_scalar_of(d, scalar, result, (const PtxType[]){__VA_ARGS__, TYPE_NONE})

/* An op that does what another instruction would, which must be one with vector code. */
Op *decode_as_of(Decoder *d, const char *spelling, SimValue result, const SimValue *args, unsigned count);
#define decode_as(d, spelling, result, ...) \
    decode_as_of(d, spelling, result, (const SimValue[]){__VA_ARGS__}, COUNT_OF(((const SimValue[]){__VA_ARGS__})))

void decode_move(Decoder *d, SimValue to, SimValue from);

/* Bits [shift, shift + bits) of a word, extended to the whole of `to`. */
void decode_extract(Decoder *d, SimValue to, SimValue word, unsigned shift, unsigned bits, bool is_signed);

/* Joins the low `bits` bits of each part into a word, the first part lowest. */
SimValue decode_pack(Decoder *d, const SimValue *parts, unsigned count, unsigned bits);

#endif

/* A kernel decoded for running: PTX instructions become ops, each a function pointer and the rows that it uses.
 * Ops stand in runs. A run is entered at its first op only, and its last op says where the lanes go next.
 * Ops are ordered so that running the lowest waiting op first brings divergent lanes together again. */
#ifndef AGENT_SIM_PROGRAM_H
#define AGENT_SIM_PROGRAM_H

#include "agent/sim/row.h"
#include "agent/sim/sim.h"
#include "compiler/ptx/ptx.h"

typedef struct Op Op;
typedef struct Warp Warp;
typedef struct Flow Flow;
typedef struct MatrixProduct MatrixProduct;
typedef struct GroupProduct GroupProduct;

/* Names a row: its byte offset within a bank, plus the bank. */
typedef uint32_t Ref;
typedef enum { BANK_REGISTERS, BANK_CONSTANTS, BANK_SCRATCH, BANK_COUNT } Bank;
enum { BANK_BITS = 3 };

INLINE Ref ref_make(Bank bank, uint32_t index)
{
    return index * (uint32_t)sizeof(Row) | bank;
}

INLINE Bank ref_bank(Ref ref)
{
    return (Bank)(ref & BANK_BITS);
}

INLINE uint32_t ref_index(Ref ref)
{
    return ref / sizeof(Row);
}

/* Runs an op for the warp's active lanes. */
typedef void (*Handler)(Warp *warp, const Op *op);

/* One lane's result from its arguments, which are zero-extended from their registers. */
typedef uint64_t (*Scalar)(const Op *op, const uint64_t *arg);

#define NO_OP UINT32_MAX

enum { MAX_OP_INPUTS = 32, MAX_OP_OUTPUTS = 8, MAX_SCALAR_ARGS = 5 };

/* How the undefined bits of the inputs reach the outputs. */
typedef enum {
    TAINT_MIX,        /* any of them spoils all */
    TAINT_MOVE,       /* they travel as the data does; one in a control input spoils all */
    TAINT_BITWISE,    /* each spoils its own position */
    TAINT_AND,        /* the same, unless it meets a defined 0 */
    TAINT_OR,         /* the same, unless it meets a defined 1 */
    TAINT_CARRY,      /* each spoils its own position and those above */
    TAINT_DIFFERENCE, /* as a carry, unless both have one origin: an exclusive scan takes a lane's own value off again
                       */
    TAINT_PRODUCT,    /* of integers: as a carry or a mix, unless a factor is a defined 0 */
    TAINT_HALVES,     /* each spoils its own 16 bits */
    TAINT_HANDLED,    /* the handler sees to them; one in a control input is a fault */
} TaintRule;

/* Two accesses to one place may overlap in time if neither is plain and one is strong. */
typedef enum { ACCESS_PLAIN, ACCESS_VOLATILE, ACCESS_STRONG } Strength;

/* The writes that a guess may overlap; see ops/guess.h. */
enum {
    WRITE_FLAG = 1 << 0,  /* a plain store of a value that does not come from the thread's number */
    WRITE_COUNT = 1 << 1, /* the rest are atomics: add, inc and dec */
    WRITE_EXTREME = 1 << 2,
    WRITE_BITS = 1 << 3,
    WRITE_EXCHANGE = 1 << 4,
    WRITE_SWAP = 1 << 5,
    ATOMIC_WRITES = WRITE_COUNT | WRITE_EXTREME | WRITE_BITS | WRITE_EXCHANGE | WRITE_SWAP,
};

/* The address is in inputs 0 and 1. */
typedef struct {
    int64_t offset;
    Mask lanes; /* those that take part */
    PtxSpace space;
    unsigned size; /* bytes for each lane */
    Strength strength;
    bool acquires, releases;
    bool within_block;             /* its scope */
    bool is_data;                  /* a volatile load whose value decides no branch */
    bool is_signal;                /* an atomic, or a store of a constant */
    bool skips_cache;              /* .cg and .wt */
    uint8_t write_kind, tolerates; /* WRITE_ bits: which a write is, and which a load may overlap */
    bool read_only;                /* ld.global.nc */
    bool is_async;                 /* half of a cp.async */
} MemoryUse;

/* A stretch of a thread's stack frame. */
typedef struct {
    uint32_t offset, size;
    const char *name;
} SimSlot;

typedef VEC(SimSlot) SimSlots;

typedef struct {
    const PtxFunction *callee;   /* NULL if the inputs hold its address */
    SimSlots results, arguments; /* in the caller's frame */
} SimCall;

typedef struct {
    Ref row;
    bool present, negated;
} Guard;

struct Op {
    Handler run;
    Ref *in, *out;
    uint8_t in_count, out_count;
    bool ends_run;
    bool result_is_used;
    bool accesses_memory; /* and so has `memory` */
    uint8_t wide_args;    /* bit i: argument i takes two inputs */
    uint8_t bits;         /* of the type that the op works on */
    bool is_signed;       /* likewise */
    Guard guard;
    Handler unguarded;               /* `run` without its test of the guard */
    PtxModifier mode;                /* whichever modifier chooses among the op's behaviours */
    PtxModifier rounding;            /* MOD_RN unless the instruction says otherwise */
    uint64_t result_mask;            /* the bits that the destination register has */
    uint32_t next;                   /* for the last op of a run: where lanes go that do not jump, or NO_OP */
    uint32_t *targets, target_count; /* likewise: where they may jump */
    uint32_t run_length;             /* likewise: how many PTX instructions the run stands for */
    union {
        Scalar scalar;
        MemoryUse memory;
        uint64_t number;
        const SimCall *call;
        const MatrixProduct *product;
        const GroupProduct *group_product;
    };
    TaintRule taint;
    uint8_t control_inputs; /* bit i: see TaintRule */
    unsigned line;          /* in the user's source; 0 if unknown */
    const PtxForm *form;
    const PtxInstr *instr; /* NULL for an op that no instruction asked for */
};

/* A register's row that may be read before it is written. */
typedef struct {
    uint32_t first_reader; /* an op */
    uint32_t bits;         /* those that the register has */
} UnsetRow;

/* A decoded function. */
typedef struct {
    const PtxFunction *function;
    const Flow *flow;
    uint32_t first_op, end_op;
    uint32_t *block_ops;       /* the first op of each basic block */
    uint32_t rows, unset_rows; /* the first `unset_rows` may be read before they are written */
    UnsetRow *unset;           /* those rows */
    uint32_t stack_bytes, stack_align;
    SimSlots results, params;
    SimSlots objects; /* what a local address may point into */
} Routine;

/* One of the objects that a compiler has packed into a routine's local variable. */
typedef struct {
    const Routine *routine;
    SimSlot slot;
} LocalArray;

/* A matrix descriptor keeps only so many bits of a shared address. In a program that may have any, those bits are
 * enough to tell the arrays apart: the dynamic one lies at their bottom, and the others at their top. */
enum { DESCRIPTOR_BITS = 18 };

typedef struct {
    const char *name;
    uint32_t offset, size; /* in the block's storage */
    uint32_t address;
} SharedArray;

/* The first shared arrays of every program. Their sizes are the launch's and the architecture's. */
enum { SHARED_DYNAMIC, SHARED_RESERVED, RESERVED_SHARED_BYTES = 1024 };

typedef struct {
    Arena *arena;
    const Routine *entry;
    Routine **routines; /* by function id; NULL where the kernel cannot reach it */
    VEC(Op) ops;
    Row *constants;
    VEC(LocalArray) local_arrays;
    VEC(SharedArray) shared;
    uint32_t shared_storage_bytes; /* of all but the dynamic array, which comes last */
    uint32_t static_shared_bytes;  /* as a GPU would count them */
    SimSlots params;               /* of the kernel */
    uint32_t param_bytes;
    unsigned shared_grain; /* the narrowest store to shared memory, at most 4 bytes */
    bool contracted, approximated;
    bool has_descriptors; /* its target has wgmma */
} Program;

void program_free(Program *program);

#endif

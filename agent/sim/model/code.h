/* A guess at the machine code that ptxas makes of a kernel: for each stretch, the steps that a warp issues, in
 * order, with the unit that each occupies and the registers that it waits for. */
#ifndef AGENT_SIM_MODEL_CODE_H
#define AGENT_SIM_MODEL_CODE_H

#include "agent/sim/model/stretch.h"
#include "common/data/occupancy.h"

/* id, name. The first few are pipelines of a warp scheduler; UNIT_MEMORY is shared by the multiprocessor. */
#define UNITS(X)            \
    X(ANY, "other")         \
    X(FP32, "fp32")         \
    X(LOGIC, "logic")       \
    X(MULTIPLY, "multiply") \
    X(FP64, "fp64")         \
    X(SPECIAL, "special")   \
    X(TENSOR, "tensor")     \
    X(MEMORY, "memory")

#define X(id, name) UNIT_##id,
typedef enum { UNITS(X) UNIT_COUNT } SimUnit;
#undef X

typedef enum {
    STEP_COMPUTE,
    STEP_LOAD,
    STEP_STORE,
    STEP_SHUFFLE,
    STEP_SPILL,
    STEP_RELOAD,
    STEP_COPY, /* cp.async; it and those after it keep their place */
    STEP_BULK,
    STEP_PRODUCT, /* wgmma */
    STEP_COMMIT,
    STEP_AWAIT,
    STEP_FENCE,
    STEP_FAR_FENCE, /* one that reaches beyond the block */
    STEP_BARRIER,
    STEP_MBARRIER,
    STEP_CLUSTER_BARRIER,
    STEP_BRANCH,
    STEP_SWAP, /* what a load or store becomes in the replay if it turns out to be a loop of compare-and-swap */
} StepKind;

/* The asynchronous work that a step starts, commits or waits for. */
typedef enum { QUEUE_NONE, QUEUE_COPIES, QUEUE_BULK, QUEUE_PRODUCTS, QUEUE_COUNT } SimQueue;

/* The machine instructions that one PTX instruction becomes. */
typedef struct {
    StepKind kind;
    SimUnit unit;
    uint16_t issues; /* how many there are */
    uint16_t depth;  /* how many latencies of the unit it takes */
    float load;      /* on the unit, in its plain instructions; for UNIT_TENSOR, in f16 multiply-adds */
    SimQueue queue;
    float passes; /* through shared memory, for the tiles of a wgmma */
} Cost;

typedef struct {
    Cost cost;
    uint32_t instr;  /* numbered through the whole program */
    uint32_t groups; /* for STEP_AWAIT: those that it leaves in flight */
    Indices in, out; /* registers, numbered likewise */
    uint8_t arm;     /* of its stretch, or 0 */
} SimStep;

typedef VEC(SimStep) SimSteps;

typedef struct {
    const PtxInstr *instr;
    const PtxFunction *function;
    unsigned line;     /* in the user's source */
    uint32_t block_op; /* the op that begins its basic block; NO_OP if nothing leads there */
    uint32_t stretch;
    uint8_t arm;
} SimInstr;

/* What a warp enters with an op. */
typedef struct {
    uint32_t stretch;    /* that begins there, plus one */
    const SimInstr *arm; /* the first instruction of an arm that does */
    uint32_t run_length; /* in instructions, to the end of the run */
} Entrance;

typedef struct {
    Arena *arena;
    VEC(SimSteps) stretches;
    SimInstr *instrs;
    Entrance *entrances; /* by op */
    uint32_t *instr_of_op;
    /* By instruction: the bytes of the vector access that it has become; 1 if it makes no access of its own; else 0. */
    uint8_t *widths;
    uint32_t instr_count, op_count, registers;
} Code;

Code *code_new(const Program *program, size_t functions, const Resources *resources);
void code_free(Code *code);

Cost code_cost(const PtxInstr *instr);

/* The floating-point operations of one thread. */
double code_flops(const PtxInstr *instr);

/* ptxas joins scalar accesses to shared memory into vectors where it can prove their alignment. Fills `widths` and,
 * for each instruction that joined another, `carriers`; both are indexed by the function's instructions. */
void code_join_accesses(const Routine *routine, uint8_t *widths, uint32_t *carriers);

/* Moves loads up and spreads dependent steps apart, as far as `registers` allow. */
void code_schedule(Code *code, const PtxInstr *instrs, uint32_t first_instr, SimSteps *steps, unsigned registers);

#endif

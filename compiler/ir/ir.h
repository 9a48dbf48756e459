/* The optimiser's form of a kernel: SSA over a control-flow graph, as plain data. Each copy of a
 * function has an arena of its own.
 *
 * Integer arithmetic, loads and stores have operations of their own. Every other instruction is an IR_PTX, which is
 * printed as it came and is known only by its arguments, results and effects. There are no guards: a guarded
 * instruction is a block of its own. Values have a width and no type; a predicate is one bit wide.
 *
 * There are no use lists. ir_replace leaves a forwarding pointer, and cfg_refresh follows them all, drops dead
 * blocks, and renews the order, the numbering and the dominators. Every analysis wants a refreshed function. */
#ifndef COMPILER_IR_IR_H
#define COMPILER_IR_IR_H

#include "common/data/facts.h"
#include "common/data/occupancy.h"
#include "compiler/ptx/names.h"
#include "compiler/ptx/ptx.h"

/* id, name, the arguments commute. Shifts saturate as in PTX. EXTRACT and INSERT end with a constant position and
 * length. RESIZE truncates or extends. GET and SET access a slot (see slots.h). The last four end a block. */
#define IR_OPS(X)                \
    X(ADD, "add", true)          \
    X(SUB, "sub", false)         \
    X(MUL, "mul", true)          \
    X(MULHI, "mulhi", true)      \
    X(DIV, "div", false)         \
    X(REM, "rem", false)         \
    X(MIN, "min", true)          \
    X(MAX, "max", true)          \
    X(AND, "and", true)          \
    X(OR, "or", true)            \
    X(XOR, "xor", true)          \
    X(SHL, "shl", false)         \
    X(SHR, "shr", false)         \
    X(EQ, "eq", true)            \
    X(NE, "ne", true)            \
    X(LT, "lt", false)           \
    X(LE, "le", false)           \
    X(SELECT, "select", false)   \
    X(RESIZE, "resize", false)   \
    X(EXTRACT, "extract", false) \
    X(INSERT, "insert", false)   \
    X(PACK, "pack", false)       \
    X(CVTA, "cvta", false)       \
    X(SPECIAL, "special", false) \
    X(LOAD, "load", false)       \
    X(STORE, "store", false)     \
    X(PTX, "ptx", false)         \
    X(PHI, "phi", false)         \
    X(GET, "get", false)         \
    X(SET, "set", false)         \
    X(JUMP, "jump", false)       \
    X(BRANCH, "branch", false)   \
    X(SWITCH, "switch", false)   \
    X(LEAVE, "leave", false)

#define X(id, ...) IR_##id,
typedef enum { IR_OPS(X) } IrOp;
#undef X

typedef struct IrInstr IrInstr;
typedef struct IrBlock IrBlock;
typedef struct IrLoop IrLoop;
typedef struct IrFunction IrFunction;

/* All but results are interned, so equal ones are the same pointer. */
typedef struct IrValue {
    enum { VALUE_RESULT, VALUE_CONSTANT, VALUE_SYMBOL, VALUE_UNDEFINED } kind;
    unsigned bits;
    unsigned id; /* of a result: below the function's value_count; 0 for the others */
    IrInstr *def;
    uint64_t constant;     /* zero-extended */
    PtxVariable *variable; /* a symbol is its address, in its own space */
    struct IrValue *replacement;
} IrValue;

typedef VEC(IrValue *) IrValues;
typedef VEC(IrInstr *) IrInstrs;
typedef VEC(IrBlock *) IrBlocks;

struct IrInstr {
    IrOp op;
    bool is_signed;
    /* A bit for each input of an approximation that ptxas could not work out in the original, or that it could. */
    uint8_t hidden_inputs, folded_inputs;
    unsigned effects; /* PTX_READS and its kin; 0 for a pure function of the arguments */
    unsigned arg_count, result_count;
    unsigned position; /* rises through the function */
    unsigned index;    /* SPECIAL: a PtxSpecial. GET and SET: the slot. */
    unsigned line;     /* in the PTX */
    IrValue **args;    /* LOAD: address. STORE: address, values. SELECT: condition, then, else. PHI: as the preds. */
    IrValue **results; /* a load's may be wider than its type, and so may a store's values */
    IrBlock *block;
    IrInstr *previous, *next;

    const PtxForm *form;    /* CVTA, LOAD, STORE, PTX and LEAVE */
    const PtxInstr *source; /* PTX: how the operands are laid out; NULL for results, then arguments */
    uint64_t addresses;     /* a bit for each argument that is used as an address */
    int64_t offset;         /* LOAD and STORE: added to the address */

    const PtxLoc *loc;
};

struct IrBlock {
    unsigned id;   /* its place in reverse postorder */
    unsigned rank; /* its place in the original text, which that order follows where it can */
    IrInstr *first, *last;
    IrBlocks preds, succs; /* no edge is there twice; a BRANCH takes succs[0] when true */
    bool no_unroll;
    bool is_guard; /* it stands for a guarded instruction */

    IrBlock *dominator;
    unsigned tree_begin, tree_end; /* the preorder numbers of the blocks that it dominates */
    IrLoop *loop;                  /* the innermost; NULL outside any */
};

struct IrLoop {
    IrBlock *header;
    IrLoop *parent;
    IrBlocks blocks; /* in order, those of inner loops included */
    unsigned id, depth;
    bool is_innermost;
};

/* What all versions of one kernel share. */
typedef struct {
    Arena *arena;
    const PtxModule *module;
    Names forms;
    IrValue **leaves; /* a hash table */
    size_t leaf_count, leaf_capacity;
    unsigned variable_count;
    IrFunction *newest; /* of those not yet freed */
    unsigned made;      /* how many functions there have been */
    uint64_t effort;    /* instructions visited by searches that may come to nothing, for the kernel in hand */
} IrUnit;

/* Such searches cost the kernel's length for each of its arrays, so they stop here. */
enum { MOST_EFFORT = 1 << 23 };

/* What the code may take for granted. Its header lists all that the source did not say itself. */
typedef struct {
    Dim3 block, grid;     /* zero: unknown */
    PtxVariables buffers; /* parameters that point to distinct buffers */
    PtxVariables aligned; /* parameters that are multiples of BUFFER_ALIGN */
    PtxVariables tables;  /* variables that keep their initialisers */
    MemberFacts members;  /* of variables, which stay as the host set them */
    Facts facts;          /* for the header */
} IrAssumptions;

struct IrFunction {
    Arena *arena;
    IrUnit *unit;
    IrFunction *older; /* in the unit */
    unsigned serial;
    const PtxFunction *source;
    IrBlocks blocks;     /* the entry first */
    VEC(IrLoop *) loops; /* outer ones first */
    Arena *loop_arena;   /* holds them, until the next refresh */
    bool irreducible;    /* it has a cycle that is no loop */
    unsigned value_count, instr_count;
    VEC(unsigned) slots; /* their widths */

    IrAssumptions assumed;
    unsigned register_cap; /* a .maxnreg of the backend's choosing, or 0 */
    bool vendor_spilling;  /* .pragma "enable_smem_spilling" */
    double time;           /* for context_time; 0 until then, and in a copy */
};

/* The instruction may be removed, and others put before it, on the way. */
#define FOR_EACH_INSTR(instr, block)                                                                  \
    for (IrInstr *instr = (block)->first, *instr##_next; instr && (instr##_next = instr->next, true); \
         instr = instr##_next)
#define FOR_EACH_PHI(phi, block) \
    FOR_EACH_INSTR (phi, block)  \
        if (phi->op != IR_PHI)   \
            break;               \
        else
#define FOR_EACH_IN(block, list)                                                                                      \
    for (IrBlock * block, **block##_at = (list).items, **block##_end = block##_at ? block##_at + (list).count : NULL; \
         block##_at != block##_end && (block = *block##_at, true); block##_at++)
/* `break` leaves only the current block. */
#define FOR_ALL_INSTRS(instr, fn)             \
    FOR_EACH_IN (instr##_block, (fn)->blocks) \
        FOR_EACH_INSTR (instr, instr##_block)

IrUnit *unit_new(Arena *arena, const PtxModule *module);
const PtxForm *unit_form(IrUnit *unit, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With no blocks yet. ir_free accepts NULL. */
IrFunction *ir_new_function(IrUnit *unit, const PtxFunction *source);
void ir_free(IrFunction *fn);

/* Frees all functions but `kept` that came since unit->made was `made`. The unit's owner ends with (unit, 0, NULL). */
void unit_free_functions(IrUnit *unit, unsigned made, const IrFunction *kept);

/* An array of bytes that belongs to whichever function uses it. */
PtxVariable *unit_variable(IrUnit *unit, const char *name, PtxSpace space, uint64_t size, unsigned align);

IrValue *ir_constant(const IrFunction *fn, unsigned bits, uint64_t constant);
IrValue *ir_symbol(const IrFunction *fn, unsigned bits, PtxVariable *variable);
IrValue *ir_undefined(const IrFunction *fn, unsigned bits);

/* In no block yet; the caller fills in the arguments and results. */
IrInstr *ir_new_instr(IrFunction *fn, IrOp op, unsigned arg_count, unsigned result_count);
IrValue *ir_new_result(IrFunction *fn, IrInstr *instr, unsigned index, unsigned bits);

/* With the same arguments and new results. */
IrInstr *ir_copy_instr(IrFunction *fn, const IrInstr *instr);

/* A NULL `before` is the end of the block. */
void ir_insert(IrBlock *block, IrInstr *before, IrInstr *instr);
void ir_remove(IrInstr *instr);

/* Removes an instruction with one result, whose uses become uses of `value`. */
void ir_replace(IrInstr *instr, IrValue *value);
IrValue *ir_follow_replacements(IrValue *value);

static inline IrValue *ir_resolve(IrValue *value)
{
    return value->replacement ? ir_follow_replacements(value) : value;
}

static inline void ir_resolve_args(IrInstr *instr)
{
    for (unsigned i = 0; i < instr->arg_count; i++)
        if (instr->args[i]->replacement)
            instr->args[i] = ir_follow_replacements(instr->args[i]);
}

const char *ir_op_name(IrOp op);
bool ir_commutes(IrOp op);
bool ir_lists_variable(const PtxVariables *list, const PtxVariable *variable);

/* Whether it must stay even if nothing uses its results. */
static inline bool ir_has_effect(const IrInstr *instr)
{
    return instr->op >= IR_SET || (instr->effects & ~PTX_READS);
}

/* The bytes that a LOAD or STORE moves, and those of one element. */
unsigned ir_access_bytes(const IrInstr *instr);
unsigned ir_element_bytes(const IrInstr *instr);

/* A LOAD or STORE with no qualifier but .nc and a hint for the cache. */
bool ir_is_plain_access(const IrInstr *instr);

/* ".cs", ".ca" or "". */
const char *ir_cache_hint(const IrInstr *access);

/* A load of a parameter or a constant at a fixed address, which the machine has as an operand. */
bool ir_reads_constant_bank(const IrInstr *instr);

/* A float instruction that takes constants as immediates. */
bool ir_takes_float_constants(const PtxForm *form);

/* The callee of a direct call; NULL for anything else. */
PtxFunction *ir_callee(const IrInstr *instr);

/* What the printed kernel will have as .reqntid, or else as .maxntid; zero for neither. */
static inline Dim3 ir_declared_block(const IrFunction *fn)
{
    return fn->assumed.block.x ? fn->assumed.block : fn->source->maxntid;
}

static inline uint64_t low_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t mask = low_mask(bits), sign = mask ^ mask >> 1;

    return (int64_t)(((value & mask) ^ sign) - sign);
}

static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static inline bool ir_is_constant(const IrValue *value)
{
    return value->kind == VALUE_CONSTANT;
}

static inline bool ir_equals(const IrValue *value, uint64_t constant)
{
    return value->kind == VALUE_CONSTANT && value->constant == (constant & low_mask(value->bits));
}

/* The instruction that defines the value, if it is an `op`. */
static inline IrInstr *ir_defined_by(const IrValue *value, IrOp op)
{
    return value->def && value->def->op == op ? value->def : NULL;
}

static inline bool ir_is_ptx(const IrInstr *instr, PtxOpcode op)
{
    return instr && instr->op == IR_PTX && instr->form->op == op;
}

/* Whether each result must have the register of the argument with its index, as the sums of a wgmma must. */
static inline bool ir_is_tied(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_WGMMA) && instr->result_count;
}

/* See transform/products.h. */
static inline bool ir_is_hold(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_WGMMA) && !instr->source;
}

static inline bool ir_is_compare(IrOp op)
{
    return op >= IR_EQ && op <= IR_LE;
}

/* Integer arithmetic, which ir_evaluate computes. */
static inline bool ir_is_arithmetic(IrOp op)
{
    return op <= IR_PACK;
}

static inline bool ir_is_access(const IrInstr *instr)
{
    return instr->op == IR_LOAD || instr->op == IR_STORE;
}

/* evaluate.c: the result of arithmetic on zero-extended arguments. False where PTX leaves it open. */
bool ir_evaluate(const IrInstr *instr, const uint64_t *args, uint64_t *result);

/* dead.c: removes what no effect depends on. It leaves the numbering as it is. */
bool ir_remove_dead(IrFunction *fn);

/* copy.c: a refreshed copy of a refreshed function. */
IrFunction *ir_clone(const IrFunction *fn);

/* validate.c: NULL if a refreshed function keeps every invariant, else the first that it breaks. */
const char *ir_validate(const IrFunction *fn);

/* In test builds, aborts and names `author` if the refreshed function is not valid. Each transform ends with this. */
void ir_check(const IrFunction *fn, const char *author);

/* dump.c: the SSA form, for people. */
void ir_dump(const IrFunction *fn, Text *out);

#endif

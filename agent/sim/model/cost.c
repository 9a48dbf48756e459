/* What each PTX instruction costs in machine instructions, as read off ptxas's code for sm_80 to sm_90. */
#include "agent/sim/model/code.h"

#include "agent/sim/machine.h"

#include <stdlib.h>

static const Cost free_of_charge = {STEP_COMPUTE, UNIT_ANY, 0, 0, .load = 0};

static Cost plain(SimUnit unit, unsigned count)
{
    return (Cost){STEP_COMPUTE, unit, count, count, .load = (float)count};
}

/* A sequence that goes through the special function unit `visits` times, which is then most of its latency. */
static Cost special(unsigned issues, unsigned visits)
{
    return (Cost){STEP_COMPUTE, UNIT_SPECIAL, issues, visits + issues / 5, .load = (float)visits};
}

static Cost of_kind(StepKind kind, SimUnit unit)
{
    return (Cost){kind, unit, 1, 1, .load = 1};
}

static Cost float_cost(const PtxForm *form)
{
    bool is_double = form->types[0] == TYPE_F64, rough = ptx_has(form, MOD_APPROX) || ptx_has(form, MOD_FULL);

    switch (form->op) {
    case OP_NEG:
    case OP_ABS:
        return free_of_charge;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MAD:
    case OP_FMA:
        return plain(is_double ? UNIT_FP64 : UNIT_FP32, 1);
    case OP_DIV:
    case OP_RCP:
    case OP_SQRT:
    case OP_RSQRT:
        if (is_double)
            return (Cost){STEP_COMPUTE, UNIT_FP64, 16, 10, .load = 8};
        return special(!rough ? 10 : (form->op == OP_DIV) + (ptx_has(form, MOD_FTZ) ? 1U : 4U), 1);
    case OP_SIN:
    case OP_COS:
        return special(2, 1);
    case OP_EX2:
    case OP_LG2:
    case OP_TANH:
        return special(ptx_has(form, MOD_FTZ) || form->op == OP_TANH ? 1 : 4, 1);
    default:
        return plain(is_double && form->op != OP_SELP ? UNIT_FP64 : UNIT_LOGIC, 1);
    }
}

static Cost conversion_cost(const PtxForm *form)
{
    PtxType to = form->types[0], from = form->types[1];
    bool to_float = ptx_type_class(to) == CLASS_FLOAT, from_float = ptx_type_class(from) == CLASS_FLOAT;
    unsigned to_bits = ptx_type_bits(to), from_bits = ptx_type_bits(from);

    if (!to_float && !from_float)
        return to_bits > from_bits && ptx_type_class(from) == CLASS_SIGNED ? plain(UNIT_LOGIC, 1) : free_of_charge;
    if (to_bits == 64 || from_bits == 64 || !to_float || (to == from && !ptx_has(form, MOD_SAT)))
        return special(1, 1);
    return plain(UNIT_LOGIC, 1);
}

static Cost integer_cost(const PtxForm *form)
{
    unsigned words = ptx_type_bits(form->types[0]) > 32 ? 2 : 1;

    switch (form->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
        /* ptxas sends these to whichever pipeline has less to do. */
        return plain(UNIT_ANY, words);
    case OP_MUL:
    case OP_MAD:
        if (words > 1)
            return plain(UNIT_MULTIPLY, 4);
        return (Cost){STEP_COMPUTE, UNIT_MULTIPLY, 1, 1, .load = ptx_has(form, MOD_LO) ? 1 : 2};
    case OP_DP2A:
    case OP_DP4A:
        return plain(UNIT_MULTIPLY, 1);
    case OP_DIV:
    case OP_REM:
        return special(words > 1 ? 30 : 20, 3);
    case OP_POPC:
    case OP_CLZ:
    case OP_BFIND:
    case OP_BREV:
        return special(words, words);
    default:
        return plain(UNIT_LOGIC, words);
    }
}

/* m, n and k. */
static void read_shape(const PtxForm *form, double shape[3])
{
    shape[0] = shape[1] = shape[2] = 1;
    for (unsigned i = 0; i < form->modifier_count; i++) {
        char *rest = (char *)form->words[i];
        for (unsigned axis = 0; form->modifiers[i] == MOD_SHAPE && *rest && axis < 3; axis++)
            shape[axis] = (double)strtoul(rest + 1, &rest, 10);
    }
}

/* Those of one warp. */
static double multiply_adds(const PtxForm *form)
{
    double shape[3];

    read_shape(form, shape);
    return shape[0] * shape[1] * shape[2] / (form->op == OP_WGMMA ? GROUP_WARPS : 1);
}

static Cost tensor_cost(const PtxForm *form)
{
    unsigned bits = form->type_count > 2 ? ptx_type_bits(form->types[1]) : 16;
    double work = multiply_adds(form) * (bits == 64 ? 16 : bits / 16.0) / (ptx_has(form, MOD_SP) ? 2 : 1);

    return (Cost){STEP_COMPUTE, UNIT_TENSOR, (uint16_t)MIN(work / 4096 + 1, 64), 1, .load = (float)work};
}

static Cost queued(StepKind kind, SimUnit unit, SimQueue queue)
{
    return (Cost){kind, unit, 1, 1, 1, .queue = queue};
}

/* A line of a tile has 32 bytes, so four make a pass. The four warps read B together. */
static Cost product_cost(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    Cost cost = queued(STEP_PRODUCT, UNIT_TENSOR, QUEUE_PRODUCTS);
    double shape[3];

    if (ptx_has(form, MOD_COMMIT_GROUP) || ptx_has(form, MOD_WAIT_GROUP))
        return queued(ptx_has(form, MOD_COMMIT_GROUP) ? STEP_COMMIT : STEP_AWAIT, UNIT_ANY, QUEUE_PRODUCTS);
    if (instr->operand_count < 3)
        return of_kind(STEP_FENCE, UNIT_ANY);
    read_shape(form, shape);
    cost.load = tensor_cost(form).load;
    cost.passes = (float)((instr->operands[1].kind == OPERAND_VECTOR ? 0 : shape[0]) + shape[1]) / 4 / GROUP_WARPS;
    return cost;
}

/* Parameters, and constants at a fixed address, are operands of the instructions that use them. */
static Cost load_cost(const PtxInstr *instr)
{
    const PtxOperand *address = instr->operand_count > 1 ? &instr->operands[1] : NULL;
    bool fixed = address && address->kind == OPERAND_ADDRESS && address->items[0].kind == OPERAND_VARIABLE;

    if (instr->form->space != SPACE_PARAM && instr->form->space != SPACE_CONST)
        return of_kind(STEP_LOAD, UNIT_MEMORY);
    return fixed ? free_of_charge : (Cost){STEP_COMPUTE, UNIT_ANY, 1, 6, .load = 1};
}

static Cost copy_cost(const PtxForm *form)
{
    SimQueue queue = ptx_has(form, MOD_BULK) ? QUEUE_BULK : QUEUE_COPIES;

    if (ptx_has(form, MOD_COMMIT_GROUP))
        return queued(STEP_COMMIT, UNIT_ANY, queue);
    if (ptx_has(form, MOD_WAIT_GROUP) || ptx_has(form, MOD_WAIT_ALL))
        return queued(STEP_AWAIT, UNIT_ANY, queue);
    if (queue == QUEUE_BULK)
        return queued(STEP_BULK, UNIT_ANY, form->space == SPACE_GLOBAL ? QUEUE_BULK : QUEUE_NONE);
    return ptx_has(form, MOD_MBARRIER) ? queued(STEP_MBARRIER, UNIT_ANY, queue) : queued(STEP_COPY, UNIT_MEMORY, queue);
}

static Cost barrier_cost(const PtxForm *form)
{
    if (ptx_has(form, MOD_WARP))
        return of_kind(STEP_FENCE, UNIT_ANY);
    return ptx_has(form, MOD_CLUSTER) ? of_kind(STEP_CLUSTER_BARRIER, UNIT_ANY) : of_kind(STEP_BARRIER, UNIT_MEMORY);
}

static Cost fence_cost(const PtxForm *form)
{
    bool is_far = ptx_has(form, MOD_GL) || ptx_has(form, MOD_GPU) || ptx_has(form, MOD_SYS);

    return of_kind(is_far && !ptx_has(form, MOD_PROXY) ? STEP_FAR_FENCE : STEP_FENCE, UNIT_ANY);
}

static Cost move_cost(const PtxInstr *instr)
{
    const PtxOperand *source = instr->operand_count > 1 ? &instr->operands[1] : NULL;
    bool is_read =
        source && source->kind == OPERAND_SPECIAL &&
        (source->special <= SREG_TID_Z || (source->special >= SREG_CTAID_X && source->special <= SREG_CTAID_Z));

    return is_read ? (Cost){STEP_COMPUTE, UNIT_ANY, 1, 5, .load = 1} : free_of_charge;
}

Cost code_cost(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;

    switch (form->op) {
    case OP_MOV:
        return move_cost(instr);
    case OP_CVTA:
        return free_of_charge;
    case OP_CVT:
        return conversion_cost(form);
    case OP_LD:
    case OP_LDU:
        return load_cost(instr);
    case OP_ATOM:
    case OP_LDMATRIX:
    case OP_TEX:
        return of_kind(STEP_LOAD, UNIT_MEMORY);
    case OP_ST:
    case OP_RED:
    case OP_STMATRIX:
        if (ptx_has(form, MOD_ASYNC))
            return of_kind(STEP_BULK, UNIT_ANY);
        return form->space == SPACE_PARAM ? free_of_charge : of_kind(STEP_STORE, UNIT_MEMORY);
    case OP_SHFL:
    case OP_MATCH:
        return of_kind(STEP_SHUFFLE, UNIT_MEMORY);
    case OP_REDUX:
        return (Cost){STEP_SHUFFLE, UNIT_MEMORY, 1, 2, .load = 2};
    case OP_CP:
        return copy_cost(form);
    case OP_WMMA:
        if (!ptx_has(form, MOD_MMA))
            return of_kind(ptx_has(form, MOD_LOAD) ? STEP_LOAD : STEP_STORE, UNIT_MEMORY);
        /* fall through */
    case OP_MMA:
        return tensor_cost(form);
    case OP_WGMMA:
        return product_cost(instr);
    case OP_MBARRIER:
        return of_kind(STEP_MBARRIER, UNIT_ANY);
    case OP_BAR:
    case OP_BARRIER:
        return barrier_cost(form);
    default:
        if (form->properties & PTX_CONTROL || form->op == OP_CALL)
            return of_kind(STEP_BRANCH, UNIT_ANY);
        if (form->properties & PTX_ORDERS)
            return fence_cost(form);
        return ptx_type_class(form->types[0]) == CLASS_FLOAT ? float_cost(form) : integer_cost(form);
    }
}

double code_flops(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    PtxOpcode op = form->op;
    double each = form->types[0] == TYPE_F16X2 || form->types[0] == TYPE_BF16X2 ? 2 : 1;

    if (ptx_type_class(form->types[0]) != CLASS_FLOAT)
        return 0;
    if (code_cost(instr).unit == UNIT_TENSOR)
        return 2 * multiply_adds(form) / LANES;
    return op == OP_FMA || op == OP_MAD ? 2 * each : op == OP_ADD || op == OP_SUB || op == OP_MUL ? each : 0;
}

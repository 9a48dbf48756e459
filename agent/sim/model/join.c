/* Finds the scalar accesses to shared memory that ptxas makes into one vector access. */
#include "agent/sim/model/code.h"

enum { VECTOR_BYTES = 16, ALIGNED = 4 /* the low zero bits of such an address */, SEARCH_DISTANCE = 4096 };

static unsigned zeros_of(const uint8_t *zeros, const PtxInstr *instr, unsigned index)
{
    const PtxOperand *operand = index < instr->operand_count ? &instr->operands[index] : NULL;

    if (operand && operand->kind == OPERAND_REGISTER)
        return zeros[operand->reg];
    if (operand && operand->kind == OPERAND_INTEGER)
        return (unsigned)__builtin_ctzll(operand->bits | VECTOR_BYTES);
    if (operand && operand->kind == OPERAND_VARIABLE)
        return (unsigned)__builtin_ctzll((uint64_t)operand->offset | VECTOR_BYTES);
    return 0;
}

static unsigned zeros_of_result(const uint8_t *zeros, const PtxInstr *instr)
{
    unsigned a = zeros_of(zeros, instr, 1), b = zeros_of(zeros, instr, 2);

    if (ptx_type_class(instr->form->types[0]) == CLASS_FLOAT || ptx_has(instr->form, MOD_HI))
        return 0;
    switch (instr->form->op) {
    case OP_MOV:
    case OP_CVT:
    case OP_CVTA:
    case OP_NEG:
        return a;
    case OP_ADD:
    case OP_SUB:
    case OP_OR:
    case OP_XOR:
    case OP_SELP:
        return MIN(a, b);
    case OP_AND:
        return MAX(a, b);
    case OP_MUL:
        return a + b;
    case OP_MAD:
        return MIN(a + b, zeros_of(zeros, instr, 3));
    case OP_SHL:
        return instr->operand_count > 2 && instr->operands[2].kind == OPERAND_INTEGER
                   ? a + (unsigned)MIN(instr->operands[2].bits, ALIGNED)
                   : a;
    default:
        return 0;
    }
}

/* How many low bits of each register are always zero, up to ALIGNED. */
static uint8_t *find_zeros(const PtxFunction *function)
{
    uint8_t *zeros = memset(memory_new(function->registers.count + 1, 1), ALIGNED, function->registers.count);

    for (bool changed = true; changed;) {
        changed = false;
        VEC_FOR_EACH (instr, function->instrs) {
            bool writes = instr->operand_count && ptx_writes_first_operand(instr);
            const PtxOperand *results = writes ? &instr->operands[0] : NULL;
            unsigned count = writes && results->kind == OPERAND_VECTOR ? results->count : writes;
            for (unsigned i = 0; i < count; i++) {
                const PtxOperand *result = results->kind == OPERAND_VECTOR ? &results->items[i] : results;
                unsigned found = result == results ? zeros_of_result(zeros, instr) : 0;
                if (result->kind == OPERAND_REGISTER && found < zeros[result->reg]) {
                    zeros[result->reg] = (uint8_t)found;
                    changed = true;
                }
            }
        }
    }
    return zeros;
}

static unsigned access_bytes(const PtxInstr *instr)
{
    return ptx_type_bits(instr->form->types[0]) / 8 * instr->form->vector;
}

/* NULL unless it is a plain load or store of shared memory, of a word or two. */
static const PtxOperand *joinable_address(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;

    if ((form->op != OP_LD && form->op != OP_ST) || form->space != SPACE_SHARED || form->modifier_count ||
        instr->operand_count != 2 || instr->guard.kind != OPERAND_NONE || access_bytes(instr) < 4 ||
        access_bytes(instr) > 8)
        return NULL;

    const PtxOperand *address = &instr->operands[form->op == OP_LD];
    return address->kind == OPERAND_ADDRESS ? address : NULL;
}

static bool in_one_vector(const PtxOperand *a, const PtxOperand *b, int64_t width)
{
    const PtxOperand *base = a->items, *other = b->items;

    return (a->offset & -width) == (b->offset & -width) && base->kind == other->kind &&
           (base->kind == OPERAND_REGISTER ? base->reg == other->reg : base->variable == other->variable);
}

static bool stops_search(const PtxInstr *first, const PtxInstr *instr, const PtxOperand *base)
{
    const PtxForm *form = instr->form;
    bool may_be_shared = form->space == SPACE_SHARED || form->space == SPACE_GENERIC;

    if (base->kind == OPERAND_REGISTER && instr->operand_count && instr->operands[0].kind == OPERAND_REGISTER &&
        instr->operands[0].reg == base->reg)
        return true;
    return form->properties & PTX_ORDERS ||
           (may_be_shared && form->properties & PTX_MEMORY && form->op != first->form->op);
}

/* A load is carried by the first of its group, and a store by the last. A load may bring one word too many. */
static void join_from(const PtxInstr *instrs, uint32_t first, uint32_t end, unsigned width, uint8_t *widths,
                      uint32_t *carriers)
{
    const PtxOperand *address = joinable_address(&instrs[first]);
    uint32_t members[VECTOR_BYTES], count = 0, covered = 0;
    bool loads = instrs[first].form->op == OP_LD;

    for (uint32_t i = first;
         i < MIN(end, first + SEARCH_DISTANCE) && count < VECTOR_BYTES && covered != low_bits(width); i++) {
        const PtxOperand *other = joinable_address(&instrs[i]);
        if (other && !widths[i] && instrs[i].form->op == instrs[first].form->op &&
            in_one_vector(address, other, width)) {
            members[count++] = i;
            covered |= (uint32_t)low_bits(access_bytes(&instrs[i])) << (other->offset & (width - 1));
        }
        if (stops_search(&instrs[first], &instrs[i], address->items))
            break;
    }
    if (count < 2 || lane_count(covered) < (loads && width == VECTOR_BYTES ? width - 4 : width))
        return;
    for (uint32_t i = 0; i < count; i++) {
        carriers[members[i]] = members[loads ? 0 : count - 1];
        widths[members[i]] = carriers[members[i]] == members[i] ? (uint8_t)width : 1;
    }
}

void code_join_accesses(const Routine *routine, uint8_t *widths, uint32_t *carriers)
{
    const PtxInstr *instrs = routine->function->instrs.items;
    uint8_t *zeros = find_zeros(routine->function);

    for (uint32_t i = 0; i < routine->function->instrs.count; i++) {
        const PtxOperand *address = joinable_address(&instrs[i]);
        if (!address)
            continue;

        unsigned alignment = 1U << (address->items->kind == OPERAND_REGISTER ? zeros[address->items->reg] : ALIGNED);
        for (unsigned width = alignment; width > access_bytes(&instrs[i]) && !widths[i]; width /= 2)
            join_from(instrs, i, routine->flow->blocks.items[routine->flow->block_of[i]].end, width, widths, carriers);
    }
    free(zeros);
}

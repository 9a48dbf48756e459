#include "agent/sim/model/stretch.h"

#include "agent/sim/model/code.h"

/* The most machine instructions that CUDA 13's ptxas predicates for one branch. */
enum { MAX_PREDICATED = 20 };

static const FlowBlock *block_at(const Routine *routine, uint32_t block)
{
    return &routine->flow->blocks.items[block];
}

static const PtxInstr *last_instr(const Routine *routine, const FlowBlock *block)
{
    return block->begin < block->end ? &routine->function->instrs.items[block->end - 1] : NULL;
}

static bool can_be_predicated(const PtxInstr *instr, Cost cost)
{
    if (instr->form->op == OP_ATOM || instr->form->op == OP_RED || instr->form->properties & PTX_CONVERGENT)
        return false;
    /* Exact division and the like have branches of their own. */
    return cost.kind <= STEP_STORE && cost.issues < MAX_PREDICATED / 2;
}

/* More than MAX_PREDICATED unless it has one way in and one way out, and plain instructions. */
static unsigned predicated_size(const Routine *routine, const FlowBlock *block)
{
    unsigned size = 0;

    if (block->predecessors.count != 1 || block->successors.count != 1)
        return MAX_PREDICATED + 1;
    for (uint32_t i = block->begin; i < block->end && size <= MAX_PREDICATED; i++) {
        const PtxInstr *instr = &routine->function->instrs.items[i];
        Cost cost = code_cost(instr);
        if (instr->form->op != OP_BRA)
            size += can_be_predicated(instr, cost) ? MIN(cost.issues, 1) : MAX_PREDICATED + 1;
    }
    return size;
}

/* Fills `arms` and returns their number, or 0 if the branch that ends `head` stays one. */
static unsigned find_arms(const Routine *routine, const FlowBlock *head, uint32_t arms[2], uint32_t *join)
{
    const PtxInstr *branch = last_instr(routine, head);
    unsigned sizes[2], count = 0;

    if (head->successors.count != 2 || !branch || branch->form->op != OP_BRA || branch->guard.kind != OPERAND_REGISTER)
        return 0;

    const uint32_t *sides = head->successors.items;
    for (unsigned i = 0; i < 2; i++)
        sizes[i] = predicated_size(routine, block_at(routine, sides[i]));
    for (unsigned i = 0; i < 2 && !count; i++) {
        if (sizes[i] > MAX_PREDICATED)
            continue;
        *join = block_at(routine, sides[i])->successors.items[0];
        arms[0] = sides[i];
        arms[1] = sides[!i];
        if (*join == sides[!i])
            count = 1;
        else if (sizes[0] + sizes[1] <= MAX_PREDICATED && *join == block_at(routine, sides[!i])->successors.items[0])
            count = 2;
    }
    return count;
}

static Stretch grow(Arena *arena, const Routine *routine, uint32_t block, bool *taken)
{
    Stretch stretch = {0};
    uint8_t arm_count = 0;

    for (;;) {
        const FlowBlock *head = block_at(routine, block);
        const PtxInstr *last = last_instr(routine, head);
        uint32_t arms[2], next = head->successors.count ? head->successors.items[0] : block;
        unsigned count = find_arms(routine, head, arms, &next);
        bool runs_on = head->successors.count == 1 && last &&
                       (last->form->op == OP_BRA || !(last->form->properties & PTX_CONTROL));

        taken[block] = true;
        if (count && (taken[arms[0]] || arm_count + count > MAX_ARMS))
            count = 0;
        runs_on = (runs_on || count) && !taken[next] && block_at(routine, next)->predecessors.count == (count ? 2 : 1);
        VEC_PUSH(arena, stretch, (Part){block, .keeps_jump = !count && !runs_on});
        for (unsigned i = 0; i < count; i++) {
            taken[arms[i]] = true;
            VEC_PUSH(arena, stretch, (Part){arms[i], ++arm_count, last->guard.reg, false});
        }
        if (!runs_on)
            return stretch;
        block = next;
    }
}

Stretches stretches_find(Arena *arena, const Routine *routine)
{
    bool *taken = ARENA_ARRAY(arena, bool, routine->flow->blocks.count);
    Stretches stretches = {0};

    VEC_FOR_EACH (block, routine->flow->order) {
        if (!taken[*block]) {
            Stretch stretch = grow(arena, routine, *block, taken);
            VEC_PUSH(arena, stretches, stretch);
        }
    }
    return stretches;
}

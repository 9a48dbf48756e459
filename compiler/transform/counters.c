/* If two phis are a distance apart on every way in, given that they were so the last time, they always are. */
#include "compiler/transform/counters.h"

#include "compiler/analysis/linear.h"
#include "compiler/transform/simplify.h"

/* A loop's counters start from those of the loops before and around it. */
enum { MAX_ROUNDS = 6 };

static bool is_apart_by(Linears *linears, const IrInstr *phi, const IrInstr *leader, unsigned edge, uint64_t distance)
{
    Linear own = linear_of(linears, phi->args[edge]), other = linear_of(linears, leader->args[edge]);
    uint64_t gap = (uint64_t)own.constant - (uint64_t)other.constant;

    for (Term *term = own.terms; term < own.terms + own.count; term++) {
        if (term->atom == leader->results[0])
            return false;
        if (term->atom == phi->results[0]) {
            term->atom = leader->results[0];
            gap += (uint64_t)term->scale * distance;
        }
    }
    return linear_same_terms(&own, &other) && !((gap - distance) & low_mask(phi->results[0]->bits));
}

static bool find_distance(Linears *linears, const IrInstr *phi, const IrInstr *leader, uint64_t *distance)
{
    const IrBlocks *preds = &phi->block->preds;
    unsigned first = 0;

    while (preds->items[first]->id >= phi->block->id)
        first++;
    *distance = (uint64_t)linear_of(linears, phi->args[first]).constant -
                (uint64_t)linear_of(linears, leader->args[first]).constant;
    for (unsigned edge = 0; edge < preds->count; edge++)
        if (!is_apart_by(linears, phi, leader, edge, *distance))
            return false;
    return true;
}

/* Sums of floats, and pairs of constants, are no counters. */
static bool may_count(const IrInstr *phi)
{
    bool is_computed = false;

    for (unsigned i = 0; i < phi->arg_count; i++) {
        const IrInstr *def = phi->args[i]->def;

        if (phi->args[i]->kind == VALUE_UNDEFINED)
            return false;
        is_computed |= def && ir_is_arithmetic(def->op);
    }
    return is_computed && (phi->results[0]->bits == 32 || phi->results[0]->bits == 64);
}

typedef struct {
    IrInstr *phi;
    IrValue *leader;
    uint64_t distance;
} Follower;

static bool merge_once(IrFunction *fn)
{
    Arena *arena = arena_new();
    Linears linears = linears_new(arena, fn, ranges_find(arena, fn));
    VEC(Follower) followers = {0};

    FOR_EACH_IN (block, fn->blocks) {
        IrInstrs leaders = {0};

        FOR_EACH_PHI (phi, block) {
            Follower found = {.phi = phi};

            for (size_t i = 0; may_count(phi) && !found.leader && i < leaders.count; i++)
                if (leaders.items[i]->results[0]->bits == phi->results[0]->bits &&
                    find_distance(&linears, phi, leaders.items[i], &found.distance))
                    found.leader = leaders.items[i]->results[0];
            if (found.leader)
                VEC_PUSH(arena, followers, found);
            else if (may_count(phi))
                VEC_PUSH(arena, leaders, phi);
        }
    }
    VEC_FOR_EACH (follower, followers) {
        Builder b = build_before(fn, follower->phi);

        ir_replace(follower->phi, build_with(&b, IR_ADD, follower->leader, follower->distance));
    }
    arena_free(arena);
    return followers.count;
}

void counters_merge(IrFunction *fn)
{
    for (int round = 0; round < MAX_ROUNDS && merge_once(fn); round++)
        simplify(fn);
}

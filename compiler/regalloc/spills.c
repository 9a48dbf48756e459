/* Chooses what to spill: the webs that relieve the most crowded code for the fewest loads and stores. */
#include "compiler/analysis/frequency.h"
#include "compiler/regalloc/allocate.h"

typedef struct {
    Web *web;
    unsigned size, stores, loads;
    double traffic, price; /* the price is the traffic for each crowded position that it relieves */
} Candidate;

static void count_accesses(Candidate *candidate, const Pressure *pressure, Web *const *webs, const double *frequency)
{
    VEC_FOR_EACH (member, candidate->web->members) {
        const IrInstr *def = (*member)->def;
        const IrBlock *loaded_in = NULL;

        for (unsigned i = 0; i < (def->op == IR_PHI ? def->arg_count : 1); i++) {
            if (def->op == IR_PHI && webs[def->args[i]->id] == candidate->web)
                continue;
            candidate->stores++;
            candidate->traffic += frequency[(def->op == IR_PHI ? def->block->preds.items[i] : def->block)->id];
        }
        VEC_FOR_EACH (use, pressure->liveness.uses[(*member)->id]) {
            bool stays = use->instr->op == IR_PHI && webs[use->instr->results[0]->id] == candidate->web;

            if (stays || use_block(use) == loaded_in)
                continue;
            loaded_in = use_block(use);
            candidate->loads++;
            candidate->traffic += frequency[loaded_in->id];
        }
    }
}

/* `crowded` counts the crowded positions before each one. */
static unsigned count_relief(const Pressure *pressure, const Web *web, const unsigned *crowded)
{
    unsigned relief = 0;

    VEC_FOR_EACH (member, web->members)
        VEC_FOR_EACH (interval, pressure->intervals[(*member)->id])
            relief += crowded[interval->end] - crowded[interval->begin];
    return relief;
}

static int by_price(const void *a, const void *b)
{
    const Candidate *x = a, *y = b;

    return x->price != y->price ? (x->price > y->price) - (x->price < y->price) : (int)x->web->id - (int)y->web->id;
}

/* Takes the web out of `live`, if it is live anywhere above the limit. */
static bool relieve(const Pressure *pressure, const Candidate *candidate, unsigned *live, unsigned limit)
{
    bool helps = false;

    for (int commit = 0; commit <= helps; commit++) {
        VEC_FOR_EACH (member, candidate->web->members) {
            VEC_FOR_EACH (interval, pressure->intervals[(*member)->id]) {
                for (unsigned at = interval->begin; at < interval->end; at++) {
                    helps |= live[at] > limit;
                    live[at] -= commit * pressure->size[(*member)->id];
                }
            }
        }
    }
    return helps;
}

/* A wgmma uses its registers behind the code's back. */
static bool serves_product(const Pressure *pressure, const Web *web)
{
    VEC_FOR_EACH (member, web->members) {
        if (ir_is_tied((*member)->def))
            return true;
        VEC_FOR_EACH (use, pressure->liveness.uses[(*member)->id])
            if (ir_is_hold(use->instr))
                return true;
    }
    return false;
}

static size_t find_candidates(Arena *arena, const Pressure *pressure, Web *const *webs, unsigned limit,
                              Candidate *candidates)
{
    const IrFunction *fn = pressure->liveness.fn;
    const double *frequency = frequency_of(arena, fn, ranges_find(arena, fn));
    unsigned *crowded = ARENA_ARRAY(arena, unsigned, fn->instr_count + 1);
    size_t count = 0;

    for (unsigned at = 0; at < fn->instr_count; at++)
        crowded[at + 1] = crowded[at] + (pressure->live[at] > limit);
    for (unsigned id = 1; id < fn->value_count; id++) {
        unsigned bits = webs[id]->members.items[0]->bits;
        unsigned relief =
            webs[id]->id == id && bits >= 16 && bits <= 64 ? count_relief(pressure, webs[id], crowded) : 0;
        Candidate candidate = {.web = webs[id], .size = (bits + 31) / 32};

        if (relief)
            count_accesses(&candidate, pressure, webs, frequency);
        /* Around its own loads and stores a value needs its register anyway. */
        if (relief > 2 * (candidate.loads + candidate.stores) && !serves_product(pressure, webs[id])) {
            candidate.price = candidate.traffic / relief;
            candidates[count++] = candidate;
        }
    }
    qsort(candidates, count, sizeof(Candidate), by_price);
    return count;
}

Spills spills_choose(Arena *arena, const Pressure *pressure, unsigned limit, unsigned most_words)
{
    const IrFunction *fn = pressure->liveness.fn;
    Spills spills = {0};

    if (pressure->peak <= limit)
        return spills;
    spills.webs = webs_find(arena, &pressure->liveness);

    Candidate *candidates = ARENA_ARRAY(arena, Candidate, fn->value_count);
    unsigned *live = arena_copy(arena, pressure->live, fn->instr_count * sizeof(unsigned));
    size_t count = find_candidates(arena, pressure, spills.webs, limit, candidates);
    for (const Candidate *next = candidates; next < candidates + count; next++) {
        if (spills.words + next->size > most_words || !relieve(pressure, next, live, limit))
            continue;
        VEC_PUSH(arena, spills.spilled, next->web);
        spills.words += next->size;
        spills.store_words += next->size * next->stores;
        spills.load_words += next->size * next->loads;
        spills.traffic += next->size * next->traffic;
    }
    return spills;
}

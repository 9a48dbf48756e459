/* The loads move first, and get their guards afterwards, so that the analyses hold throughout. */
#include "compiler/transform/batches.h"

#include "compiler/analysis/linear.h"
#include "compiler/analysis/reach.h"
#include "compiler/analysis/uniformity.h"
#include "compiler/analysis/waits.h"
#include "compiler/ir/build.h"
#include "compiler/transform/hoist.h"

enum { MAX_DISTANCE = 4096 };

typedef struct {
    IrInstr *place; /* a dead instruction behind its loads; NULL where there is no batch */
    unsigned words;
} Batch;

typedef struct {
    IrInstr *load;
    IrValue *guard;
} Guarded;

typedef struct {
    Arena *arena;
    IrFunction *fn;
    MemoryMap memory;
    Linears linears;
    IrBlock **post_dominators;
    bool *follows;        /* by block id: it runs once for each run of its dominator */
    bool *leads_to_loads; /* by block id: it has some, or dominates a block that has */
    Batch *batches;       /* by block id: its last */
    VEC(Guarded) guarded;
    unsigned words, moved;
} Gatherer;

bool batches_take(const IrInstr *instr)
{
    return instr->op == IR_LOAD && instr->form->space == SPACE_GLOBAL && ir_is_plain_access(instr);
}

/* For distances that are too large to stand in an access's offset. */
static bool lies_apart(Linears *linears, const IrInstr *load, const IrInstr *store)
{
    if (!ir_is_plain_access(store) || store->form->space != SPACE_GLOBAL || load->args[0]->bits != 64 ||
        store->args[0]->bits != 64)
        return false;

    Linear own = linear_of(linears, load->args[0]), other = linear_of(linears, store->args[0]);
    uint64_t gap = (uint64_t)own.constant + (uint64_t)load->offset - (uint64_t)other.constant - (uint64_t)store->offset;
    return linear_same_terms(&own, &other) && gap >= ir_access_bytes(store) && -gap >= ir_access_bytes(load);
}

/* A call may be a failed assertion that guards the load, and a loop may never end. */
static bool is_in_the_way(Gatherer *g, const IrInstr *load, const IrInstr *other)
{
    return other->block->loop != load->block->loop || ir_is_ptx(other, OP_CALL) || ir_is_ptx(other, OP_TRAP) ||
           other->op == IR_LEAVE || (reach_conflicts(&g->memory, load, other) && !lies_apart(&g->linears, load, other));
}

/* That every way out passes the block is not enough: a way may go round a loop first. */
static bool follows_dominator(const Gatherer *g, const IrBlock *block)
{
    const IrBlock *above = block->dominator;

    if (g->post_dominators[above->id] != block)
        return false;
    for (unsigned id = above->id; id < block->id; id++) {
        const IrBlock *between = g->fn->blocks.items[id];

        FOR_EACH_IN (succ, between->succs)
            if (cfg_dominates(above, between) &&
                (succ->id <= id || succ->id > block->id || !cfg_dominates(above, succ)))
                return false;
    }
    return true;
}

/* The dominator, if loads may go there from the block. They stay on their side of a branch that has loads on both. */
static IrBlock *climb(const Gatherer *g, const IrBlock *block)
{
    IrBlock *above = block->dominator;

    if (!block->id || above->loop != block->loop)
        return NULL;
    if (g->follows[block->id])
        return above;
    if (block->preds.count != 1 || above->last->op != IR_BRANCH)
        return NULL;

    const IrBlock *other = above->succs.items[above->succs.items[0] == block];
    return other->preds.count == 1 && g->leads_to_loads[other->id] ? NULL : above;
}

/* With no loop between two blocks, every way from one to the other lies between them in the order. */
static bool can_move(Gatherer *g, const IrInstr *load, const IrInstr *place)
{
    if (load->position - place->position > MAX_DISTANCE || !hoist_can_have(load->args[0], place))
        return false;
    for (const IrBlock *block = load->block; block != place->block; block = block->dominator)
        if (!g->follows[block->id] && !hoist_can_have(block->dominator->last->args[0], place))
            return false;
    for (const IrInstr *between = place; between != load;) {
        if (is_in_the_way(g, load, between))
            return false;
        between = between->next ? between->next : g->fn->blocks.items[between->block->id + 1]->first;
    }
    return true;
}

static void move(Gatherer *g, IrInstr *load, IrInstr *place)
{
    Builder b = build_before(g->fn, place);
    IrValue *guard = NULL;

    for (const IrBlock *block = load->block; block != place->block; block = block->dominator) {
        if (g->follows[block->id])
            continue;

        IrValue *test = block->dominator->last->args[0];
        hoist_value(test, place);
        test = block->dominator->succs.items[0] == block ? test : build_with(&b, IR_XOR, test, 1);
        guard = guard ? build_binary(&b, IR_AND, false, test, guard) : test;
    }
    if (guard)
        VEC_PUSH(g->arena, g->guarded, (Guarded){load, guard});
    g->moved += place->next != load;
    hoist_before(load, place);
}

/* An instruction that is there will not do as the place, since it may have to move itself. */
static Batch *open_batch(Gatherer *g, IrInstr *before)
{
    Builder b = build_before(g->fn, before);
    Batch *batch = &g->batches[before->block->id];

    *batch = (Batch){.place = build_special(&b, SREG_TID_X)->def};
    return batch;
}

static Batch *nearest_batch(Gatherer *g, const IrBlock *block)
{
    while (!g->batches[block->id].place)
        if (!(block = climb(g, block)))
            return NULL;
    return &g->batches[block->id];
}

static Batch *find_batch(Gatherer *g, IrInstr *load, unsigned words)
{
    Batch *batch = nearest_batch(g, load->block);
    const IrBlock *block = load->block;
    IrInstr *start = load;

    if (batch && batch->words + words <= g->words && can_move(g, load, batch->place))
        return batch;
    /* A new batch starts before the branches around the load, so that the loads behind them can join it. */
    for (IrBlock *above; (above = climb(g, block)) != NULL; block = above) {
        const IrBlock *join = g->post_dominators[above->id];

        if (g->follows[block->id])
            continue;
        if (!join || !g->leads_to_loads[join->id] || !can_move(g, load, above->last))
            break;
        start = above->last;
    }
    return open_batch(g, start);
}

/* Where the guard fails, nothing that is worked out from the load is used. */
static void add_guard(IrFunction *fn, IrInstr *load, IrValue *guard)
{
    IrBlock *before = load->block, *side = cfg_split_block(fn, load), *after = cfg_split_block(fn, load->next);
    Builder b = {fn, before, .loc = load->loc, .line = load->line};

    side->is_guard = true;
    build_instr(&b, IR_BRANCH, 0, 1, &guard);
    cfg_add_edge(fn, before, side);
    cfg_add_edge(fn, before, after);
    cfg_end_with_jump(fn, side, after);
    b = build_before(fn, after->first);
    for (unsigned i = 0; i < load->result_count; i++) {
        IrValue *old = load->results[i];
        IrValue *args[] = {ir_constant(fn, old->bits, 0), ir_new_result(fn, load, i, old->bits)};

        old->replacement = build_instr(&b, IR_PHI, old->bits, 2, args)->results[0];
    }
}

static void survey(Gatherer *g)
{
    FOR_ALL_INSTRS (instr, g->fn) {
        /* The forms rest on where each value is worked out, so they are found before any moves. */
        if (ir_is_access(instr))
            linear_of(&g->linears, instr->args[0]);
        g->leads_to_loads[instr->block->id] |= batches_take(instr);
    }
    for (size_t id = g->fn->blocks.count; id-- > 1;) {
        const IrBlock *block = g->fn->blocks.items[id];

        g->leads_to_loads[block->dominator->id] |= g->leads_to_loads[id];
        g->follows[id] = follows_dominator(g, block);
    }
}

unsigned batches_gather(IrFunction *fn, unsigned words)
{
    if (fn->irreducible || waits_outside(fn).hears_others)
        return 0;

    /* What moves gets the position below its place's, so a dead instruction takes position 0. */
    Builder start = build_before(fn, fn->blocks.items[0]->first);
    build_special(&start, SREG_TID_X);
    cfg_refresh(fn);

    Arena *arena = arena_new();
    Gatherer g = {arena,
                  fn,
                  memory_find(arena, fn),
                  linears_new(arena, fn, ranges_find(arena, fn)),
                  uniformity_post_dominators(arena, fn),
                  ARENA_ARRAY(arena, bool, fn->blocks.count),
                  ARENA_ARRAY(arena, bool, fn->blocks.count),
                  ARENA_ARRAY(arena, Batch, fn->blocks.count),
                  .words = words};

    survey(&g);
    FOR_ALL_INSTRS (instr, fn) {
        if (batches_take(instr)) {
            unsigned own = (ir_access_bytes(instr) + 3) / 4;
            Batch *batch = find_batch(&g, instr, own);

            batch->words += own;
            move(&g, instr, batch->place);
        }
    }
    VEC_FOR_EACH (guarded, g.guarded)
        add_guard(fn, guarded->load, guarded->guard);
    arena_free(arena);
    cfg_refresh(fn);
    ir_remove_dead(fn);
    cfg_refresh(fn);
    ir_check(fn, "gathering loads");
    return g.moved;
}

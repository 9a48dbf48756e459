/* There is no formula for a trip count here. The loop is run on ranges, trip by trip, until no way leads back to its
 * header; that serves counters, shifts, grid strides and walks through constant tables alike. Only the blocks and edges
 * that a trip can reach are copied for it. */
#include "compiler/transform/unroll.h"

#include "compiler/analysis/counted.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/copy.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/simplify.h"

/* What one trip does at one block. Any other number is the index of the only successor taken. */
enum { NOT_REACHED = -2, ANY_WAY = -1 };

typedef struct {
    IrLoop *loop;
    VEC(int *) trips; /* each by the block's place in the loop */
    unsigned size;
} Plan;

typedef struct {
    Arena *arena;
    IrFunction *fn;
    Ranges *ranges;
    unsigned *place; /* by block id, for the loop in hand */
    Plan **plans;    /* by loop id */
} Unroller;

static void number_blocks(Unroller *u, const IrLoop *loop)
{
    for (unsigned i = 0; i < loop->blocks.count; i++)
        u->place[loop->blocks.items[i]->id] = i;
}

static bool is_taken(const Unroller *u, const IrLoop *loop, const int *ways, const IrBlock *from, const IrBlock *to)
{
    int way = loop_contains(loop, from) ? ways[u->place[from->id]] : NOT_REACHED;

    return way == ANY_WAY || (way >= 0 && from->succs.items[way] == to);
}

/* With no `ways`, the edges from outside the loop. */
static Range incoming(const Unroller *u, const IrLoop *loop, const int *ways, const IrInstr *phi)
{
    Range range = {0};

    for (unsigned i = 0; i < phi->arg_count; i++) {
        const IrBlock *pred = phi->block->preds.items[i];

        if (ways ? is_taken(u, loop, ways, pred, phi->block) : !loop_contains(loop, pred))
            range = range_join(range, ranges_on_edge(u->ranges, phi, i));
    }
    return range;
}

static bool is_reached(const Unroller *u, const IrLoop *loop, const int *ways, const IrBlock *block)
{
    FOR_EACH_IN (pred, block->preds)
        if (is_taken(u, loop, ways, pred, block))
            return true;
    return false;
}

static int choose_way(const Unroller *u, const IrBlock *block)
{
    if (!block->last->arg_count)
        return ANY_WAY;

    Range test = ranges_in(u->ranges, block->last->args[0], block);
    uint64_t way = block->last->op == IR_BRANCH ? !test.low : (uint64_t)test.low;
    return range_is_constant(test) && way < block->succs.count ? (int)way : ANY_WAY;
}

/* An inner loop's phis keep the ranges that hold for all its trips. */
static void run_block(Unroller *u, Plan *plan, int *ways, const IrBlock *block)
{
    FOR_EACH_INSTR (instr, block) {
        if (instr->op != IR_PHI)
            ranges_update(u->ranges, instr);
        else if (block->loop->header != block)
            ranges_set(u->ranges, instr->results[0], incoming(u, plan->loop, ways, instr));
        if (instr->op < IR_PHI && instr->op != IR_RESIZE &&
            (!instr->result_count ||
             ranges_of(u->ranges, instr->results[0]).low != ranges_of(u->ranges, instr->results[0]).high))
            plan->size++;
    }
    ways[u->place[block->id]] = choose_way(u, block);
}

/* False if the trip would start as the last one did, and so the loop would never be seen to end. */
static bool start_trip(Unroller *u, const IrLoop *loop, const int *previous)
{
    VEC(Range) starts = {0};
    size_t next = 0;
    bool moves = !previous;

    FOR_EACH_PHI (phi, loop->header)
        VEC_PUSH(NULL, starts, incoming(u, loop, previous, phi));
    for (const IrInstr *phi = loop->header->first; next < starts.count; phi = phi->next, next++) {
        moves |= !range_contains(starts.items[next], ranges_of(u->ranges, phi->results[0]));
        moves |= !range_contains(ranges_of(u->ranges, phi->results[0]), starts.items[next]);
        ranges_set(u->ranges, phi->results[0], starts.items[next]);
    }
    VEC_FREE(starts);
    return moves;
}

static bool run_trips(Unroller *u, Plan *plan, UnrollLimits limits)
{
    const IrLoop *loop = plan->loop;

    for (int *ways = NULL; !ways || is_reached(u, loop, ways, loop->header);) {
        if (plan->trips.count == limits.trips || !start_trip(u, loop, ways))
            return false;
        ways = ARENA_ARRAY(u->arena, int, loop->blocks.count);
        for (size_t i = 0; i < loop->blocks.count; i++)
            ways[i] = NOT_REACHED;
        VEC_PUSH(u->arena, plan->trips, ways);
        FOR_EACH_IN (block, loop->blocks)
            if (block == loop->header || is_reached(u, loop, ways, block))
                run_block(u, plan, ways, block);
        if (plan->size > limits.size)
            return false;
    }
    return true;
}

static Plan *make_plan(Unroller *u, IrLoop *loop, UnrollLimits limits)
{
    Plan *plan = ARENA_NEW(u->arena, Plan);
    VEC(Range) saved = {0};
    IrValues values = {0};

    FOR_EACH_IN (block, loop->blocks) {
        FOR_EACH_INSTR (instr, block) {
            for (unsigned i = 0; i < instr->result_count; i++) {
                VEC_PUSH(u->arena, values, instr->results[i]);
                VEC_PUSH(u->arena, saved, ranges_of(u->ranges, instr->results[i]));
            }
        }
    }
    plan->loop = loop;
    number_blocks(u, loop);

    bool ends = run_trips(u, plan, limits);
    for (size_t i = 0; i < values.count; i++)
        ranges_set(u->ranges, values.items[i], saved.items[i]);
    return ends ? plan : NULL;
}

static const Plan *plan_around(const Unroller *u, const IrBlock *block)
{
    for (const IrLoop *loop = block->loop; loop; loop = loop->parent)
        if (u->plans[loop->id])
            return u->plans[loop->id];
    return NULL;
}

/* A value that is used after its loop will have a definition in each trip, so it goes through a slot. */
static void demote_escaping(Unroller *u, IrInstr *user, unsigned index, unsigned *slots)
{
    IrValue *value = user->args[index];
    const Plan *plan = value->def ? plan_around(u, value->def->block) : NULL;
    IrInstr *place = user->op == IR_PHI ? user->block->preds.items[index]->last : user;

    if (!plan || loop_contains(plan->loop, place->block))
        return;
    if (!slots[value->id]) {
        Builder after = build_after(u->fn, value->def);

        slots[value->id] = slots_new(u->fn, value->bits) + 1;
        slots_set(&after, slots[value->id] - 1, value);
    }

    Builder before = build_before(u->fn, place);
    user->args[index] = slots_get(&before, slots[value->id] - 1);
}

static void leave_ssa(Unroller *u)
{
    unsigned *slots = ARENA_ARRAY(u->arena, unsigned, u->fn->value_count);

    FOR_EACH_IN (block, u->fn->blocks)
        if (plan_around(u, block))
            FOR_EACH_IN (succ, block->succs)
                slots_demote_phis(u->fn, succ);
    FOR_ALL_INSTRS (instr, u->fn)
        for (unsigned i = 0; i < instr->arg_count; i++)
            demote_escaping(u, instr, i, slots);
}

/* Copies one trip, which starts at `header`. Returns the next trip's header, still empty. */
static IrBlock *copy_trip(Unroller *u, const IrLoop *loop, const int *ways, IrBlock *header, const IrCopier *copier)
{
    IrBlock **copies = ARENA_ARRAY(u->arena, IrBlock *, loop->blocks.count);

    for (size_t i = 0; i < loop->blocks.count; i++)
        if (ways[i] != NOT_REACHED)
            copies[i] = cfg_new_like(u->fn, loop->blocks.items[i]);
    for (size_t i = 0; i < loop->blocks.count; i++) {
        const IrBlock *block = loop->blocks.items[i];
        IrBlock *copy = i ? copies[i] : header;

        if (ways[i] == NOT_REACHED)
            continue;
        copier_copy_block(copier, block, copy);
        copy->no_unroll &= block->loop != loop;
        if (ways[i] != ANY_WAY) {
            copy->last->op = IR_JUMP;
            copy->last->arg_count = 0;
        }
        FOR_EACH_IN (succ, block->succs)
            if (is_taken(u, loop, ways, block, succ))
                cfg_add_edge(u->fn, copy, loop_contains(loop, succ) ? copies[u->place[succ->id]] : succ);
    }
    return copies[0];
}

/* A new and empty block, to which the ways into the loop now lead. */
static IrBlock *divert_entries(IrFunction *fn, const IrLoop *loop)
{
    IrBlock *entry = cfg_new_like(fn, loop->header);

    FOR_EACH_IN (pred, loop->header->preds) {
        if (!loop_contains(loop, pred)) {
            pred->succs.items[cfg_index_of(&pred->succs, loop->header)] = entry;
            VEC_PUSH(fn->arena, entry->preds, pred);
        }
    }
    return entry;
}

/* Returns the header of the trip after the last, still empty. */
static IrBlock *copy_trips(Unroller *u, const Plan *plan, IrBlock *header, const IrCopier *copier)
{
    number_blocks(u, plan->loop);
    VEC_FOR_EACH (ways, plan->trips)
        header = copy_trip(u, plan->loop, *ways, header, copier);
    return header;
}

unsigned unroll_loops(IrFunction *fn, Ranges *ranges, const bool *wanted, UnrollLimits limits)
{
    Arena *arena = arena_new();
    Unroller u = {arena, fn, ranges, ARENA_ARRAY(arena, unsigned, fn->blocks.count),
                  ARENA_ARRAY(arena, Plan *, fn->loops.count)};
    unsigned count = 0, total = fn->instr_count;

    VEC_FOR_EACH (item, fn->loops) {
        IrLoop *loop = *item;

        limits.size = MIN(limits.size, limits.total - MIN(total, limits.total));
        if (wanted[loop->id] && !fn->irreducible && !plan_around(&u, loop->header))
            u.plans[loop->id] = make_plan(&u, loop, limits);
        count += u.plans[loop->id] != NULL;
        total += u.plans[loop->id] ? u.plans[loop->id]->size : 0;
    }
    if (count) {
        leave_ssa(&u);

        IrCopier copier = copier_new(arena, fn, fn);
        for (size_t id = 0; id < fn->loops.count; id++)
            if (u.plans[id])
                copy_trips(&u, u.plans[id], divert_entries(fn, u.plans[id]->loop), &copier);
        slots_promote(fn);
        ir_check(fn, "unrolling");
        simplify(fn);
    }
    arena_free(arena);
    return count;
}

/* Whether the test passes now and in the next trips, while the counter moves `reach` further. It does so if it passes
 * now and the counter does not cross the bound, so nothing here depends on sums that do not wrap. Threads that have
 * equally many trips left get one answer. */
static IrValue *build_goes_on(Builder *b, const Counted *counted, IrValue *counter, uint64_t reach)
{
    IrValue *own = build_with(b, IR_ADD, counter, (uint64_t)counted->added),
            *bound = counted->test->args[!counted->side];
    IrValue *test = build_binary(b, counted->test->op, counted->test->is_signed, counted->side ? bound : own,
                                 counted->side ? own : bound);
    IrValue *gap = build_binary(b, IR_SUB, false, counted->step > 0 ? bound : own, counted->step > 0 ? own : bound);
    bool passes_at_bound = (counted->test->op == IR_LE || counted->test->op == IR_EQ) == counted->goes_on_if;

    return build_binary(
        b, IR_AND, false, build_with(b, IR_XOR, test, !counted->goes_on_if),
        build_binary(b, passes_at_bound ? IR_LE : IR_LT, false, ir_constant(b->fn, gap->bits, reach), gap));
}

static Plan plan_trips(Arena *arena, IrLoop *loop, const Counted *counted, unsigned trips)
{
    Plan plan = {.loop = loop};

    while (plan.trips.count < trips) {
        int *ways = ARENA_ARRAY(arena, int, loop->blocks.count);

        for (size_t i = 0; i < loop->blocks.count; i++)
            ways[i] = loop->blocks.items[i] == counted->latch && plan.trips.count + 1 < trips ? !counted->goes_on_if
                                                                                              : ANY_WAY;
        VEC_PUSH(arena, plan.trips, ways);
    }
    return plan;
}

static bool counts_on_lanes(const IrLoop *loop)
{
    FOR_EACH_IN (block, loop->blocks)
        FOR_EACH_INSTR (instr, block)
            if (instr->effects & PTX_CONVERGENT || (instr->form && ptx_has(instr->form, MOD_VOLATILE)))
                return true;
    return false;
}

/* Lanes that have fewer trips left take the old loop, and so would miss the others at a barrier or a vote. */
static bool may_part_lanes(const IrFunction *fn, const IrLoop *loop)
{
    Arena *arena = arena_new();
    bool parts = !fn->assumed.block.x || !variation_find_whole_warps(arena, fn)[loop->header->id];

    arena_free(arena);
    return parts;
}

bool unroll_partly(IrFunction *fn, IrLoop *loop, unsigned trips)
{
    Counted counted;

    if (fn->irreducible || !counted_find(loop, &counted) || (counts_on_lanes(loop) && may_part_lanes(fn, loop)))
        return false;

    unsigned bits = counted.counter->results[0]->bits;
    unsigned __int128 reach =
        (unsigned __int128)(trips - 2) * (counted.step > 0 ? (uint64_t)counted.step : -(uint64_t)counted.step);
    if (reach > low_mask(bits))
        return false;

    Arena *arena = arena_new();
    Unroller u = {arena, fn, NULL, ARENA_ARRAY(arena, unsigned, fn->blocks.count),
                  ARENA_ARRAY(arena, Plan *, fn->loops.count)};
    Plan plan = plan_trips(arena, loop, &counted, trips);
    unsigned slot = slots_new(fn, bits);
    for (unsigned i = 0; i < counted.counter->arg_count; i++) {
        Builder end = build_before(fn, loop->header->preds.items[i]->last);

        slots_set(&end, slot, counted.counter->args[i]);
    }
    u.plans[loop->id] = &plan;
    leave_ssa(&u);

    IrCopier copier = copier_new(arena, fn, fn);
    IrBlock *gate = divert_entries(fn, loop), *first = cfg_new_like(fn, loop->header);
    Builder b = {fn, gate, .loc = counted.test->loc, .line = counted.test->line};
    IrValue *goes_on = build_goes_on(&b, &counted, slots_get(&b, slot), (uint64_t)reach);
    build_instr(&b, IR_BRANCH, 0, 1, &goes_on);
    loop->header->preds.items[0] = counted.latch;
    loop->header->preds.count = 1;
    cfg_add_edge(fn, gate, first);
    cfg_add_edge(fn, gate, loop->header);
    cfg_end_with_jump(fn, copy_trips(&u, &plan, first, &copier), gate);
    gate->no_unroll = loop->header->no_unroll = true;
    arena_free(arena);
    slots_promote(fn);
    ir_check(fn, "unrolling by a factor");
    return true;
}

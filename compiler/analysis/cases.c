/* For each case of a root value, the code that its definition dominates is run on ranges: only along the edges that
 * can be taken, and loops trip by trip. A loop that is not seen to end keeps the ranges that hold in general. */
#include "compiler/analysis/cases.h"

#include <string.h>

enum { MAX_CASES = 160, MAX_ROOTS = 4, MAX_DEPTH = 12, MAX_TRIPS = 160, MAX_STEPS = 1 << 21 };

typedef struct {
    const IrFunction *fn;
    Ranges *ranges;
    const IrValue *root;
    Range *general;   /* by value id */
    Range *seen;      /* by value id: joined over the trips on which its loop may be left */
    Range *addresses; /* by position: joined over all cases */
    uint8_t *ways;    /* by block id: bit N if successor N is taken */
    uint8_t *ever;    /* the same, over all trips */
    unsigned steps;
} Cases;

enum { ANY_WAY = 3 };

static bool is_taken(const uint8_t *ways, const IrBlock *from, const IrBlock *to)
{
    return ways[from->id] == ANY_WAY || (ways[from->id] && from->succs.items[ways[from->id] - 1] == to);
}

static bool is_entered(const Cases *c, const IrBlock *block, bool by_back_edge)
{
    FOR_EACH_IN (pred, block->preds)
        if ((pred->id >= block->id) == by_back_edge && is_taken(c->ways, pred, block))
            return true;
    return false;
}

static void enter(Cases *c, const IrBlock *block, bool by_back_edge)
{
    VEC(Range) entering = {0};
    const IrInstr *phi = block->first;

    for (; phi->op == IR_PHI; phi = phi->next) {
        Range range = {0};

        for (unsigned i = 0; i < phi->arg_count; i++)
            if ((block->preds.items[i]->id >= block->id) == by_back_edge &&
                is_taken(c->ways, block->preds.items[i], block))
                range = range_join(range, ranges_on_edge(c->ranges, phi, i));
        VEC_PUSH(NULL, entering, range);
    }
    phi = block->first;
    VEC_FOR_EACH (range, entering) {
        ranges_set(c->ranges, phi->results[0], *range);
        phi = phi->next;
    }
    VEC_FREE(entering);
}

/* Without `recomputes`, the ranges are taken as they stand. */
static void run_from(Cases *c, const IrInstr *first, bool recomputes)
{
    const IrBlock *block = first->block;

    for (const IrInstr *instr = first; instr; instr = instr->next, c->steps++) {
        if (ir_is_access(instr))
            c->addresses[instr->position] =
                range_join(c->addresses[instr->position], ranges_of_address(c->ranges, instr));
        if (recomputes && instr->op != IR_PHI)
            ranges_update(c->ranges, instr);
    }

    Range test = block->last->op == IR_BRANCH ? ranges_in(c->ranges, block->last->args[0], block) : range_any(1);
    c->ways[block->id] = !range_is_constant(test) ? ANY_WAY : test.low ? 1 : 2;
    c->ever[block->id] |= c->ways[block->id];
}

static void set_all(const Cases *c, const IrBlocks *blocks, const Range *ranges)
{
    FOR_EACH_IN (block, *blocks)
        FOR_EACH_INSTR (instr, block)
            for (unsigned i = 0; i < instr->result_count; i++)
                if (ranges[instr->results[i]->id].bits)
                    ranges_set(c->ranges, instr->results[i], ranges[instr->results[i]->id]);
}

static void note_trip(Cases *c, const IrLoop *loop)
{
    bool may_leave = false;

    FOR_EACH_IN (block, loop->blocks)
        FOR_EACH_IN (succ, block->succs)
            may_leave |= !loop_contains(loop, succ) && is_taken(c->ways, block, succ);
    FOR_EACH_IN (block, loop->blocks)
        for (const IrInstr *instr = block->first; instr && may_leave && c->ways[block->id]; instr = instr->next)
            for (unsigned i = 0; i < instr->result_count; i++)
                c->seen[instr->results[i]->id] =
                    range_join(c->seen[instr->results[i]->id], ranges_of(c->ranges, instr->results[i]));
}

static void run_blocks(Cases *c, const IrBlocks *blocks, const IrBlock *start);

static void run_loop(Cases *c, const IrLoop *loop)
{
    unsigned trips = 0;

    do {
        enter(c, loop->header, trips > 0);
        FOR_EACH_IN (block, loop->blocks)
            c->ways[block->id] = 0;
        run_from(c, loop->header->first, true);
        run_blocks(c, &loop->blocks, loop->header);
        note_trip(c, loop);
    } while (is_entered(c, loop->header, true) && ++trips < MAX_TRIPS && c->steps < MAX_STEPS);
    if (is_entered(c, loop->header, true)) {
        set_all(c, &loop->blocks, c->general);
        FOR_EACH_IN (block, loop->blocks)
            run_from(c, block->first, false);
        note_trip(c, loop);
    }
    /* The code that follows may come by the exits of any trip. */
    set_all(c, &loop->blocks, c->seen);
    FOR_EACH_IN (block, loop->blocks)
        c->ways[block->id] = c->ever[block->id];
}

/* Those of the blocks that `start` dominates, which has been run. An inner loop's go with its header. */
static void run_blocks(Cases *c, const IrBlocks *blocks, const IrBlock *start)
{
    FOR_EACH_IN (block, *blocks) {
        const IrLoop *loop = block->loop;
        bool is_header = loop && loop->header == block;
        const IrLoop *around = is_header ? loop->parent : loop;

        if (block == start || !cfg_dominates(start, block) || (around && !loop_contains(around, start)) ||
            !is_entered(c, block, false))
            continue;
        if (is_header) {
            run_loop(c, loop);
        } else {
            enter(c, block, false);
            run_from(c, block->first, true);
        }
    }
}

static void run_cases(Cases *c)
{
    const IrFunction *fn = c->fn;
    const IrInstr *def = c->root->def;
    Range all = c->general[c->root->id];
    int64_t cases_left = all.high - all.low + 1;
    unsigned before = c->steps;

    memset(c->addresses, 0, fn->instr_count * sizeof(Range));
    for (int64_t offset = 0; offset <= all.high - all.low && c->steps < MAX_STEPS; offset++) {
        memset(c->seen, 0, fn->value_count * sizeof(Range));
        memset(c->ways, 0, fn->blocks.count);
        memset(c->ever, 0, fn->blocks.count);
        ranges_set(c->ranges, c->root, range_constant(all.bits, (uint64_t)(all.low + offset)));
        run_from(c, def->next, true);
        run_blocks(c, &fn->blocks, def->block);
        /* Only all cases together prove anything, so it gives up as soon as the rest is seen to be too much. */
        if (before + (uint64_t)(c->steps - before) * (uint64_t)(all.high - all.low + 1) / (uint64_t)(offset + 1) >
            2 * MAX_STEPS)
            break;
        cases_left--;
    }
    set_all(c, &fn->blocks, c->general);
    FOR_ALL_INSTRS (instr, fn) {
        if (cases_left || c->steps >= MAX_STEPS || !ir_is_access(instr) || !cfg_precedes(def, instr))
            continue;

        /* An access that no case reaches never runs, and may be said to touch the object's start. */
        Range start = range_constant(instr->args[0]->bits, 0);
        start.base = ranges_of_address(c->ranges, instr).base;
        ranges_bound_address(c->ranges, instr,
                             c->addresses[instr->position].bits ? c->addresses[instr->position] : start);
    }
}

/* The earliest value with few cases that the address is made from and that comes before the access. */
static const IrValue *find_root(const Cases *c, const IrValue *value, const IrInstr *access, unsigned depth,
                                bool *visited)
{
    const IrInstr *def = value->def;

    if (!def || visited[value->id] || depth == MAX_DEPTH)
        return NULL;
    visited[value->id] = true;

    Range range = c->general[value->id];
    bool has_few =
        value->bits > 1 && !range.base && range.low < range.high && (__int128)range.high - range.low < MAX_CASES;
    const IrValue *root = has_few && cfg_precedes(def, access) ? value : NULL;
    for (unsigned i = 0; (ir_is_arithmetic(def->op) || def->op == IR_PHI) && i < def->arg_count; i++) {
        const IrValue *earlier = find_root(c, def->args[i], access, depth + 1, visited);

        root = earlier && (!root || earlier->id < root->id) ? earlier : root;
    }
    return root;
}

void cases_sharpen(const IrFunction *fn, Ranges *ranges, const IrInstrs *accesses)
{
    Arena *arena = arena_new();
    Cases c = {fn,
               ranges,
               NULL,
               ARENA_ARRAY(arena, Range, fn->value_count),
               ARENA_ARRAY(arena, Range, fn->value_count),
               ARENA_ARRAY(arena, Range, fn->instr_count),
               ARENA_ARRAY(arena, uint8_t, fn->blocks.count),
               ARENA_ARRAY(arena, uint8_t, fn->blocks.count),
               0};
    bool *visited = ARENA_ARRAY(arena, bool, fn->value_count), *tried = ARENA_ARRAY(arena, bool, fn->value_count);
    unsigned roots = 0;

    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->result_count; i++)
            c.general[instr->results[i]->id] = ranges_of(ranges, instr->results[i]);
    for (size_t i = 0; i < accesses->count && roots < MAX_ROOTS && !fn->irreducible; i++) {
        memset(visited, 0, fn->value_count);
        c.root = find_root(&c, accesses->items[i]->args[0], accesses->items[i], 0, visited);
        if (c.root && !tried[c.root->id]) {
            tried[c.root->id] = true;
            roots++;
            run_cases(&c);
        }
    }
    fn->unit->effort += c.steps;
    arena_free(arena);
}

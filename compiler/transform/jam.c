/* The copies run in step until a branch parts them. Each then runs the branch's region alone, one after another, and
 * they go on in step from its join. Where they will seldom part, as at a test of bounds, the code first asks whether
 * they agree, and if so stays in step. A copy that exits while barriers lie ahead is marked as gone, and skips its
 * effects.
 *
 * The new code is written beside the old, which then becomes unreachable. Every value passes through a slot. */
#include "compiler/transform/jam.h"

#include "compiler/analysis/uniformity.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/simplify.h"

enum { MAX_INSTRS = 40000, MAX_LOCAL_BYTES = 16384, LONE_RANK = 1 << 24 };

/* The regions that have a second form may hold so many times the function, and a few instructions more. */
enum { DOUBLED_SHARE = 3, DOUBLED_SPARE = 200 };

/* One copy on its way through a region. */
typedef struct {
    const Region *region;
    unsigned copy;
    IrBlock **twins; /* by block id */
    IrBlock *next;   /* where it goes when it is through */
} Lone;

typedef struct {
    Arena *arena;
    IrFunction *fn;
    Builder b;
    const Copies *copies;
    unsigned count, block_count;
    Variation variation;
    bool *asks;           /* by block id: its branch asks whether the copies agree */
    unsigned *slots;      /* by value id and copy, plus one */
    unsigned *lone_slots; /* by value id, plus one: for what the lone copy's region defines */
    unsigned first_alive; /* a slot for each copy */
    Names locals;         /* by name: a variable for each copy */
    IrBlock **twins;      /* by block id */
    IrBlocks pending;
    unsigned rank;
    const Lone *lone; /* NULL while the copies are in step */
} Jam;

IrValue *jam_add_direction(Builder *b, Copies *copies, unsigned extent)
{
    copies->extents[copies->directions++] = extent;
    return build_with(b, IR_AND, slots_get(b, slots_new(b->fn, 32)), extent - 1);
}

static unsigned count_copies(const Copies *copies, unsigned directions)
{
    unsigned count = 1;

    for (unsigned direction = 0; direction < directions; direction++)
        count *= copies->extents[direction];
    return count;
}

unsigned jam_count_differing(const Copies *copies, unsigned directions)
{
    unsigned count = 1;

    for (unsigned direction = 0; direction < copies->directions; direction++)
        count *= directions >> direction & 1 ? copies->extents[direction] : 1;
    return count;
}

static unsigned place_along(const Jam *j, unsigned copy, unsigned direction)
{
    return copy / count_copies(j->copies, direction) % j->copies->extents[direction];
}

/* The first copy that has the same place along these directions. It does the work that the others share. */
static unsigned leader_of(const Jam *j, unsigned copy, unsigned directions)
{
    unsigned leader = 0;

    for (unsigned direction = 0; direction < j->copies->directions; direction++)
        if (directions >> direction & 1)
            leader += place_along(j, copy, direction) * count_copies(j->copies, direction);
    return leader;
}

static unsigned slot_at(Jam *j, unsigned *known, const IrValue *value)
{
    if (!*known)
        *known = slots_new(j->fn, value->bits) + 1;
    return *known - 1;
}

static unsigned common_slot(Jam *j, const IrValue *value, unsigned copy)
{
    unsigned leader = leader_of(j, copy, variation_of_value(&j->variation, value));

    return slot_at(j, &j->slots[(size_t)value->id * j->count + leader], value);
}

static unsigned slot_of(Jam *j, const IrValue *value, unsigned copy)
{
    return j->lone && j->lone->region->has[value->def->block->id] ? slot_at(j, &j->lone_slots[value->id], value)
                                                                  : common_slot(j, value, copy);
}

static PtxVariable *local_of(Jam *j, PtxVariable *variable, unsigned copy)
{
    IrUnit *unit = j->fn->unit;
    const char *name = arena_printf(unit->arena, "__local_copy%u_of%u", copy, variable->id);
    PtxVariable *own = copy ? names_get(&j->locals, name) : variable;

    if (!own) {
        own = unit_variable(unit, name, SPACE_LOCAL, variable->size, variable->align);
        names_put(j->arena, &j->locals, name, own);
    }
    return own;
}

static IrValue *read_value(Jam *j, IrValue *value, unsigned copy)
{
    if (value->def)
        return slots_get(&j->b, slot_of(j, value, copy));
    if (value->variable && value->variable->space == SPACE_LOCAL)
        return ir_symbol(j->fn, value->bits, local_of(j, value->variable, copy));
    return value;
}

static void write_instr(Jam *j, const IrInstr *instr, unsigned copy)
{
    j->b.loc = instr->loc;
    j->b.line = instr->line;
    if (instr->op == IR_GET) {
        slots_set(&j->b, slot_of(j, instr->results[0], copy),
                  ir_constant(j->fn, 32, place_along(j, copy, instr->index)));
        return;
    }

    IrInstr *twin = ir_copy_instr(j->fn, instr);
    for (unsigned i = 0; i < instr->arg_count; i++)
        twin->args[i] = read_value(j, instr->args[i], copy);
    build_place(&j->b, twin);
    for (unsigned i = 0; i < instr->result_count; i++)
        slots_set(&j->b, slot_of(j, instr->results[i], copy), twin->results[i]);
}

static IrBlock *new_block(Jam *j)
{
    return cfg_new_block(j->fn, j->rank++ + (j->lone ? LONE_RANK : 0));
}

static void jump(Jam *j, IrBlock *to)
{
    cfg_end_with_jump(j->fn, j->b.block, to);
}

static void branch(Jam *j, IrValue *condition, IrBlock *then, IrBlock *otherwise)
{
    build_instr(&j->b, IR_BRANCH, 0, 1, &condition);
    cfg_add_edge(j->fn, j->b.block, then);
    cfg_add_edge(j->fn, j->b.block, otherwise);
}

/* Goes on in a new block if the condition holds. */
static void go_on_if(Jam *j, IrValue *condition, IrBlock *otherwise)
{
    IrBlock *then = new_block(j);

    branch(j, condition, then, otherwise);
    j->b.block = then;
}

static IrBlock *twin_in_step(Jam *j, IrBlock *block)
{
    if (!j->twins[block->id]) {
        j->twins[block->id] = cfg_new_like(j->fn, block);
        j->twins[block->id]->is_guard = false;
        VEC_PUSH(j->arena, j->pending, block);
    }
    return j->twins[block->id];
}

/* Whether any of the copies that `leader` works for is still there. */
static IrValue *any_alive(Jam *j, unsigned leader, unsigned directions)
{
    IrValue *any = ir_constant(j->fn, 1, 0);

    for (unsigned copy = 0; copy < j->count; copy++)
        if (leader_of(j, copy, directions) == leader)
            any = build_binary(&j->b, IR_OR, false, any, slots_get(&j->b, j->first_alive + copy));
    return any;
}

/* All arguments are read before any phi is set. */
static void set_phis(Jam *j, const IrBlock *from, const IrBlock *to)
{
    unsigned edge = cfg_index_of(&to->preds, from);
    IrValues values = {0};
    Numbers slots = {0};

    FOR_EACH_PHI (phi, to) {
        for (unsigned copy = 0; copy < j->count; copy++) {
            if (copy != (j->lone ? j->lone->copy : leader_of(j, copy, variation_of_instr(&j->variation, phi))))
                continue;
            VEC_PUSH(j->arena, values, read_value(j, phi->args[edge], copy));
            VEC_PUSH(j->arena, slots, slot_of(j, phi->results[0], copy));
        }
    }
    for (size_t i = 0; i < values.count; i++)
        slots_set(&j->b, (unsigned)slots.items[i], values.items[i]);
}

/* Moves those of the values that the region defines between the common slots and the lone copy's own. */
static void hand_over(Jam *j, IrValues values, bool inwards)
{
    VEC_FOR_EACH (item, values) {
        if (!(*item)->def || !j->lone->region->has[(*item)->def->block->id])
            continue;

        unsigned common = common_slot(j, *item, j->lone->copy), own = slot_of(j, *item, j->lone->copy);
        slots_set(&j->b, inwards ? own : common, slots_get(&j->b, inwards ? common : own));
    }
}

/* The block that a branch goes to for this edge of the old code. */
static IrBlock *write_edge(Jam *j, const IrBlock *from, IrBlock *to)
{
    const Lone *lone = j->lone;
    bool joins = lone && to == lone->region->join;
    IrBlock *target = joins ? lone->next : lone ? lone->twins[to->id] : twin_in_step(j, to), *here = j->b.block;

    if (!joins && to->first->op != IR_PHI)
        return target;

    IrBlock *edge = j->b.block = new_block(j);
    set_phis(j, from, to);
    if (joins)
        hand_over(j, lone->region->live_at_join, false);
    jump(j, target);
    j->b.block = here;
    return edge;
}

static void write_end(Jam *j, const IrBlock *block, unsigned copy)
{
    if (j->lone && block->last->op == IR_LEAVE && block->last->form->op != OP_TRAP) {
        slots_set(&j->b, j->first_alive + copy, ir_constant(j->fn, 1, 0));
        jump(j, j->lone->next);
        return;
    }
    write_instr(j, block->last, copy);
    FOR_EACH_IN (succ, block->succs)
        cfg_add_edge(j->fn, j->b.block, write_edge(j, block, succ));
}

/* The branch has a block of its own, so that a loop around it is still entered at one place. */
static void write_lone(Jam *j, const IrBlock *parting, Lone *lone)
{
    j->lone = lone;

    IrBlock *head = new_block(j);
    FOR_EACH_IN (block, lone->region->blocks) {
        lone->twins[block->id] = cfg_new_like(j->fn, block);
        lone->twins[block->id]->rank = j->rank++ + LONE_RANK;
        FOR_EACH_INSTR (instr, block)
            for (unsigned i = 0; i < instr->result_count; i++)
                j->lone_slots[instr->results[i]->id] = 0;
    }
    head->no_unroll = parting->loop && parting->loop->header->no_unroll;
    lone->next = new_block(j);
    if (j->variation.is_thinned[parting->id])
        go_on_if(j, slots_get(&j->b, j->first_alive + lone->copy), lone->next);
    hand_over(j, lone->region->live_at_branch, true);
    hand_over(j, (IrValues){parting->last->args, 1, 1}, true);
    jump(j, head);
    j->b.block = head;
    write_end(j, parting, lone->copy);
    FOR_EACH_IN (block, lone->region->blocks) {
        j->b.block = lone->twins[block->id];
        FOR_EACH_INSTR (instr, block)
            if (instr->op != IR_PHI && instr != block->last)
                write_instr(j, instr, lone->copy);
        if (block == parting)
            jump(j, head);
        else
            write_end(j, block, lone->copy);
    }
    j->b.block = lone->next;
    j->lone = NULL;
}

/* The usual way is the one that stays in the region, or in the loop. Its test is a chain of predicates, from which the
 * ranges learn. The other test counts, since ptxas may get an `and` and an `or` of the same predicates wrong
 * (emit/pairs.c). */
static void ask_whether_all_agree(Jam *j, const IrBlock *block, const Region *region)
{
    IrBlock *const *succs = block->succs.items;
    bool is_true = succs[0] != region->join && (!block->loop || loop_contains(block->loop, succs[0]));
    IrValue *condition = block->last->args[0], *chain = ir_constant(j->fn, 1, is_true);
    IrValue *zero = ir_constant(j->fn, 32, 0), *count = zero;
    IrValues conditions = {0};

    for (unsigned copy = 0; copy < j->count; copy++)
        if (copy == leader_of(j, copy, variation_of_value(&j->variation, condition)))
            VEC_PUSH(j->arena, conditions, read_value(j, condition, copy));
    VEC_FOR_EACH (each, conditions)
        chain = build_binary(&j->b, is_true ? IR_AND : IR_OR, false, chain, *each);

    IrBlock *usual = write_edge(j, block, succs[!is_true]), *unusual = new_block(j);
    branch(j, chain, is_true ? usual : unusual, is_true ? unusual : usual);
    j->b.block = unusual;
    VEC_FOR_EACH (each, conditions)
        count = build_binary(&j->b, IR_ADD, false, count, build_select(&j->b, *each, ir_constant(j->fn, 32, 1), zero));
    go_on_if(j, build_with(&j->b, IR_NE, count, is_true ? 0 : conditions.count), write_edge(j, block, succs[is_true]));
    j->b.block->rank += LONE_RANK;
}

static void write_parting(Jam *j, const IrBlock *block, const Region *region)
{
    Lone lone = {region, .twins = ARENA_ARRAY(j->arena, IrBlock *, j->block_count)};

    if (j->asks[block->id])
        ask_whether_all_agree(j, block, region);
    for (lone.copy = 0; lone.copy < j->count; lone.copy++)
        write_lone(j, block, &lone);
    if (region->join && !region->leaves) {
        jump(j, twin_in_step(j, region->join));
        return;
    }
    if (region->join) {
        IrBlock *leave = new_block(j);

        branch(j, any_alive(j, 0, 0), twin_in_step(j, region->join), leave);
        j->b.block = leave;
    }
    build_instr(&j->b, IR_LEAVE, 0, 0, NULL)->form = unit_form(j->fn->unit, "ret");
}

/* A barrier that sums up over the block is passed once for each copy. A copy that has exited has no say. */
static void write_tally(Jam *j, const IrInstr *barrier)
{
    IrOp op = ptx_has(barrier->form, MOD_POPC) ? IR_ADD : ptx_has(barrier->form, MOD_AND) ? IR_AND : IR_OR;
    IrValue *total = NULL;

    for (unsigned copy = 0; copy < j->count; copy++) {
        IrInstr *twin = ir_copy_instr(j->fn, barrier);
        IrValue **vote = &twin->args[twin->arg_count - 1], *alive = slots_get(&j->b, j->first_alive + copy);

        for (unsigned i = 0; i < barrier->arg_count; i++)
            twin->args[i] = read_value(j, barrier->args[i], copy);
        *vote = op == IR_AND ? build_binary(&j->b, IR_OR, false, *vote, build_with(&j->b, IR_XOR, alive, 1))
                             : build_binary(&j->b, IR_AND, false, *vote, alive);
        build_place(&j->b, twin);
        total = total ? build_binary(&j->b, op, false, total, twin->results[0]) : twin->results[0];
    }
    slots_set(&j->b, slot_of(j, barrier->results[0], 0), total);
}

/* Writes the instruction and those that are tied to it, for each copy that needs them. Returns the next. */
static const IrInstr *write_in_step(Jam *j, const IrInstr *first)
{
    unsigned directions = variation_of_instr(&j->variation, first);
    const IrInstr *end = first->next;

    if (uniformity_is_full_barrier(first) && first->result_count) {
        write_tally(j, first);
        return end;
    }
    while (j->variation.is_tied[end->position])
        end = end->next;

    bool may_harm = first->effects || first->op == IR_LOAD || first->op == IR_DIV || first->op == IR_REM;
    bool is_guarded = directions && j->variation.is_thinned[first->block->id] && (may_harm || end != first->next);
    for (unsigned copy = 0; copy < j->count; copy++) {
        if (copy != leader_of(j, copy, directions))
            continue;

        IrBlock *after = is_guarded ? new_block(j) : NULL;
        if (after)
            go_on_if(j, any_alive(j, copy, directions), after);
        for (const IrInstr *instr = first; instr != end; instr = instr->next)
            write_instr(j, instr, copy);
        if (after) {
            jump(j, after);
            j->b.block = after;
        }
    }
    return end;
}

static void write_block(Jam *j, const IrBlock *block)
{
    j->b.block = j->twins[block->id];
    j->b.block->rank = j->rank++;
    for (const IrInstr *instr = block->first; instr != block->last;)
        instr = instr->op == IR_PHI ? instr->next : write_in_step(j, instr);
    if (j->variation.regions[block->id])
        write_parting(j, block, j->variation.regions[block->id]);
    else
        write_end(j, block, 0);
}

/* In the old order, which the ranks then follow. */
static const IrBlock *take_pending(Jam *j)
{
    size_t first = 0;

    for (size_t i = 1; i < j->pending.count; i++)
        first = j->pending.items[i]->id < j->pending.items[first]->id ? i : first;

    const IrBlock *block = j->pending.items[first];
    VEC_REMOVE(j->pending, first);
    return block;
}

/* By value id: it comes from what the copies load, each for itself, so they will often disagree on it. */
static const bool *find_data(Arena *arena, const IrFunction *fn, const Variation *variation)
{
    bool *is_data = ARENA_ARRAY(arena, bool, fn->value_count);

    for (unsigned sweep = 0; sweep < 2; sweep++) {
        FOR_ALL_INSTRS (instr, fn) {
            bool from_data = instr->op == IR_LOAD || instr->effects;

            for (unsigned i = 0; i < instr->arg_count; i++)
                from_data |= is_data[instr->args[i]->id];
            for (unsigned i = 0; i < instr->result_count; i++)
                is_data[instr->results[i]->id] = from_data && variation_of_instr(variation, instr);
        }
    }
    return is_data;
}

/* Chooses the branches that ask, and gives the most instructions that one copy will have. */
static uint64_t plan(Arena *arena, const IrFunction *fn, const Variation *variation, bool *asks)
{
    const bool *is_data = find_data(arena, fn, variation);
    bool *in_step = ARENA_ARRAY(arena, bool, fn->blocks.count);
    uint64_t doubled = 0, size = fn->instr_count;

    in_step[0] = true;
    FOR_EACH_IN (block, fn->blocks) {
        const Region *region = variation->regions[block->id];

        if (!in_step[block->id])
            continue;
        asks[block->id] = region && block->last->op == IR_BRANCH && region->has_access &&
                          !is_data[block->last->args[0]->id] && !variation->is_thinned[block->id] &&
                          doubled + region->size <= DOUBLED_SHARE * fn->instr_count + DOUBLED_SPARE;
        doubled += asks[block->id] ? region->size : 0;
        size += region ? region->size : 0;
        if (region && region->join)
            in_step[region->join->id] = true;
        FOR_EACH_IN (succ, block->succs)
            in_step[succ->id] |= !region || asks[block->id];
    }
    return size;
}

/* x % 12 becomes (x & ~3) % 12 + (x & 3) among four neighbours. The first part is then common, the second a constant
 * in each copy, and so their accesses are seen to be neighbours. A mask is split likewise. */
static void split_low_bits(IrFunction *fn, const Variation *variation, IrInstr *instr)
{
    unsigned low = 0;

    for (unsigned direction = 0; direction < variation->directions; direction++)
        if (variation->low_bits[instr->args[0]->id][direction] < ALL_BITS)
            low = MAX(low, variation->low_bits[instr->args[0]->id][direction]);

    uint64_t mask = low_mask(low), right = instr->args[1]->constant;
    if (!low || (instr->op == IR_REM ? instr->is_signed || right & mask : (right & mask) != mask || right == mask))
        return;

    Builder b = build_before(fn, instr);
    IrValue *high = build_with(&b, instr->op, build_with(&b, IR_AND, instr->args[0], ~mask), right);
    IrValue *rest = build_with(&b, IR_AND, instr->args[0], mask);
    instr->op = IR_ADD;
    instr->args[0] = build_with(&b, IR_AND, high, ~mask);
    instr->args[1] = rest;
}

/* Copies that are whole warps apart have the same lane. The rest of the simplifier must wait until they are jammed. */
static void simplify_masks(IrFunction *fn)
{
    Arena *arena = arena_new();
    const Ranges *ranges = ranges_find(arena, fn);

    FOR_ALL_INSTRS (instr, fn) {
        if (instr->op != IR_AND || !ir_defined_by(instr->args[0], IR_ADD))
            continue;

        Builder b = build_before(fn, instr);
        IrValue *simpler = simplify_arithmetic(&b, ranges, instr);
        if (simpler)
            ir_replace(instr, simpler);
    }
    cfg_refresh(fn);
    arena_free(arena);
}

static uint64_t largest_local(const IrFunction *fn)
{
    uint64_t bytes = 0;

    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->arg_count; i++)
            if (instr->args[i]->variable && instr->args[i]->variable->space == SPACE_LOCAL)
                bytes = MAX(bytes, instr->args[i]->variable->size);
    return bytes;
}

Tie jam_prepare(IrFunction *fn, Copies *copies)
{
    uint64_t count = count_copies(copies, copies->directions);
    IrInstrs barriers = {0};

    if (count * fn->instr_count > MAX_INSTRS || count * largest_local(fn) > MAX_LOCAL_BYTES)
        return (Tie){"the code or the stack would be too large", NULL};
    FOR_ALL_INSTRS (instr, fn)
        if (uniformity_is_full_barrier(instr))
            VEC_PUSH(fn->arena, barriers, instr);
    VEC_FOR_EACH (barrier, barriers) {
        IrBlock *before = (*barrier)->block;

        cfg_end_with_jump(fn, before, cfg_split_block(fn, *barrier));
    }
    cfg_refresh(fn);
    simplify_masks(fn);

    Arena *arena = arena_new();
    Variation variation = variation_among_copies(arena, fn, copies->directions);
    Tie tie = {0};
    copies->instrs =
        variation.knot ? 0 : count * plan(arena, fn, &variation, ARENA_ARRAY(arena, bool, fn->blocks.count));
    if (variation.knot)
        tie = (Tie){"the threads that one would stand for may part here, before a barrier or within a call",
                    variation.knot};
    else if (copies->instrs > MAX_INSTRS)
        tie.why = "the code would be too large";
    FOR_ALL_INSTRS (instr, fn)
        if (!tie.why && (instr->op == IR_REM || instr->op == IR_AND) && ir_is_constant(instr->args[1]))
            split_low_bits(fn, &variation, instr);
    cfg_refresh(fn);
    arena_free(arena);
    return tie;
}

void jam_copies(IrFunction *fn, const Copies *copies)
{
    Arena *arena = arena_new();
    unsigned count = count_copies(copies, copies->directions);
    Jam j = {.arena = arena,
             .fn = fn,
             .b.fn = fn,
             .copies = copies,
             .count = count,
             .block_count = (unsigned)fn->blocks.count,
             .variation = variation_among_copies(arena, fn, copies->directions),
             .asks = ARENA_ARRAY(arena, bool, fn->blocks.count),
             .slots = ARENA_ARRAY(arena, unsigned, (size_t)fn->value_count *count),
             .lone_slots = ARENA_ARRAY(arena, unsigned, fn->value_count),
             .first_alive = (unsigned)fn->slots.count,
             .twins = ARENA_ARRAY(arena, IrBlock *, fn->blocks.count)};

    plan(arena, fn, &j.variation, j.asks);

    IrBlock *old_entry = fn->blocks.items[0], *entry = j.b.block = twin_in_step(&j, old_entry);
    for (unsigned copy = 0; copy < count; copy++)
        slots_set(&j.b, slots_new(fn, 1), ir_constant(fn, 1, 1));
    while (j.pending.count)
        write_block(&j, take_pending(&j));
    fn->blocks.items[entry->id] = old_entry;
    fn->blocks.items[0] = entry;
    arena_free(arena);
    slots_promote(fn);
    ir_check(fn, "jamming");
    simplify(fn);
}

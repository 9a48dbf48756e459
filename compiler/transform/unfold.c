/* The function is run on ranges, with the bytes of its local arrays, and each block is copied as it is reached. All
 * that outlives a block goes through a slot, so a state is the slots and the bytes.
 *
 * A loop is first tried trip by trip. If it does not end in time, or no index became constant, the copies are left
 * unreachable and the loop is copied once, with all forgotten that it may change. What a failed try passed on to the
 * loop's exits only makes their states vaguer. */
#include "compiler/transform/unfold.h"

#include "compiler/ir/copy.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/frames.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum {
    MAX_FOLLOWED_BYTES = 4096,
    MAX_SIZE = 24000,    /* instructions that remain to be run */
    MAX_STEPS = 400000,  /* the work of all tries together */
    MAX_IDLE_TRIPS = 4,  /* before the first index becomes constant */
    MAX_OPEN_TRIPS = 32, /* of which it is not known whether they are the last */
    UNKNOWN_BYTE = -1,
};

typedef struct {
    Range *slots;
    int16_t *bytes;
} State;

/* The next copy of a block, and what is known on the edges into it so far. */
typedef struct {
    IrBlock *copy;
    State state;
} Arrival;

typedef struct {
    const Object *object; /* NULL if the instruction is no access to a local array that is in sight */
    int64_t origin;       /* of the object among the state's bytes; negative if they are not followed */
    int64_t begin, end;   /* all that it can touch */
    bool is_aim;
} Access;

typedef struct {
    Arena *arena;
    IrFunction *fn;
    Ranges *ranges;
    IrCopier copier;
    Access *accesses;  /* by position */
    Arrival *arrivals; /* by block id */
    bool *wanted;      /* by loop id */
    VEC(Range) widest; /* by slot: what holds on every trip */
    size_t byte_count;
    unsigned size, steps, solved, loops;
} Unfolder;

static State state_copy(Unfolder *u, State state)
{
    State copy = {memory_new(u->widest.count + 1, sizeof(Range)), memory_new(u->byte_count + 1, sizeof(int16_t))};

    if (state.slots) {
        memcpy(copy.slots, state.slots, u->widest.count * sizeof(Range));
        memcpy(copy.bytes, state.bytes, u->byte_count * sizeof(int16_t));
    }
    u->steps += (unsigned)(u->widest.count + u->byte_count / 8) / 16;
    return copy;
}

static void state_free(State state)
{
    free(state.slots);
    free(state.bytes);
}

static void forget_bytes(State state, const Access *access, int64_t begin, int64_t end)
{
    for (int64_t at = MAX(begin, access->begin); access->origin >= 0 && at < MIN(end, access->end); at++)
        state.bytes[access->origin + at] = UNKNOWN_BYTE;
}

static IrBlock *new_copy(Unfolder *u, const IrBlock *model)
{
    IrBlock *copy = cfg_new_like(u->fn, model);

    copy->no_unroll = false;
    return copy;
}

/* Takes the state, and returns the block to jump to. */
static IrBlock *arrive(Unfolder *u, const IrBlock *block, State state)
{
    Arrival *arrival = &u->arrivals[block->id];

    if (!arrival->copy) {
        *arrival = (Arrival){new_copy(u, block), state};
        return arrival->copy;
    }
    for (size_t i = 0; i < u->widest.count; i++)
        arrival->state.slots[i] = range_join(arrival->state.slots[i], state.slots[i]);
    for (size_t i = 0; i < u->byte_count; i++)
        if (arrival->state.bytes[i] != state.bytes[i])
            arrival->state.bytes[i] = UNKNOWN_BYTE;
    state_free(state);
    return arrival->copy;
}

static Arrival take_arrival(Unfolder *u, const IrBlock *block)
{
    Arrival arrival = u->arrivals[block->id];

    u->arrivals[block->id] = (Arrival){0};
    return arrival;
}

static void load_element(Unfolder *u, const IrInstr *load, unsigned element, const int16_t *bytes)
{
    unsigned size = ir_element_bytes(load);
    uint64_t value = 0;

    for (unsigned i = 0; i < size; i++) {
        if (bytes[i] == UNKNOWN_BYTE)
            return;
        value |= (uint64_t)bytes[i] << 8 * i;
    }
    ranges_set(
        u->ranges, load->results[element],
        range_constant(load->results[element]->bits, load->is_signed ? (uint64_t)sign_extend(value, 8 * size) : value));
}

static void run_access(Unfolder *u, IrInstr *instr, State state)
{
    const Access *access = &u->accesses[instr->position];
    Placed placed = frames_place(u->ranges, access->object, instr);
    unsigned size = ir_element_bytes(instr);

    u->solved += access->is_aim && placed.choices == 1;
    if (instr->op == IR_STORE)
        forget_bytes(state, access, placed.offset, frames_end(access->object, &placed));
    for (unsigned i = 0; placed.choices == 1 && access->origin >= 0 && size <= 8 && i < instr->form->vector; i++) {
        int16_t *bytes = state.bytes + access->origin + placed.offset + i * size;
        Range value = instr->op == IR_STORE ? ranges_of(u->ranges, instr->args[1 + i]) : (Range){0};

        if (instr->op == IR_LOAD)
            load_element(u, instr, i, bytes);
        for (unsigned at = 0; !value.base && at < size; at++)
            if ((value.known >> 8 * at & 0xFF) == 0xFF)
                bytes[at] = (uint8_t)(value.ones >> 8 * at);
    }
}

static void run_instr(Unfolder *u, IrInstr *instr, IrInstr *copy, State state)
{
    if (instr->op == IR_SET)
        state.slots[instr->index] = ranges_of(u->ranges, instr->args[0]);
    else if (instr->op == IR_GET)
        ranges_set(u->ranges, instr->results[0],
                   state.slots[instr->index].bits ? state.slots[instr->index] : u->widest.items[instr->index]);
    else
        ranges_update(u->ranges, instr);
    if (ir_is_access(instr) && u->accesses[instr->position].object)
        run_access(u, instr, state);

    Range result = instr->result_count == 1 ? ranges_of(u->ranges, instr->results[0]) : range_any(32);
    if (range_is_constant(result) && !ir_has_effect(instr))
        ir_replace(copy, ir_constant(u->fn, instr->results[0]->bits, (uint64_t)result.low));
    else
        u->size += instr->op < IR_PHI && instr->op != IR_RESIZE && result.low != result.high;
    u->steps++;
}

/* The index of the only successor that can be taken; else negative. */
static int64_t only_way(const Unfolder *u, const IrBlock *block)
{
    if (block->last->op != IR_BRANCH && block->last->op != IR_SWITCH)
        return block->succs.count == 1 ? 0 : -1;

    Range test = ranges_of(u->ranges, block->last->args[0]);
    int64_t way = block->last->op == IR_BRANCH ? !test.low : test.low;
    return range_is_constant(test) && way < (int64_t)block->succs.count ? way : -1;
}

static void run_block(Unfolder *u, const IrBlock *block)
{
    Arrival arrival = take_arrival(u, block);

    if (!arrival.copy)
        return;
    copier_copy_block(&u->copier, block, arrival.copy);

    IrInstr *original = block->first;
    FOR_EACH_INSTR (copy, arrival.copy) {
        run_instr(u, original, copy, arrival.state);
        original = original->next;
    }

    int64_t way = only_way(u, block);
    if (way >= 0) {
        arrival.copy->last->op = IR_JUMP;
        arrival.copy->last->arg_count = 0;
        cfg_add_edge(u->fn, arrival.copy, arrive(u, block->succs.items[way], arrival.state));
        return;
    }
    FOR_EACH_IN (succ, block->succs)
        cfg_add_edge(u->fn, arrival.copy, arrive(u, succ, state_copy(u, arrival.state)));
    state_free(arrival.state);
}

static void run_loop(Unfolder *u, const IrLoop *loop);

/* Once through the blocks of a loop, or with NULL of the function. */
static void run_level(Unfolder *u, const IrLoop *level, IrBlocks blocks)
{
    FOR_EACH_IN (block, blocks) {
        if (block->loop == level)
            run_block(u, block);
        else if (block->loop->header == block && block->loop->parent == level && u->arrivals[block->id].copy)
            run_loop(u, block->loop);
    }
}

/* How many edges have left the loop so far. */
static size_t count_exits(const Unfolder *u, const IrLoop *loop)
{
    size_t count = 0;

    FOR_EACH_IN (block, loop->blocks)
        FOR_EACH_IN (succ, block->succs)
            if (!loop_contains(loop, succ) && u->arrivals[succ->id].copy)
                count += u->arrivals[succ->id].copy->preds.count;
    return count;
}

static bool try_trips(Unfolder *u, const IrLoop *loop, Arrival entry)
{
    unsigned size = u->size, solved = u->solved, loops = u->loops, open = 0, trips = 0;
    IrBlock *first = arrive(u, loop->header, state_copy(u, entry.state));
    const Arrival *next = &u->arrivals[loop->header->id];

    while (next->copy && u->size < MAX_SIZE && u->steps < MAX_STEPS && open <= MAX_OPEN_TRIPS &&
           (u->solved > solved || trips++ < MAX_IDLE_TRIPS)) {
        size_t exits = count_exits(u, loop);

        run_level(u, loop, loop->blocks);
        open += count_exits(u, loop) > exits;
    }
    if (!next->copy && u->solved > solved) {
        cfg_end_with_jump(u->fn, entry.copy, first);
        u->loops++;
        return true;
    }
    state_free(take_arrival(u, loop->header).state);
    u->size = size;
    u->solved = solved;
    u->loops = loops;
    return false;
}

static void run_loop(Unfolder *u, const IrLoop *loop)
{
    Arrival entry = take_arrival(u, loop->header);

    if (u->wanted[loop->id] && try_trips(u, loop, entry)) {
        state_free(entry.state);
        return;
    }
    FOR_EACH_IN (block, loop->blocks) {
        FOR_EACH_INSTR (instr, block) {
            if (instr->op == IR_SET)
                entry.state.slots[instr->index] = u->widest.items[instr->index];
            else if (instr->op == IR_STORE && u->accesses[instr->position].object)
                forget_bytes(entry.state, &u->accesses[instr->position], 0, INT64_MAX);
        }
    }

    IrBlock *header = arrive(u, loop->header, entry.state);
    header->no_unroll = loop->header->no_unroll;
    cfg_end_with_jump(u->fn, entry.copy, header);
    run_level(u, loop, loop->blocks);

    Arrival back = take_arrival(u, loop->header);
    if (back.copy)
        cfg_end_with_jump(u->fn, back.copy, header);
    state_free(back.state);
}

/* Returns whether any loop is wanted. */
static bool find_accesses(Unfolder *u, UnfoldAim aim)
{
    MemoryMap memory = memory_find(u->arena, u->fn);
    bool any = false;

    VEC_FOR_EACH (object, memory.objects) {
        if (!frames_is_tractable(object) || memory_is_trig_scratch(&memory, object))
            continue;

        int64_t origin = u->byte_count + object->variable->size <= MAX_FOLLOWED_BYTES ? (int64_t)u->byte_count : -1;
        u->byte_count += origin < 0 ? 0 : object->variable->size;
        VEC_FOR_EACH (item, object->accesses) {
            Placed placed = frames_place(u->ranges, object, *item);
            bool is_aim = placed.choices > 1 && (aim == UNFOLD_FOR_ACCESSES || (*item)->op == IR_STORE);

            u->accesses[(*item)->position] =
                (Access){object, origin, placed.offset, frames_end(object, &placed), is_aim};
            for (const IrLoop *loop = (*item)->block->loop; is_aim && loop; loop = loop->parent)
                any = u->wanted[loop->id] = true;
        }
    }
    return any;
}

static void leave_ssa(Unfolder *u)
{
    IrFunction *fn = u->fn;
    unsigned value_count = fn->value_count, *slots = ARENA_ARRAY(u->arena, unsigned, value_count);

    FOR_EACH_IN (block, fn->blocks) {
        FOR_EACH_PHI (phi, block)
            VEC_PUSH(u->arena, u->widest, ranges_of(u->ranges, phi->results[0]));
        slots_demote_phis(fn, block);
    }
    FOR_ALL_INSTRS (user, fn) {
        for (unsigned i = 0; i < user->arg_count; i++) {
            IrValue *value = user->args[i];

            if (!value->def || value->def->block == user->block)
                continue;
            if (!slots[value->id]) {
                Builder after = build_after(fn, value->def);

                slots[value->id] = slots_new(fn, value->bits) + 1;
                slots_set(&after, slots[value->id] - 1, value);
                VEC_PUSH(u->arena, u->widest, ranges_of(u->ranges, value));
            }

            Builder before = build_before(fn, user);
            user->args[i] = slots_get(&before, slots[value->id] - 1);
        }
    }
}

static void run_function(Unfolder *u)
{
    IrFunction *fn = u->fn;
    IrBlocks blocks = {arena_copy(u->arena, fn->blocks.items, fn->blocks.count * sizeof(IrBlock *)), fn->blocks.count,
                       0};
    IrBlock *entry = blocks.items[0];

    leave_ssa(u);
    u->ranges = ranges_find(u->arena, fn);
    u->copier = copier_new(u->arena, fn, fn);

    State state = state_copy(u, (State){0});
    for (size_t i = 0; i < u->byte_count; i++)
        state.bytes[i] = UNKNOWN_BYTE;

    IrBlock *start = arrive(u, entry, state);
    run_level(u, NULL, blocks);
    FOR_EACH_INSTR (instr, entry)
        ir_remove(instr);
    entry->succs.count = 0;
    cfg_end_with_jump(fn, entry, start);
}

IrFunction *unfold_loops(const IrFunction *original, UnfoldAim aim, unsigned *loops)
{
    if (original->irreducible || !original->loops.count || original->instr_count > MAX_SIZE)
        return NULL;

    Arena *arena = arena_new();
    IrFunction *fn = ir_clone(original);
    Unfolder u = {arena,
                  fn,
                  ranges_find(arena, fn),
                  .accesses = ARENA_ARRAY(arena, Access, fn->instr_count),
                  .arrivals = ARENA_ARRAY(arena, Arrival, fn->blocks.count),
                  .wanted = ARENA_ARRAY(arena, bool, fn->loops.count)};

    if (find_accesses(&u, aim))
        run_function(&u);
    arena_free(arena);
    if (!u.loops) {
        ir_free(fn);
        return NULL;
    }
    slots_promote(fn);
    ir_check(fn, "unfolding");
    simplify(fn);
    *loops += u.loops;
    return fn;
}

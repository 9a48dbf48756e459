/* Each value has a set of ingredients, with a bit for each. A condition only chooses among addresses, so it counts only
 * if it may leave out the first positions, as `i >= first` does: a pointer may then lie far before its array. */
#include "workflows/capture/addressing.h"

#include "compiler/analysis/ranges.h"
#include "compiler/analysis/uniformity.h"
#include "compiler/ir/import.h"
#include "workflows/capture/atomics.h"

#include <string.h>

enum { MOST_INGREDIENTS = 63 };

/* It stands for any ingredient past the limit too. */
#define FROM_MEMORY (UINT64_C(1) << MOST_INGREDIENTS)

typedef struct {
    const IrInstr *instr; /* this and its address last only while the kernel is traced */
    const IrValue *address;
    uint64_t made_of, chosen_by;
    uint64_t span; /* all that it touches lies within so many bytes from its pointer on; UINT64_MAX if unknown */
    bool adds_floats, is_chosen_by_data;
} Access;

struct Addressing {
    Ingredients ingredients;
    VEC(Access) accesses;
};

/* A position follows from the thread's place in the grid, or from a loop's counter. */
typedef struct {
    bool is_position;
    uint64_t cuts[2]; /* of a condition, if false and if true: what decides which first positions it leaves out */
} Choice;

typedef struct {
    Arena *arena;
    IrFunction *fn;
    Addressing *found;
    uint64_t *made_of; /* by value id */
    Choice *choices;   /* likewise */
} Tracer;

static uint64_t bit_of(const Tracer *tracer, Ingredient wanted)
{
    Ingredients *known = &tracer->found->ingredients;

    VEC_FOR_EACH (each, *known)
        if (each->variable == wanted.variable && each->argument == wanted.argument && each->offset == wanted.offset &&
            each->bytes == wanted.bytes)
            return UINT64_C(1) << (each - known->items);
    if (known->count == MOST_INGREDIENTS)
        return FROM_MEMORY;
    VEC_PUSH(tracer->arena, *known, wanted);
    return UINT64_C(1) << (known->count - 1);
}

static uint64_t trace_value(const Tracer *tracer, const IrValue *value)
{
    if (value->variable && value->variable->space == SPACE_GLOBAL)
        return bit_of(tracer, (Ingredient){.variable = value->variable->name});
    return value->def ? tracer->made_of[value->id] : 0;
}

static uint64_t trace_load(const Tracer *tracer, const IrInstr *load, unsigned result)
{
    const PtxVariables *params = &tracer->fn->source->params;
    int64_t added = 0;
    const PtxVariable *from = ranges_strip_addends(load->args[0], &added)->variable;
    unsigned bytes = ir_element_bytes(load), offset = (unsigned)(added + load->offset) + result * bytes;

    for (unsigned i = 0; i < params->count; i++)
        if (params->items[i] == from)
            return bit_of(tracer, (Ingredient){.argument = i, .offset = offset, .bytes = bytes});
    return FROM_MEMORY;
}

static uint64_t trace_result(const Tracer *tracer, const IrInstr *instr, unsigned result)
{
    uint64_t made_of = instr->effects & PTX_READS || ir_is_ptx(instr, OP_CALL) ? FROM_MEMORY : 0;

    if (instr->op == IR_LOAD)
        return trace_load(tracer, instr, result);
    for (unsigned i = instr->op == IR_SELECT; i < instr->arg_count; i++)
        made_of |= trace_value(tracer, instr->args[i]);
    return made_of;
}

static void trace_values(const Tracer *tracer)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_ALL_INSTRS (instr, tracer->fn) {
            for (unsigned i = 0; i < instr->result_count; i++) {
                uint64_t *known = &tracer->made_of[instr->results[i]->id], more = trace_result(tracer, instr, i);
                changed |= (more & ~*known) != 0;
                *known |= more;
            }
        }
    }
}

static void add_comparison(const Tracer *tracer, const IrInstr *instr, Choice *choice)
{
    bool is_ordering = instr->op == IR_LT || instr->op == IR_LE;

    choice->is_position = false;
    /* That a position is below a limit leaves out only the last, whatever the limit. */
    for (unsigned side = 0; side < 2; side++) {
        if (!tracer->choices[instr->args[side]->id].is_position)
            continue;
        uint64_t own = trace_value(tracer, instr->args[side]), limit = trace_value(tracer, instr->args[!side]);
        choice->cuts[side] |= own | limit;
        choice->cuts[!side] |= is_ordering ? own : own | limit;
    }
}

static Choice choice_of(const Tracer *tracer, const IrInstr *instr, const IrValue *result)
{
    bool negates = instr->op == IR_XOR && ir_equals(instr->args[1], UINT64_MAX);
    bool keeps_sense = instr->op == IR_AND || instr->op == IR_OR || negates;
    bool is_counter = instr->op == IR_PHI && !(tracer->made_of[result->id] & FROM_MEMORY);
    Choice choice = {.is_position = instr->op == IR_SPECIAL || is_counter};

    for (unsigned i = 0; instr->op != IR_LOAD && !(instr->effects & PTX_READS) && i < instr->arg_count; i++) {
        const Choice *from = &tracer->choices[instr->args[i]->id];
        choice.is_position |= from->is_position;
        for (unsigned sense = 0; sense < 2; sense++)
            choice.cuts[sense] |= keeps_sense ? from->cuts[sense ^ negates] : from->cuts[0] | from->cuts[1];
    }
    if (ir_is_compare(instr->op))
        add_comparison(tracer, instr, &choice);
    return choice;
}

static void trace_choices(const Tracer *tracer)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_ALL_INSTRS (instr, tracer->fn) {
            for (unsigned i = 0; i < instr->result_count; i++) {
                Choice *known = &tracer->choices[instr->results[i]->id];
                Choice now = choice_of(tracer, instr, instr->results[i]);
                changed |= now.is_position != known->is_position || memcmp(now.cuts, known->cuts, sizeof now.cuts) != 0;
                *known = now;
            }
        }
    }
}

static uint64_t cuts_of(const Tracer *tracer, const IrValue *condition, bool truth)
{
    return tracer->choices[condition->id].cuts[truth];
}

static uint64_t data_of(const Tracer *tracer, const IrValue *condition, bool truth)
{
    (void)truth;
    return trace_value(tracer, condition) & FROM_MEMORY;
}

/* By block id: what `judge` gives for the branches that decide whether it runs. An edge back only lets a loop run on.
 */
static uint64_t *trace_branches(const Tracer *tracer, uint64_t (*judge)(const Tracer *, const IrValue *, bool))
{
    IrBlock **joins = uniformity_post_dominators(tracer->arena, tracer->fn);
    uint64_t *chosen_by = ARENA_ARRAY(tracer->arena, uint64_t, tracer->fn->blocks.count);

    FOR_EACH_IN (block, tracer->fn->blocks) {
        for (unsigned i = 0; block->last->op == IR_BRANCH && i < block->succs.count; i++) {
            uint64_t cuts = chosen_by[block->id] | judge(tracer, block->last->args[0], !i);
            for (const IrBlock *under = block->succs.items[i]; under && under != joins[block->id];
                 under = joins[under->id])
                chosen_by[under->id] |= under->id > block->id ? cuts : 0;
        }
    }
    return chosen_by;
}

static void list_accesses(const Tracer *tracer)
{
    const uint64_t *chosen_by = trace_branches(tracer, cuts_of), *by_data = trace_branches(tracer, data_of);

    FOR_ALL_INSTRS (instr, tracer->fn) {
        for (uint64_t rest = instr->addresses; rest; rest &= rest - 1) {
            const IrValue *address = instr->args[__builtin_ctzll(rest)];
            VEC_PUSH(tracer->arena, tracer->found->accesses,
                     (Access){instr, address, trace_value(tracer, address), chosen_by[instr->block->id], UINT64_MAX,
                              atomics_adds_floats(instr->form), by_data[instr->block->id] != 0});
        }
    }
}

static Range range_of_access(const Ranges *ranges, const Access *access)
{
    const IrInstr *instr = access->instr;
    bool is_atom = ir_is_ptx(instr, OP_ATOM);

    if (ir_is_access(instr))
        return ranges_of_address(ranges, instr);
    return (is_atom || ir_is_ptx(instr, OP_RED)) && !instr->source->operands[is_atom].offset
               ? ranges_in(ranges, access->address, instr->block)
               : range_any(64);
}

/* An index such as a byte, or one under a mask, stays within a table whatever the data. Only one parameter at a time is
 * taken for a pointer, since the others may be numbers. */
static void find_spans(const Tracer *tracer, PtxVariable *pointer)
{
    Arena *scratch = arena_new();

    tracer->fn->assumed.buffers = tracer->fn->assumed.aligned = (PtxVariables){&pointer, 1, 1};
    const Ranges *ranges = ranges_find(scratch, tracer->fn);
    VEC_FOR_EACH (access, tracer->found->accesses) {
        Range range = range_of_access(ranges, access);
        if (range.base == pointer && range.low >= 0)
            access->span = (uint64_t)range.high + 1;
    }
    tracer->fn->assumed = (IrAssumptions){0};
    arena_free(scratch);
}

const Addressing *addressing_find(Arena *arena, const PtxModule *module, const PtxFunction *kernel)
{
    if (!kernel->has_body || ir_find_malformed(kernel))
        return NULL;
    IrUnit *unit = unit_new(arena, module);
    IrFunction *fn = ir_import(unit, kernel);
    Tracer tracer = {arena, fn, ARENA_NEW(arena, Addressing), ARENA_ARRAY(arena, uint64_t, fn->value_count),
                     ARENA_ARRAY(arena, Choice, fn->value_count)};

    trace_values(&tracer);
    trace_choices(&tracer);
    list_accesses(&tracer);
    VEC_FOR_EACH (param, kernel->params)
        if ((*param)->size == sizeof(uint64_t))
            find_spans(&tracer, *param);
    unit_free_functions(unit, 0, NULL);
    return tracer.found;
}

static Ingredients list_ingredients(Arena *arena, const Addressing *addressing, uint64_t set)
{
    Ingredients listed = {0};

    for (size_t i = 0; i < addressing->ingredients.count; i++)
        if (set >> i & 1)
            VEC_PUSH(arena, listed, addressing->ingredients.items[i]);
    return listed;
}

/* Data, as in `if (mask[i])`, may leave out the first positions too. That does no harm if some other access shows where
 * the array lies. */
static bool is_placed_by_data(const Addressing *addressing, uint64_t own, uint64_t bytes)
{
    bool is_accessed = false;

    VEC_FOR_EACH (access, addressing->accesses) {
        if (access->made_of & own && (!access->is_chosen_by_data || access->span <= bytes))
            return false;
        is_accessed |= (access->made_of & own) != 0;
    }
    return is_accessed;
}

bool addressing_of_buffer(Arena *arena, const Addressing *addressing, unsigned argument, uint64_t bytes,
                          Ingredients *ingredients)
{
    uint64_t own = 0, others = 0;

    if (!addressing)
        return false;
    for (size_t i = 0; i < addressing->ingredients.count; i++)
        if (!addressing->ingredients.items[i].variable && addressing->ingredients.items[i].argument == argument)
            own |= UINT64_C(1) << i;
    VEC_FOR_EACH (access, addressing->accesses)
        if (access->made_of & own && access->span > bytes)
            others |= (access->made_of | access->chosen_by) & ~own;
    *ingredients = list_ingredients(arena, addressing, others);
    return !(others & FROM_MEMORY) && !is_placed_by_data(addressing, own, bytes) &&
           (own || addressing->ingredients.count < MOST_INGREDIENTS);
}

Ingredients addressing_of_float_atomics(Arena *arena, const Addressing *addressing)
{
    uint64_t set = 0;

    if (!addressing)
        return (Ingredients){0};
    VEC_FOR_EACH (access, addressing->accesses)
        set |= access->adds_floats ? access->made_of : 0;
    return list_ingredients(arena, addressing, set);
}

/* constant-tables: a load from a local array, at an index from data, reads the same bytes elsewhere. If the array was
 * filled with constants, that is one table for all threads; if it was copied, it is the original.
 *
 * Such loads are taken in groups. The stores that precede all of a group give each byte its content, the last one
 * winning. Any other store that can run before one of the loads spoils the bytes that it may touch. */
#include "compiler/analysis/constants.h"
#include "compiler/analysis/frequency.h"
#include "compiler/analysis/linear.h"
#include "compiler/analysis/reach.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/frames.h"
#include "compiler/transform/inline.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unfold.h"

#include <string.h>

enum {
    MAX_ARRAYS = 16,
    MAX_GROUPS = 64,
    TABLE_ALIGN = 32,
    REREADS = 4, /* a copy of which each word is read more often than this has paid for itself */
};

typedef struct {
    enum { BYTE_UNWRITTEN, BYTE_CONSTANT, BYTE_COPIED, BYTE_SPOILT } kind;
    uint8_t constant;
    IrInstr *load;   /* that it was copied by, */
    unsigned within; /* and its place among that load's bytes */
} Content;

/* Where the bytes of a stretch of the array can be had. */
typedef struct {
    int64_t begin, end;
    const char *obstacle;
    IrInstr *load;      /* the first of the copy; NULL for constants */
    int64_t shift;      /* the byte at offset N of the array is at that load's args[0] + shift + N */
    unsigned align;     /* of that address, for offset 0 */
    PtxVariable *table; /* of the constants */
} Source;

typedef struct {
    PassContext *ctx;
    Arena *arena;
    IrFunction *fn;
    Ranges *ranges;
    MemoryMap memory;
    Linears linears;
    const Object *object;
    PlacedList accesses;
    const Constant *constants;
    Source *chosen; /* for each access; one with no stretch stays */

    /* A group of loads at computed indices, and what they find. */
    IrInstrs readers;
    Content *contents;
    unsigned groups;

    PtxVariable *table;     /* the latest */
    const IrInstr *blocked; /* the first reader that stays, and why */
    const char *obstacle;
} Tabler;

/* Marks, by position, what may run after `start` (or the kernel's start) and before one of the readers. */
static bool *find_before_readers(const Tabler *t, const IrInstr *start)
{
    bool *marked = ARENA_ARRAY(t->arena, bool, t->fn->instr_count);
    IrInstrs work = {0};

    VEC_FOR_EACH (reader, t->readers)
        VEC_PUSH(t->arena, work, *reader);
    while (work.count) {
        const IrInstr *instr = work.items[--work.count];
        const IrBlock *block = instr->block;

        for (; instr && instr != start && !marked[instr->position]; instr = instr->previous)
            marked[instr->position] = true;
        if (!instr)
            FOR_EACH_IN (pred, block->preds)
                VEC_PUSH(t->arena, work, pred->last);
    }
    return marked;
}

/* The last instruction that runs before each of the readers, or is the first of them. */
static const IrInstr *find_anchor(const Tabler *t)
{
    const IrInstr *anchor = t->readers.items[0];

    VEC_FOR_EACH (reader, t->readers)
        while (!cfg_dominates(anchor->block, (*reader)->block))
            anchor = anchor->block->dominator->last;
    return anchor;
}

static bool can_read_again(const IrInstr *load)
{
    PtxSpace space = load->form->space;

    return ir_is_plain_access(load) && (space == SPACE_GLOBAL || space == SPACE_CONST || space == SPACE_GENERIC ||
                                        (space == SPACE_PARAM && !load->effects));
}

static Content content_of(const Constant *constants, const IrValue *value, unsigned byte)
{
    IrInstr *def = value->def;
    Constant constant = constants_of(constants, value);

    if (constant.is_known)
        return (Content){BYTE_CONSTANT, .constant = (uint8_t)(constant.bits >> 8 * byte)};
    if (def && def->op == IR_PACK)
        return 16 * byte < value->bits ? content_of(constants, def->args[0], byte)
                                       : content_of(constants, def->args[1], byte - value->bits / 16);
    if (def && def->op == IR_RESIZE && 8 * byte < def->args[0]->bits)
        return content_of(constants, def->args[0], byte);
    for (unsigned i = 0; def && def->op == IR_LOAD && i < def->result_count; i++)
        if (def->results[i] == value && byte < ir_element_bytes(def) && can_read_again(def))
            return (Content){BYTE_COPIED, .load = def, .within = i * ir_element_bytes(def) + byte};
    return (Content){.kind = BYTE_SPOILT};
}

static void find_contents(Tabler *t)
{
    const IrInstr *anchor = find_anchor(t);
    const bool *is_before = find_before_readers(t, NULL);

    t->contents = ARENA_ARRAY(t->arena, Content, t->object->variable->size);
    for (int is_late = 0; is_late < 2; is_late++) {
        VEC_FOR_EACH (placed, t->accesses) {
            const IrInstr *store = placed->instr;
            unsigned size = ir_element_bytes(store);

            if (store->op != IR_STORE || !is_before[store->position] || cfg_precedes(store, anchor) == is_late)
                continue;
            for (int64_t i = 0; i < frames_end(t->object, placed) - placed->offset; i++)
                t->contents[placed->offset + i] = is_late || placed->choices > 1
                                                      ? (Content){.kind = BYTE_SPOILT}
                                                      : content_of(t->constants, store->args[1 + i / size], i % size);
        }
    }
}

static bool may_change(const Tabler *t, const IrInstr *load)
{
    const Object *object = memory_target(&t->memory, load->args[0]);
    const bool *is_between = find_before_readers(t, load);

    if (load->form->space == SPACE_CONST || load->form->space == SPACE_PARAM ||
        (object && object->space == SPACE_GLOBAL &&
         !(reach_touched(&t->memory, load) & reach_find_changing(&t->memory))))
        return false;

    /* .nc is not taken at its word: __ldg of a buffer that is then updated in place works as long as the load stays. */
    FOR_ALL_INSTRS (instr, t->fn)
        if (is_between[instr->position] && reach_may_change(&t->memory, load, instr))
            return true;
    return false;
}

static const char *join_copies(Tabler *t, Source *source)
{
    Linear first = linear_of(&t->linears, t->contents[source->begin].load->args[0]);
    int64_t origin = 0;

    source->load = t->contents[source->begin].load;
    for (int64_t at = source->begin; at < source->end; at++) {
        const Content *content = &t->contents[at];

        if (content->kind == BYTE_UNWRITTEN)
            continue;

        Linear form = linear_of(&t->linears, content->load->args[0]);
        int64_t start = at - content->within;
        int64_t own = (int64_t)((uint64_t)form.constant + (uint64_t)(content->load->offset - start));
        origin = at == source->begin ? own : origin;
        if (own != origin || !linear_same_terms(&form, &first) ||
            content->load->form->space != source->load->form->space)
            return "it is no copy of one stretch of memory";
        if (start % ir_access_bytes(content->load) == 0)
            source->align = MAX(source->align, ir_access_bytes(content->load));
        if (content->load->position <= source->load->position) {
            source->load = content->load;
            source->shift = content->load->offset - start;
        }
    }
    return may_change(t, source->load) ? "what it was copied from may change before it is read" : NULL;
}

/* Whether the copy is read so often, or in so regular a way, that it is worth having. */
static bool copy_pays(const Tabler *t, const Source *source)
{
    const double *frequency = frequency_of(t->arena, t->fn, t->ranges);
    bool is_banked = source->load->form->space == SPACE_CONST || source->load->form->space == SPACE_PARAM;
    double bytes = 0;

    VEC_FOR_EACH (reader, t->readers)
        bytes += frequency[(*reader)->block->id] * ir_access_bytes(*reader);
    return bytes / frequency[source->load->block->id] >
           (is_banked ? 1 : REREADS) * (double)(source->end - source->begin);
}

static Source find_source(Tabler *t, int64_t begin, int64_t end)
{
    Source source = {begin, end, .align = 1};
    unsigned kinds = 0;

    for (int64_t at = begin; at < end; at++)
        kinds |= 1U << t->contents[at].kind;
    kinds &= ~(1U << BYTE_UNWRITTEN);
    if (kinds == 1U << BYTE_CONSTANT)
        source.align = TABLE_ALIGN;
    else if (kinds != 1U << BYTE_COPIED)
        source.obstacle = "what this index can reach is neither all constants nor all copied";
    /* A load whose result is not used may stray to bytes that were never written, and the original may lack those. */
    else if (t->contents[begin].kind != BYTE_COPIED || t->contents[end - 1].kind != BYTE_COPIED)
        source.obstacle = "this index can reach beyond what was copied";
    else
        source.obstacle = join_copies(t, &source);
    if (!source.obstacle && source.load && !context_is_forced(t->ctx) && copy_pays(t, &source))
        source.obstacle = "it is read often enough to be worth the copy";
    return source;
}

/* The one before, if that has the same bytes. */
static PtxVariable *table_for(Tabler *t)
{
    IrUnit *unit = t->fn->unit;
    uint64_t size = t->object->variable->size;
    uint8_t *bytes = ARENA_ARRAY(t->arena, uint8_t, size);

    for (uint64_t at = 0; at < size; at++)
        bytes[at] = t->contents[at].constant;
    if (t->table && !memcmp(t->table->bytes, bytes, size))
        return t->table;

    const char *name = arena_printf(unit->arena, "kfarm_table_%u_%u", t->fn->source->id, unit->variable_count);
    while (ptx_find_variable(unit->module, name))
        name = arena_printf(unit->arena, "%s_", name);
    t->table = unit_variable(unit, name, SPACE_GLOBAL, size, TABLE_ALIGN);
    t->table->bytes = arena_copy(unit->arena, bytes, size);
    t->table->initialised = size;
    return t->table;
}

/* The array has been detached. */
static void redirect(Tabler *t, IrInstr *reader, const Source *source)
{
    const IrInstr *load = source->load;
    const char *space = !load || ptx_has(load->form, MOD_NC) ? "global.nc" : ptx_space_name(load->form->space);
    const char *vector = reader->form->vector > 1 ? arena_printf(t->arena, ".v%u", reader->form->vector) : "";
    Builder b = build_before(t->fn, reader);
    IrValue *base = load ? load->args[0] : ir_symbol(t->fn, 64, source->table);
    IrValue *offset = build_resize(&b, reader->args[0], base->bits, false);

    reader->args[0] = build_binary(&b, IR_ADD, false, base, build_with(&b, IR_ADD, offset, -(uint64_t)DETACHED_ORIGIN));
    reader->offset += source->shift;
    reader->form =
        unit_form(t->fn->unit, "ld%s%s%s.%s", *space ? "." : "", space, vector, ptx_type_name(reader->form->types[0]));
    reader->effects = build_access_effects(reader->form);
}

/* For the readers among the accesses from `first` to `end`, between which there is no store. */
static void choose_sources(Tabler *t, size_t first, size_t end)
{
    Source source = {0};
    PtxVariable *table = NULL;

    t->readers.count = 0;
    for (size_t i = first; i < end; i++)
        if (t->accesses.items[i].choices > 1)
            VEC_PUSH(t->arena, t->readers, t->accesses.items[i].instr);
    if (!t->readers.count || t->groups++ >= MAX_GROUPS)
        return;
    find_contents(t);
    for (size_t i = first; i < end; i++) {
        const Placed *placed = &t->accesses.items[i];

        if (placed->choices == 1)
            continue;
        if (source.begin != placed->offset || source.end != frames_end(t->object, placed))
            source = find_source(t, placed->offset, frames_end(t->object, placed));
        if (!source.obstacle && ir_access_bytes(placed->instr) <= source.align) {
            table = table || source.load ? table : table_for(t);
            t->chosen[i] = source;
            t->chosen[i].table = table;
        } else if (!t->blocked) {
            t->blocked = placed->instr;
            t->obstacle = source.obstacle ? source.obstacle : "the original may not be aligned";
        }
    }
}

/* Marks the bytes that the loads which stay may read, or only those at computed indices. */
static bool *find_still_read(const Tabler *t, bool computed_only)
{
    bool *is_read = ARENA_ARRAY(t->arena, bool, t->object->variable->size);

    for (size_t i = 0; i < t->accesses.count; i++) {
        const Placed *placed = &t->accesses.items[i];

        if (!t->chosen[i].end && placed->instr->op == IR_LOAD && (placed->choices > 1 || !computed_only))
            memset(is_read + placed->offset, true, (size_t)(frames_end(t->object, placed) - placed->offset));
    }
    return is_read;
}

/* Nothing is gained where the same bytes must stay in memory for another load, as in a histogram whose first count
 * reads only zeros. Returns a load that is still to change, or NULL. */
static const IrInstr *drop_useless(Tabler *t)
{
    const bool *stays = find_still_read(t, true);
    const IrInstr *changes = NULL;

    for (size_t i = 0; i < t->accesses.count; i++) {
        Source *source = &t->chosen[i];

        if (source->end && !memchr(stays + source->begin, false, (size_t)(source->end - source->begin)))
            *source = (Source){0};
        changes = source->end ? t->accesses.items[i].instr : changes;
    }
    return changes;
}

/* What stays of the array keeps only the stores that something still reads. */
static void rewrite(Tabler *t)
{
    const bool *is_read = find_still_read(t, false);

    cells_detach(t->fn, &t->memory, t->object);
    for (size_t i = 0; i < t->accesses.count; i++) {
        const Placed *placed = &t->accesses.items[i];

        if (t->chosen[i].end)
            redirect(t, placed->instr, &t->chosen[i]);
        else if (memchr(is_read + placed->offset, true, (size_t)(frames_end(t->object, placed) - placed->offset)))
            frames_move_access(t->fn, placed, t->object->variable, 0);
        else
            ir_remove(placed->instr);
    }
    simplify(t->fn);
}

/* Returns whether the function changed. `notes` gets what is to be said if the change is adopted. */
static bool replace_array(PassContext *ctx, IrFunction *fn, const PtxVariable *variable, Strings *notes)
{
    Arena *arena = arena_new();
    Tabler t = {ctx, arena, fn, ranges_find(arena, fn), .memory = memory_find(arena, fn)};

    t.linears = linears_new(arena, fn, t.ranges);
    t.constants = constants_find(arena, fn);
    t.object = memory_object(&t.memory, variable);
    for (size_t i = 0; t.object && frames_is_tractable(t.object) && i < t.object->accesses.count; i++)
        VEC_PUSH(arena, t.accesses, frames_place(t.ranges, t.object, t.object->accesses.items[i]));
    t.chosen = ARENA_ARRAY(arena, Source, t.accesses.count);
    for (size_t first = 0, end; first < t.accesses.count; first = end + 1) {
        for (end = first; end < t.accesses.count && t.accesses.items[end].instr->op == IR_LOAD;)
            end++;
        choose_sources(&t, first, end);
    }

    const IrInstr *changes = t.object ? drop_useless(&t) : NULL;
    if (changes) {
        VEC_PUSH(ctx->arena, *notes,
                 arena_printf(ctx->arena, "%s: a local array %s", context_place(ctx, changes),
                              t.table ? "of constants became one table" : "is read where it was copied from"));
        rewrite(&t);
    } else if (t.blocked) {
        context_remark(ctx, t.blocked, "a local array stays: %s", t.obstacle);
    }
    arena_free(arena);
    return changes;
}

/* The local arrays that are read at computed indices. */
static PtxVariables find_arrays(Arena *arena, const IrFunction *fn)
{
    MemoryMap memory = memory_find(arena, fn);
    const Ranges *ranges = ranges_find(arena, fn);
    PtxVariables arrays = {0};

    VEC_FOR_EACH (object, memory.objects) {
        bool is_indexed = false;

        if (!frames_is_tractable(object) || memory_is_trig_scratch(&memory, object))
            continue;
        VEC_FOR_EACH (access, object->accesses)
            is_indexed |= (*access)->op == IR_LOAD && frames_place(ranges, object, *access).choices > 1;
        if (is_indexed && arrays.count < MAX_ARRAYS)
            VEC_PUSH(arena, arrays, object->variable);
    }
    return arrays;
}

void pass_constant_tables(PassContext *ctx)
{
    Arena *arena = arena_new();
    IrFunction *fn = inline_for(ctx->current.fn, SPACE_LOCAL);
    PtxVariables arrays = fn ? find_arrays(arena, fn) : (PtxVariables){0};
    IrFunction *unfolded = arrays.count ? unfold_loops(fn, UNFOLD_FOR_STORES, &(unsigned){0}) : NULL;
    Strings notes = {0};
    bool changed = false;

    if (!arrays.count)
        context_remark(ctx, NULL, "nothing to do: no local array that stays in sight is read at a computed index");
    if (unfolded) {
        ir_free(fn);
        fn = unfolded;
    }
    VEC_FOR_EACH (array, arrays)
        changed |= replace_array(ctx, fn, *array, &notes);
    if (changed && context_offer(ctx, fn, "replace local arrays"))
        VEC_FOR_EACH (note, notes)
            context_remark(ctx, NULL, "%s", *note);
    arena_free(arena);
}

#include "compiler/explain/explain.h"

#include "compiler/analysis/indices.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/frames.h"

#include <string.h>

enum { MAX_PLACES = 12 };

typedef struct {
    const char *place;
    unsigned words;
} Source;

static int by_words(const void *a, const void *b)
{
    const Source *x = a, *y = b;

    return x->words != y->words ? (int)y->words - (int)x->words : strcmp(x->place, y->place);
}

/* PTX has no names for values, so they go by the lines that compute them. A phi goes by what comes round to it. */
static const IrInstr *origin(const IrValue *value)
{
    const IrInstr *def = value->def;

    for (int depth = 0; def->op == IR_PHI && depth < MAX_PLACES; depth++) {
        const IrInstr *latest = NULL;

        for (unsigned i = 0; i < def->arg_count; i++)
            if (def->args[i]->def && (!latest || def->args[i]->def->position > latest->position))
                latest = def->args[i]->def;
        def = latest ? latest : def;
    }
    return def;
}

static void explain_pressure(PassContext *ctx, Arena *arena)
{
    Pressure pressure = pressure_find(arena, ctx->current.fn);
    VEC(Source) sources = {0};
    Text text = {0};

    FOR_ALL_INSTRS (instr, ctx->current.fn) {
        for (unsigned i = 0; i < instr->result_count; i++) {
            if (!pressure_is_live(&pressure, instr->results[i], pressure.peak_at))
                continue;

            const char *place = context_place(ctx, origin(instr->results[i]));
            size_t at = 0;
            while (at < sources.count && !text_equal(sources.items[at].place, place))
                at++;
            if (at == sources.count)
                VEC_PUSH(arena, sources, (Source){place, 0});
            sources.items[at].words += pressure.size[instr->results[i]->id];
        }
    }
    if (sources.count)
        qsort(sources.items, sources.count, sizeof(Source), by_words);
    for (size_t i = 0; i < MIN(sources.count, MAX_PLACES); i++)
        text_printf(&text, "%s %u from %s", i ? "," : "; live there:", sources.items[i].words, sources.items[i].place);
    context_remark(ctx, pressure.peak_at, "register pressure peaks at %u (estimate)%s%s", pressure.peak,
                   text_string(&text), sources.count > MAX_PLACES ? ", and more" : "");
    text_free(&text);
}

/* The call that an escaping store is an argument of. */
static const PtxFunction *receiver(const IrInstr *escape)
{
    while (escape && !ir_is_ptx(escape, OP_CALL) && (escape->op != IR_STORE || escape->form->space == SPACE_PARAM))
        escape = escape->next;
    return escape ? ir_callee(escape) : NULL;
}

static void explain_escape(PassContext *ctx, const Object *object, const char *name, bool is_indexed)
{
    const PtxFunction *callee = receiver(object->escape);

    if (callee && !is_indexed && text_equal(callee->name, "vprintf"))
        context_remark(ctx, object->escape, "%s is harmless: it holds the arguments of printf", name);
    else if (callee && !is_indexed && text_starts_with(callee->name, "__internal"))
        context_remark(ctx, object->escape, "%s is harmless: only the slow path of a math function uses it", name);
    else if (callee)
        context_remark(ctx, object->escape, "%s stays in local memory: its address is passed to %s", name,
                       callee->name);
    else
        context_remark(ctx, object->escape, "%s stays in local memory: its address is stored, compared or passed on",
                       name);
}

static void explain_index(PassContext *ctx, Arena *arena, const MemoryMap *memory, const IrInstr *access,
                          const char *name)
{
    Index index = index_of(arena, memory, access);

    if (index.data || index.thread)
        context_remark(ctx, access, "%s stays in local memory: this index depends on a value from %s", name,
                       context_place(ctx, index.data ? index.data : index.thread));
    else if (index.tables.count)
        context_remark(ctx, access, "%s stays in local memory: this index is read from the table %s", name,
                       context_variable_name(ctx, index.tables.items[0]));
    else if (index.loops.count)
        context_remark(ctx, access,
                       "%s stays in local memory: this index follows the loop at %s, which was not unrolled", name,
                       context_place(ctx, index.loops.items[0]->header->last));
    else
        context_remark(ctx, access, "%s stays in local memory: this index depends on the branches taken", name);
}

static void explain_array(PassContext *ctx, Arena *arena, const MemoryMap *memory, const Ranges *ranges,
                          const Object *object)
{
    const char *name = context_variable_name(ctx, object->variable);
    const IrInstr *special = memory_find_special_access(object), *computed = NULL;

    for (size_t i = 0; !special && i < object->accesses.count; i++) {
        IrInstr *access = object->accesses.items[i];
        Range range = ranges_of_address(ranges, access);

        if (range.low != range.high &&
            (!computed || (!index_of(arena, memory, computed).data && index_of(arena, memory, access).data)))
            computed = access;
    }
    if (object->escape)
        explain_escape(ctx, object, name, computed);
    else if (memory_is_trig_scratch(memory, object))
        context_remark(ctx, object->accesses.items[0], "%s is harmless: only the slow path of sin or cos uses it",
                       name);
    else if (special)
        context_remark(ctx, special, "%s stays in local memory: this access is volatile, or may be to something else",
                       name);
    else if (computed)
        explain_index(ctx, arena, memory, computed, name);
    else if (object->accesses.count)
        context_remark(ctx, object->accesses.items[0],
                       "%s has only constant indices, so ptxas may yet keep it in registers", name);
}

void explain_kernel(PassContext *ctx)
{
    Arena *arena = arena_new();
    IrFunction *fn = ir_clone(ctx->current.fn);

    frames_split(fn);

    MemoryMap memory = memory_find(arena, fn);
    const Ranges *ranges = ranges_find(arena, fn);
    const Resources *figures = &context_current(ctx)->resources;

    context_remark(ctx, NULL, "%u registers, %u bytes of spills, %u of stack and %u of shared memory (%s)",
                   figures->registers, figures->spill_stores + figures->spill_loads, figures->stack_bytes,
                   figures->shared_bytes, ctx->vendor.assemble ? "ptxas" : "estimate");
    explain_pressure(ctx, arena);
    VEC_FOR_EACH (object, memory.objects)
        if (object->space == SPACE_LOCAL)
            explain_array(ctx, arena, &memory, ranges, object);
    ir_free(fn);
    arena_free(arena);
}

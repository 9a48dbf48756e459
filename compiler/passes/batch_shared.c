/* batch-shared: ptxas does not tell shared arrays apart, so in a loop that reads one and writes another, each load
 * waits behind the store before it. This pass moves such loads ahead, a batch at a time, and joins neighbouring
 * accesses. For that it aligns the arrays. */
#include "compiler/analysis/reach.h"
#include "compiler/context/caps.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/hoist.h"
#include "compiler/transform/simplify.h"

enum { BATCH_WORDS = 16, MAX_DISTANCE = 512, VECTOR_ALIGN = 16, LEAST_MOVES = 4 };

typedef struct {
    MemoryMap memory;
    unsigned moves;
    ObjectSet arrays; /* that the moved loads read, and that the stores which they passed write */
    const IrInstr *first;
} Batcher;

static bool is_shared(const IrInstr *instr, IrOp op)
{
    return instr->op == op && ir_is_plain_access(instr) && instr->form->space == SPACE_SHARED;
}

static bool can_pass(const Batcher *b, const IrInstr *load, const IrInstr *place)
{
    if (load->position - place->position > MAX_DISTANCE || !hoist_can_have(load->args[0], place))
        return false;
    for (const IrInstr *between = place; between != load; between = between->next)
        if (reach_conflicts(&b->memory, load, between))
            return false;
    return true;
}

/* `place` is the first store since the last load that stayed. */
static void batch_block(Batcher *b, IrBlock *block)
{
    IrInstr *place = NULL;
    unsigned words = 0;

    FOR_EACH_INSTR (instr, block) {
        if (!place && is_shared(instr, IR_STORE))
            place = instr;
        if (instr->effects & PTX_ORDERS)
            place = NULL, words = 0;
        if (!is_shared(instr, IR_LOAD))
            continue;

        unsigned own = (ir_access_bytes(instr) + 3) / 4;
        words += own;
        if (!place)
            continue;
        if (words > BATCH_WORDS || !can_pass(b, instr, place)) {
            place = NULL;
            words = own;
            continue;
        }
        b->arrays |= memory_touched(&b->memory, instr) | memory_touched(&b->memory, place);
        b->first = b->first ? b->first : instr;
        b->moves++;
        hoist_before(instr, place);
    }
}

static void align_arrays(const Batcher *b, IrFunction *fn)
{
    VEC_FOR_EACH (object, b->memory.objects) {
        const PtxVariable *array = object->variable;

        if (object->bit & b->arrays && object->space == SPACE_SHARED && !object->escape &&
            array->size >= VECTOR_ALIGN && array->align < VECTOR_ALIGN)
            build_relocation(fn, array,
                             unit_variable(fn->unit, "kfarm_aligned", SPACE_SHARED, array->size, VECTOR_ALIGN), 0);
    }
}

static void judge(PassContext *ctx, const Batcher *b, IrFunction *fn, unsigned joined)
{
    Version version = caps_keep_warps(ctx, context_measure(ctx, fn));
    const char *objection = context_objection(ctx, &version);

    if (!objection && !context_is_forced(ctx) && (caps_loses_warps(ctx, &version) || caps_spills_more(ctx, &version)))
        objection = "they would take too many registers";
    if (objection) {
        context_remark(ctx, b->first, "declined to move %u loads: %s", b->moves, objection);
        return;
    }
    context_adopt(ctx, version);
    context_remark(ctx, b->first, "%u loads went ahead of stores to other places, and %u accesses were joined",
                   b->moves, joined);
}

void pass_batch_shared(PassContext *ctx)
{
    Arena *arena = arena_new();
    IrFunction *fn = ir_clone(ctx->current.fn);
    Batcher b = {.memory = memory_find(arena, fn)};

    FOR_EACH_IN (block, fn->blocks)
        batch_block(&b, block);
    if (b.moves >= (context_is_forced(ctx) ? 1 : LEAST_MOVES)) {
        align_arrays(&b, fn);
        simplify(fn);

        unsigned joined = buffers_vectorize(fn, SPACE_SHARED);
        simplify(fn);
        judge(ctx, &b, fn, joined);
    } else {
        context_remark(ctx, NULL, "nothing to do: no run of shared loads waits behind stores to other arrays");
    }
    arena_free(arena);
}

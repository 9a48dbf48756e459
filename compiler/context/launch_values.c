#include "compiler/context/launch_values.h"

#include "compiler/analysis/constants.h"
#include "compiler/analysis/reach.h"
#include "compiler/context/assume.h"
#include "compiler/transform/simplify.h"

static bool is_slow(const IrInstr *instr)
{
    static const PtxOpcode slow[] = {OP_DIV, OP_RCP, OP_SQRT};

    for (size_t i = 0; i < COUNT_OF(slow); i++)
        if (ir_is_ptx(instr, slow[i]))
            return ptx_has(instr->form, MOD_RN);
    return false;
}

/* By value id: it is made from the arguments alone, and goes into a costly operation. */
static bool *find_costly(Arena *arena, const IrFunction *fn)
{
    bool *varies = ARENA_ARRAY(arena, bool, fn->value_count), *is_costly = ARENA_ARRAY(arena, bool, fn->value_count);
    IrValues work = {0};

    FOR_ALL_INSTRS (instr, fn) {
        bool own = instr->effects || instr->op == IR_PHI || instr->op == IR_SPECIAL ||
                   (instr->op == IR_LOAD && instr->form->space == SPACE_GLOBAL);

        for (unsigned i = 0; i < instr->arg_count; i++)
            own |= varies[instr->args[i]->id];
        for (unsigned i = 0; i < instr->result_count; i++)
            varies[instr->results[i]->id] = own;
        for (unsigned i = 0; is_slow(instr) && i < instr->arg_count; i++)
            if (!own || (i == 1 && !varies[instr->args[i]->id]))
                VEC_PUSH(arena, work, instr->args[i]);
    }
    while (work.count) {
        const IrValue *value = work.items[--work.count];

        for (unsigned i = 0; value->def && !is_costly[value->id] && i < value->def->arg_count; i++)
            VEC_PUSH(arena, work, value->def->args[i]);
        is_costly[value->id] = true;
    }
    return is_costly;
}

static bool is_wanted(const IrInstr *load, unsigned kinds, const bool *is_costly)
{
    bool costs = false;

    if (ptx_type_class(load->form->types[0]) != CLASS_FLOAT &&
        ptx_type_class(load->args[0]->variable->type) != CLASS_FLOAT)
        return kinds & USE_INTEGERS;
    for (unsigned i = 0; i < load->result_count; i++)
        costs |= is_costly[load->results[i]->id];
    return kinds & USE_ALL_FLOATS || (kinds & USE_COSTLY_FLOATS && costs);
}

/* The load stays for its other elements; a replaced one gets a result that nothing uses. */
static void replace_argument(const PassContext *ctx, IrFunction *fn, IrInstr *load)
{
    const PtxVariable *param = load->args[0]->variable;
    unsigned size = ir_element_bytes(load), index = 0;

    while (fn->source->params.items[index] != param)
        index++;
    if (load->offset < 0 || size > 8 || (uint64_t)load->offset + ir_access_bytes(load) > param->size)
        return;
    for (unsigned i = 0; i < load->result_count; i++) {
        uint64_t offset = (uint64_t)load->offset + i * size, bits;
        IrValue *result = load->results[i];

        if (assume_argument(ctx, fn, index, &bits))
            bits = bits >> 8 * offset & low_mask(8 * size);
        else if (!assume_struct_bytes(ctx, fn, index, offset, size, &bits))
            continue;
        result->replacement =
            ir_constant(fn, result->bits, load->is_signed ? (uint64_t)sign_extend(bits, 8 * size) : bits);
        ir_new_result(fn, load, i, result->bits);
    }
}

static void use_variables(const PassContext *ctx, Arena *arena, IrFunction *fn)
{
    MemoryMap memory = memory_find(arena, fn);

    VEC_FOR_EACH (object, memory.objects)
        if ((object->variable->space == SPACE_CONST || object->variable->space == SPACE_GLOBAL) &&
            object->accesses.count && reach_judge_variable(&memory, object->variable) == WRITTEN_NEVER)
            assume_members(ctx, fn, object->variable);
}

/* ptxas leaves these to every thread, even on constants. */
static void fold_slow(Arena *arena, IrFunction *fn)
{
    const Constant *constants = constants_find(arena, fn);

    FOR_ALL_INSTRS (instr, fn)
        if (is_slow(instr) && instr->result_count == 1 && constants[instr->results[0]->id].is_known)
            ir_replace(instr, ir_constant(fn, instr->results[0]->bits, constants[instr->results[0]->id].bits));
    simplify_basic(fn);
}

void launch_values_apply(const PassContext *ctx, IrFunction *fn, unsigned kinds)
{
    Arena *arena = arena_new();
    const bool *is_costly = find_costly(arena, fn);

    assume_block(ctx, fn);
    assume_grid(ctx, fn);
    if (kinds & USE_INTEGERS)
        use_variables(ctx, arena, fn);
    FOR_ALL_INSTRS (load, fn)
        if (load->op == IR_LOAD && ir_lists_variable(&fn->source->params, load->args[0]->variable) &&
            is_wanted(load, kinds, is_costly))
            replace_argument(ctx, fn, load);
    if (kinds & USE_BUFFERS)
        assume_buffers(ctx, fn);
    simplify(fn);
    fold_slow(arena, fn);
    arena_free(arena);
}

IrFunction *launch_values_for_pass(PassContext *ctx)
{
    bool has_facts = ctx->current.fn->assumed.grid.x || ctx->current.fn->assumed.buffers.count;

    if (!has_facts && !(context_is_forced(ctx) && hint_knows_launch(ctx))) {
        context_remark(ctx, NULL, "nothing to do: %s",
                       context_is_forced(ctx) ? "nothing is known of the launch"
                                              : "it needs the launch's facts; turn it on, or specialize");
        return NULL;
    }

    IrFunction *fn = ir_clone(ctx->current.fn);
    if (!has_facts)
        launch_values_apply(ctx, fn, USE_INTEGERS | USE_BUFFERS);
    return fn;
}

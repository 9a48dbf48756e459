#include "compiler/context/launch_values.h"

#include "compiler/context/assume.h"
#include "compiler/transform/simplify.h"

static bool reads(const IrInstr *load, const PtxVariable *param)
{
    return load->op == IR_LOAD && load->args[0]->variable == param && load->result_count == 1 && load->offset >= 0 &&
           (uint64_t)load->offset + ir_access_bytes(load) <= param->size;
}

static void replace_scalar(IrFunction *fn, const PtxVariable *param, uint64_t bits, unsigned kinds)
{
    FOR_ALL_INSTRS (load, fn) {
        if (!reads(load, param) || (ptx_type_class(load->form->types[0]) == CLASS_FLOAT && !(kinds & USE_FLOATS)))
            continue;

        unsigned length = 8 * ir_element_bytes(load);
        uint64_t value = bits >> 8 * load->offset & low_mask(length);
        ir_replace(load, ir_constant(fn, load->results[0]->bits,
                                     load->is_signed ? (uint64_t)sign_extend(value, length) : value));
    }
}

void launch_values_apply(const PassContext *ctx, IrFunction *fn, unsigned kinds)
{
    assume_block(ctx, fn);
    assume_grid(ctx, fn);
    for (unsigned i = 0; i < fn->source->params.count; i++) {
        const PtxVariable *param = fn->source->params.items[i];
        uint64_t bits;

        if (kinds & (ptx_type_class(param->type) == CLASS_FLOAT ? USE_FLOATS : USE_INTEGERS) &&
            assume_argument(ctx, fn, i, &bits))
            replace_scalar(fn, param, bits, kinds);
    }
    if (kinds & USE_BUFFERS)
        assume_buffers(ctx, fn);
    simplify(fn);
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

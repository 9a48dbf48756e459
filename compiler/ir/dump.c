/* Prints the SSA form for people. */
#include "compiler/ir/ir.h"

#include <inttypes.h>

static void dump_value(const IrValue *value, Text *out)
{
    if (value->def)
        text_printf(out, "v%u", value->id);
    else if (ir_is_constant(value))
        text_printf(out, "%" PRId64,
                    value->bits == 1 ? (int64_t)value->constant : sign_extend(value->constant, value->bits));
    else
        text_add(out, value->variable ? value->variable->name : "undefined");
}

static void dump_instr(const IrInstr *instr, Text *out)
{
    text_add(out, "    ");
    for (unsigned i = 0; i < instr->result_count; i++)
        text_printf(out, "v%u:%u%s", instr->results[i]->id, instr->results[i]->bits,
                    i + 1 < instr->result_count ? ", " : " = ");
    text_add(out, instr->form ? instr->form->spelling : ir_op_name(instr->op));
    text_add(out, instr->is_signed && !instr->form ? ".signed" : "");
    if (instr->op == IR_SPECIAL)
        text_printf(out, " %s", ptx_special_name(instr->index));
    for (unsigned i = 0; i < instr->arg_count; i++) {
        text_add(out, i ? ", " : " ");
        if (instr->op == IR_PHI)
            text_printf(out, "b%u:", instr->block->preds.items[i]->id);
        dump_value(instr->args[i], out);
        if (i == 0 && instr->offset)
            text_printf(out, "%+" PRId64, instr->offset);
    }
    for (size_t i = 0; instr->op >= IR_JUMP && i < instr->block->succs.count; i++)
        text_printf(out, "%sb%u", i ? ", " : " to ", instr->block->succs.items[i]->id);
    text_add(out, "\n");
}

void ir_dump(const IrFunction *fn, Text *out)
{
    text_printf(out, "kernel %s\n", fn->source->name);
    FOR_EACH_IN (block, fn->blocks) {
        text_printf(out, "b%u:%s\n", block->id, block->loop && block->loop->header == block ? " loop" : "");
        FOR_EACH_INSTR (instr, block)
            dump_instr(instr, out);
    }
}

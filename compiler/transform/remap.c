#include "compiler/transform/remap.h"

#include "compiler/analysis/calls.h"
#include "compiler/analysis/uses.h"

/* So that neighbours' accesses to a shared array can be joined. */
enum { WIDEST_ACCESS = 16 };

Remap remap_begin(IrFunction *fn, Dim3 grid, Dim3 block)
{
    Remap remap = {.old_grid = fn->assumed.grid, .old_block = fn->assumed.block};

    FOR_ALL_INSTRS (instr, fn)
        if (instr->op == IR_SPECIAL && instr->index <= SREG_NCTAID_Z)
            VEC_PUSH(fn->arena, remap.reads, instr);
    remap.b = build_before(fn, fn->blocks.items[0]->first);
    for (unsigned axis = 0; axis < 3; axis++) {
        remap.thread[axis] = build_special(&remap.b, SREG_TID_X + axis);
        remap.block[axis] = build_special(&remap.b, SREG_CTAID_X + axis);
    }
    fn->assumed.grid = grid;
    fn->assumed.block = block;
    return remap;
}

IrValue *remap_combine(Remap *remap, IrValue *index, uint32_t factor, IrValue *addend)
{
    return build_binary(&remap->b, IR_ADD, false, build_with(&remap->b, IR_MUL, index, factor), addend);
}

void remap_keep_below(Remap *remap, IrValue *index, uint32_t limit)
{
    IrValue *is_below = build_with(&remap->b, IR_LT, index, limit);

    remap->is_wanted = remap->is_wanted ? build_binary(&remap->b, IR_AND, false, remap->is_wanted, is_below) : is_below;
}

static PtxVariables list_shared(const IrFunction *fn)
{
    PtxVariables list = {0};

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            PtxVariable *variable = instr->args[i]->variable;

            if (variable && variable->space == SPACE_SHARED && !ir_lists_variable(&list, variable))
                VEC_PUSH(fn->arena, list, variable);
        }
    }
    return list;
}

/* `to` may be `from`, so all uses are listed before the first new one is made. */
static void relocate(IrFunction *fn, const PtxVariable *from, PtxVariable *to, IrValue *offset)
{
    VEC(Use) uses = {0};

    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->arg_count; i++)
            if (instr->args[i]->variable == from)
                VEC_PUSH(fn->arena, uses, (Use){instr, i});
    VEC_FOR_EACH (use, uses) {
        Builder b = build_before(fn, use->instr->op == IR_PHI ? use_block(use)->last : use->instr);
        IrValue **arg = &use->instr->args[use->index];
        unsigned bits = (*arg)->bits;

        *arg = build_binary(&b, IR_ADD, false, ir_symbol(fn, bits, to), build_resize(&b, offset, bits, false));
    }
}

uint64_t remap_shared(Remap *remap, IrValue *which, unsigned count, uint32_t dynamic_bytes)
{
    IrFunction *fn = remap->b.fn;
    PtxVariables list = list_shared(fn);
    uint64_t dynamic_stride = align_up(dynamic_bytes, WIDEST_ACCESS);
    bool has_dynamic = false;

    VEC_FOR_EACH (item, list)
        dynamic_stride = align_up(dynamic_stride, is_dynamic_shared(*item) ? (*item)->align : 1);
    VEC_FOR_EACH (item, list) {
        PtxVariable *old = *item, *new = old;
        unsigned align = MAX(old->align, WIDEST_ACCESS);
        uint64_t stride = is_dynamic_shared(old) ? dynamic_stride : align_up(old->size, align);

        if (!is_dynamic_shared(old))
            new = unit_variable(fn->unit, arena_printf(fn->unit->arena, "%s_times%u", old->name, count), SPACE_SHARED,
                                count * stride, align);
        has_dynamic |= new == old;
        relocate(fn, old, new, build_with(&remap->b, IR_MUL, which, stride));
    }
    return has_dynamic && count > 1 ? count * dynamic_stride : dynamic_bytes;
}

static void add_exit(Remap *remap)
{
    IrFunction *fn = remap->b.fn;
    IrBlock *entry = remap->b.block, *rest = cfg_split_block(fn, remap->b.before);
    Builder test = {.fn = fn, .block = entry}, leave = {.fn = fn, .block = cfg_new_block(fn, rest->rank)};

    build_instr(&test, IR_BRANCH, 0, 1, &remap->is_wanted);
    build_instr(&leave, IR_LEAVE, 0, 0, NULL)->form = unit_form(fn->unit, "ret");
    cfg_add_edge(fn, entry, rest);
    cfg_add_edge(fn, entry, leave.block);
}

void remap_finish(Remap *remap)
{
    IrFunction *fn = remap->b.fn;

    if (remap->is_wanted)
        add_exit(remap);
    VEC_FOR_EACH (item, remap->reads) {
        PtxSpecial special = (*item)->index;
        unsigned axis = (special - SREG_TID_X) % 3;

        ir_replace(*item, special <= SREG_TID_Z     ? remap->thread[axis]
                          : special <= SREG_NTID_Z  ? ir_constant(fn, 32, dim3_along(remap->old_block, axis))
                          : special <= SREG_CTAID_Z ? remap->block[axis]
                                                    : ir_constant(fn, 32, dim3_along(remap->old_grid, axis)));
    }
    cfg_refresh(fn);
}

bool remap_can_launch(Dim3 grid, Dim3 block)
{
    return grid.x <= INT32_MAX && grid.y <= MAX_GRID_HEIGHT && grid.z <= MAX_GRID_HEIGHT &&
           block.z <= MAX_BLOCK_DEPTH && dim3_count(block) <= MAX_BLOCK_THREADS;
}

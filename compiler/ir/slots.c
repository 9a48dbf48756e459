/* SSA construction: phis at the iterated dominance frontier of a slot's SETs, then renaming down the dominator tree. */
#include "compiler/ir/slots.h"

#include "compiler/ir/cfg.h"

typedef struct {
    IrBlocks setters;
    bool needs_phis; /* some GET may see more than one SET */
    IrValue *current;
} Slot;

typedef struct {
    Slot *slot;
    IrValue *value;
    unsigned until; /* the tree number at which `value` is current again */
} Shadowed;

typedef struct {
    IrFunction *fn;
    Arena *arena;
    Slot *slots;
    VEC(Shadowed) shadowed;
} Promoter;

unsigned slots_new(IrFunction *fn, unsigned bits)
{
    VEC_PUSH(fn->arena, fn->slots, bits);
    return (unsigned)fn->slots.count - 1;
}

IrValue *slots_get(Builder *b, unsigned slot)
{
    IrInstr *get = build_instr(b, IR_GET, b->fn->slots.items[slot], 0, NULL);

    get->index = slot;
    return get->results[0];
}

void slots_set(Builder *b, unsigned slot, IrValue *value)
{
    build_instr(b, IR_SET, 0, 1, &value)->index = slot;
}

void slots_demote_phis(IrFunction *fn, IrBlock *block)
{
    FOR_EACH_PHI (phi, block) {
        unsigned slot = slots_new(fn, phi->results[0]->bits);

        for (unsigned i = 0; i < phi->arg_count; i++) {
            Builder end = build_before(fn, block->preds.items[i]->last);

            slots_set(&end, slot, phi->args[i]);
        }
        phi->op = IR_GET;
        phi->index = slot;
        phi->arg_count = 0;
    }
}

static void find_setters(Promoter *p)
{
    FOR_ALL_INSTRS (instr, p->fn) {
        if (instr->op != IR_GET && instr->op != IR_SET)
            continue;
        Slot *slot = &p->slots[instr->index];
        bool set_here = slot->setters.count && slot->setters.items[slot->setters.count - 1] == instr->block;

        if (instr->op == IR_SET && !set_here)
            VEC_PUSH(p->arena, slot->setters, instr->block);
    }
    const IrBlock **set_in = ARENA_ARRAY(p->arena, const IrBlock *, p->fn->slots.count);
    FOR_ALL_INSTRS (instr, p->fn) {
        if (instr->op == IR_SET)
            set_in[instr->index] = instr->block;
        if (instr->op != IR_GET || set_in[instr->index] == instr->block)
            continue;
        Slot *slot = &p->slots[instr->index];
        const IrBlock *only = slot->setters.count == 1 ? slot->setters.items[0] : NULL;

        slot->needs_phis |= !only || only == instr->block || !cfg_dominates(only, instr->block);
    }
}

static IrBlocks *find_frontiers(Promoter *p)
{
    IrBlocks *frontiers = ARENA_ARRAY(p->arena, IrBlocks, p->fn->blocks.count);

    FOR_EACH_IN (block, p->fn->blocks) {
        FOR_EACH_IN (pred, block->preds) {
            for (IrBlock *runner = pred; runner != block->dominator; runner = runner->dominator) {
                IrBlocks *frontier = &frontiers[runner->id];

                if (frontier->count && frontier->items[frontier->count - 1] == block)
                    break;
                VEC_PUSH(p->arena, *frontier, block);
            }
        }
    }
    return frontiers;
}

/* A new phi has its slot's number, plus one, in `index` until it is renamed. */
static void place_phis(Promoter *p)
{
    IrBlocks *frontiers = find_frontiers(p);
    unsigned *placed = ARENA_ARRAY(p->arena, unsigned, p->fn->blocks.count);

    for (unsigned i = 0; i < p->fn->slots.count; i++) {
        IrBlocks *work = &p->slots[i].setters;

        while (p->slots[i].needs_phis && work->count) {
            const IrBlocks *frontier = &frontiers[work->items[--work->count]->id];

            FOR_EACH_IN (block, *frontier) {
                if (placed[block->id] == i + 1)
                    continue;
                IrInstr *phi = ir_new_instr(p->fn, IR_PHI, (unsigned)block->preds.count, 1);

                ir_new_result(p->fn, phi, 0, p->fn->slots.items[i]);
                phi->index = placed[block->id] = i + 1;
                phi->loc = block->first->loc;
                phi->line = block->first->line;
                ir_insert(block, block->first, phi);
                VEC_PUSH(p->arena, *work, block);
            }
        }
    }
}

static IrValue *current_value(const Promoter *p, unsigned index)
{
    return p->slots[index].current ? p->slots[index].current : ir_undefined(p->fn, p->fn->slots.items[index]);
}

static void assign(Promoter *p, const IrBlock *block, unsigned index, IrValue *value)
{
    Slot *slot = &p->slots[index];

    VEC_PUSH(p->arena, p->shadowed, (Shadowed){slot, slot->current, block->tree_end});
    slot->current = value;
}

static void rename_block(Promoter *p, IrBlock *block)
{
    while (p->shadowed.count && p->shadowed.items[p->shadowed.count - 1].until <= block->tree_begin) {
        const Shadowed *outer = &p->shadowed.items[--p->shadowed.count];

        outer->slot->current = outer->value;
    }
    FOR_EACH_INSTR (instr, block) {
        if (instr->op == IR_PHI && instr->index) {
            assign(p, block, instr->index - 1, instr->results[0]);
        } else if (instr->op == IR_GET) {
            ir_replace(instr, current_value(p, instr->index));
        } else if (instr->op == IR_SET) {
            assign(p, block, instr->index, instr->args[0]);
            ir_remove(instr);
        }
    }
    FOR_EACH_IN (succ, block->succs) {
        unsigned edge = cfg_index_of(&succ->preds, block);

        FOR_EACH_PHI (phi, succ)
            if (phi->index)
                phi->args[edge] = current_value(p, phi->index - 1);
    }
}

void slots_promote(IrFunction *fn)
{
    Arena *arena = arena_new();
    Promoter p = {fn, arena, ARENA_ARRAY(arena, Slot, fn->slots.count), {0}};

    cfg_refresh(fn);
    find_setters(&p);
    place_phis(&p);

    IrBlock **order = cfg_tree_order(fn, arena);
    for (size_t i = 0; i < fn->blocks.count; i++)
        rename_block(&p, order[i]);
    FOR_EACH_IN (block, fn->blocks)
        FOR_EACH_PHI (phi, block)
            phi->index = 0;
    fn->slots.count = 0;
    cfg_refresh(fn);
    arena_free(arena);
}

/* A list scheduler. It takes the ready instruction that adds least to the pressure, where each use of a live value
 * earns its share of that value's registers; so chains that use the same constants advance together. */
#include "compiler/transform/schedule.h"

#include "compiler/analysis/liveness.h"
#include "compiler/analysis/waits.h"

enum { WINDOW = 48, MIN_INSTRS = 8 };

typedef struct {
    Arena *arena;
    Liveness liveness;
    const IrBlock *block;
    unsigned *waiting;     /* by position: arguments and effects that must come first */
    IrInstr **next_effect; /* by position */
    bool *is_placed;       /* by position */
    unsigned *remaining;   /* by value id: uses still to come; one more if it is live out */
    IrInstrs ready, order;
    bool hears_others;
} Scheduler;

/* It can be had again anywhere. */
static bool is_cheap(const IrInstr *instr)
{
    return instr->op == IR_SPECIAL || ir_reads_constant_bank(instr);
}

static int words(const IrValue *value)
{
    return value->def && value->bits > 1 ? (int)(value->bits + 31) / 32 : 0;
}

static bool is_movable(const Scheduler *s, const IrInstr *instr)
{
    return instr && instr->block == s->block && instr->op != IR_PHI && instr->op < IR_JUMP;
}

static void count_uses(Scheduler *s)
{
    FOR_EACH_INSTR (instr, s->block) {
        for (unsigned i = 0; i < instr->arg_count; i++)
            s->remaining[instr->args[i]->id] = liveness_is_out(&s->liveness, instr->args[i], s->block);
        for (unsigned i = 0; i < instr->result_count; i++)
            s->remaining[instr->results[i]->id] = liveness_is_out(&s->liveness, instr->results[i], s->block);
    }
    FOR_EACH_INSTR (instr, s->block)
        for (unsigned i = 0; instr->op != IR_PHI && i < instr->arg_count; i++)
            s->remaining[instr->args[i]->id]++;
}

/* Above the pressure at the block's start. */
static int peak_of(Scheduler *s, const IrInstrs *order)
{
    int live = 0, peak = 0;

    count_uses(s);
    VEC_FOR_EACH (instr, *order) {
        for (unsigned i = 0; i < (*instr)->arg_count; i++)
            live -= --s->remaining[(*instr)->args[i]->id] ? 0 : words((*instr)->args[i]);
        for (unsigned i = 0; i < (*instr)->result_count; i++)
            live += words((*instr)->results[i]);
        peak = MAX(peak, live);
    }
    return peak;
}

/* A cheap instruction is not scheduled; it goes just before its first use. */
static bool is_pending(const Scheduler *s, const IrValue *value)
{
    return is_movable(s, value->def) && !s->is_placed[value->def->position];
}

static double growth(const Scheduler *s, const IrInstr *instr)
{
    double sum = 0;

    for (unsigned i = 0; i < instr->result_count; i++)
        sum += words(instr->results[i]);
    for (unsigned i = 0; i < instr->arg_count; i++) {
        const IrValue *arg = instr->args[i];

        if (arg->def)
            sum += is_pending(s, arg) * words(arg) - (double)words(arg) / s->remaining[arg->id];
    }
    return sum;
}

static void release(Scheduler *s, IrInstr *instr)
{
    if (is_movable(s, instr) && --s->waiting[instr->position] == 0)
        VEC_PUSH(s->arena, s->ready, instr);
}

static void place(Scheduler *s, IrInstr *instr)
{
    for (unsigned i = 0; i < instr->arg_count; i++) {
        if (is_pending(s, instr->args[i]))
            place(s, instr->args[i]->def);
        s->remaining[instr->args[i]->id]--;
    }
    s->is_placed[instr->position] = true;
    VEC_PUSH(s->arena, s->order, instr);
    for (unsigned i = 0; !is_cheap(instr) && i < instr->result_count; i++)
        VEC_FOR_EACH (use, s->liveness.uses[instr->results[i]->id])
            release(s, use->instr);
    release(s, s->next_effect[instr->position]);
}

/* What ld.global.nc reads is constant while the kernel uses it, but another kernel may still be writing it before a
 * wait. */
static bool keeps_its_turn(const Scheduler *s, const IrInstr *instr)
{
    return instr->effects || (s->hears_others && instr->form && ptx_has(instr->form, MOD_NC));
}

static void find_dependences(Scheduler *s, const IrInstrs *original)
{
    const IrInstr *effect = NULL;

    for (size_t at = original->count; at-- > 0;) {
        IrInstr *instr = original->items[at];

        for (unsigned i = 0; i < instr->arg_count; i++)
            s->waiting[instr->position] += is_pending(s, instr->args[i]) && !is_cheap(instr->args[i]->def);
        if (keeps_its_turn(s, instr) && effect) {
            s->next_effect[instr->position] = (IrInstr *)effect;
            s->waiting[effect->position]++;
        }
        effect = keeps_its_turn(s, instr) ? instr : effect;
    }
    for (size_t at = original->count; at-- > 0;)
        if (!s->waiting[original->items[at]->position] && !is_cheap(original->items[at]))
            VEC_PUSH(s->arena, s->ready, original->items[at]);
}

/* Only the latest few to become ready are looked at, which keeps this linear. */
static IrInstr *take_best(Scheduler *s)
{
    size_t best = s->ready.count - 1;
    double least = growth(s, s->ready.items[best]);

    for (size_t at = best; at-- > 0 && at + WINDOW >= s->ready.count;) {
        double cost = growth(s, s->ready.items[at]);

        if (cost < least || (cost == least && s->ready.items[at]->position < s->ready.items[best]->position)) {
            least = cost;
            best = at;
        }
    }

    IrInstr *instr = s->ready.items[best];
    for (s->ready.count--; best < s->ready.count; best++)
        s->ready.items[best] = s->ready.items[best + 1];
    return instr;
}

static bool schedule_block(Scheduler *s, IrBlock *block)
{
    IrInstrs original = {0};

    s->block = block;
    s->order.count = 0;
    FOR_EACH_INSTR (instr, block)
        if (is_movable(s, instr))
            VEC_PUSH(s->arena, original, instr);
    if (original.count < MIN_INSTRS)
        return false;
    count_uses(s);
    find_dependences(s, &original);
    while (s->ready.count)
        place(s, take_best(s));
    VEC_FOR_EACH (instr, original)
        if (!s->is_placed[(*instr)->position])
            place(s, *instr);
    if (peak_of(s, &s->order) >= peak_of(s, &original))
        return false;
    VEC_FOR_EACH (instr, s->order) {
        ir_remove(*instr);
        ir_insert(block, block->last, *instr);
    }
    return true;
}

unsigned schedule_blocks(IrFunction *fn)
{
    Arena *arena = arena_new();
    Scheduler s = {arena,
                   liveness_find(arena, fn),
                   .waiting = ARENA_ARRAY(arena, unsigned, fn->instr_count),
                   ARENA_ARRAY(arena, IrInstr *, fn->instr_count),
                   ARENA_ARRAY(arena, bool, fn->instr_count),
                   ARENA_ARRAY(arena, unsigned, fn->value_count),
                   .hears_others = waits_outside(fn).hears_others};
    unsigned changed = 0;

    FOR_EACH_IN (block, fn->blocks)
        changed += schedule_block(&s, block);
    cfg_refresh(fn);
    ir_check(fn, "scheduling");
    arena_free(arena);
    return changed;
}

/* spill-to-shared: where ptxas would spill to the stack, the coldest values go to a slab first. The allocator chooses
 * them for lower and lower pressure until ptxas spills no more; NVIDIA's own pragma for this competes too. */
#include "compiler/context/caps.h"
#include "compiler/context/launches.h"
#include "compiler/context/slab.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/simplify.h"

enum {
    MAX_TRIES = 5,
    REUSE_DISTANCE = 16, /* a value that was in a register this few instructions ago is not loaded again */
    VENDOR_SPILLING_VERSION = 90,
};

typedef struct {
    IrValue *value;
    const IrInstr *at;
} Recent;

typedef struct {
    IrFunction *fn;
    Slab slab;
    Web *const *webs;
    unsigned value_count;
    unsigned *rows; /* by web id, plus one */
    Recent *recent; /* by value id */
} Spiller;

/* 0 if the value stays in a register. */
static unsigned row_of(const Spiller *s, const IrValue *value)
{
    return value->def && value->id < s->value_count ? s->rows[s->webs[value->id]->id] : 0;
}

/* The accesses are volatile, or ptxas would forward the stores and keep the values in registers after all. */
static IrValue *load(const Spiller *s, Builder *b, const IrValue *value)
{
    const PtxForm *form = unit_form(s->fn->unit, "ld.volatile.shared.b%u", MIN(value->bits, 32));
    int64_t offset = (int64_t)(row_of(s, value) - 1) * s->slab.stride;
    IrValue *low = build_load(b, form, s->slab.column, offset, MIN(value->bits, 32))->results[0];

    return value->bits < 64
               ? low
               : build_pack(b, low, build_load(b, form, s->slab.column, offset + s->slab.stride, 32)->results[0]);
}

static void store(const Spiller *s, Builder *b, unsigned row, IrValue *value)
{
    const PtxForm *form = unit_form(s->fn->unit, "st.volatile.shared.b%u", MIN(value->bits, 32));

    for (unsigned half = 0; 32 * half < value->bits; half++) {
        IrValue *part = value->bits == 64 ? build_field(b, value, 32 * half, 32, 32, false) : value;

        build_store(b, form, s->slab.column, (int64_t)(row - 1 + half) * s->slab.stride, &part);
    }
}

static void rewrite_instr(Spiller *s, IrInstr *instr)
{
    for (unsigned i = 0; i < instr->arg_count; i++) {
        if (!row_of(s, instr->args[i]))
            continue;

        Recent *recent = &s->recent[instr->args[i]->id];
        Builder b = build_before(s->fn, instr);
        if (!recent->at || recent->at->block != instr->block || instr->position - recent->at->position > REUSE_DISTANCE)
            recent->value = load(s, &b, instr->args[i]);
        recent->at = instr;
        instr->args[i] = recent->value;
    }
    for (unsigned i = 0; i < instr->result_count; i++) {
        if (row_of(s, instr->results[i])) {
            Builder b = build_after(s->fn, instr);

            store(s, &b, row_of(s, instr->results[i]), instr->results[i]);
            s->recent[instr->results[i]->id] = (Recent){instr->results[i], instr};
        }
    }
}

static bool needs_move(const Spiller *s, const IrInstr *phi, unsigned edge)
{
    return row_of(s, phi->results[0]) != row_of(s, phi->args[edge]) && phi->args[edge]->kind != VALUE_UNDEFINED;
}

/* All loads come before all stores, as the phis take their arguments at once. */
static void rewrite_edge(Spiller *s, IrBlock *block, unsigned edge)
{
    IrBlock *pred = block->preds.items[edge];
    IrInstrs moved = {0};

    FOR_EACH_PHI (phi, block)
        if (needs_move(s, phi, edge))
            VEC_PUSH(NULL, moved, phi);
    if (moved.count && pred->succs.count > 1)
        pred = cfg_split_edge(s->fn, pred, block);

    Builder b = build_before(s->fn, pred->last);
    VEC_FOR_EACH (phi, moved)
        if (row_of(s, (*phi)->args[edge]))
            (*phi)->args[edge] = load(s, &b, (*phi)->args[edge]);
    VEC_FOR_EACH (phi, moved)
        if (row_of(s, (*phi)->results[0]))
            store(s, &b, row_of(s, (*phi)->results[0]), (*phi)->args[edge]);
    VEC_FREE(moved);
}

static void rewrite(const PassContext *ctx, Arena *arena, IrFunction *fn, const Spills *spills)
{
    Spiller s = {fn, .webs = spills->webs, fn->value_count, ARENA_ARRAY(arena, unsigned, fn->value_count),
                 ARENA_ARRAY(arena, Recent, fn->value_count)};
    IrBlocks blocks = {arena_copy(arena, fn->blocks.items, fn->blocks.count * sizeof(IrBlock *)), fn->blocks.count, 0};
    unsigned row = 1;

    VEC_FOR_EACH (web, spills->spilled) {
        s.rows[(*web)->id] = row;
        row += ((*web)->members.items[0]->bits + 31) / 32;
    }
    s.slab = slab_new(ctx, fn, spills->words, 4);
    FOR_ALL_INSTRS (instr, fn)
        if (instr->op != IR_PHI)
            rewrite_instr(&s, instr);
    FOR_EACH_IN (block, blocks)
        for (unsigned edge = 0; edge < block->preds.count; edge++)
            rewrite_edge(&s, block, edge);
    simplify(fn);
}

static unsigned spill_bytes(const Version *version)
{
    return version->resources.spill_stores + version->resources.spill_loads;
}

/* The words that each thread can have without costing a resident block. */
static unsigned free_words(const PassContext *ctx, unsigned room_words)
{
    Resources resources = ctx->current.resources;
    unsigned warps = context_resident_warps(ctx, &resources), words = 0;

    do
        resources.shared_bytes += 4 * slab_columns(ctx);
    while (context_resident_warps(ctx, &resources) == warps && ++words < room_words);
    return words;
}

typedef struct {
    Version best;
    const char *objection; /* to the last version that drew one */
} Contest;

/* When forced, the aim is no spills at any cost; else it is speed. */
static void consider(PassContext *ctx, Version version, Contest *contest)
{
    const char *objection = context_objection(ctx, &version);

    contest->objection = objection ? objection : contest->objection;
    if (objection || spill_bytes(&version) >= spill_bytes(&ctx->current))
        return;
    if (context_is_forced(ctx) && spill_bytes(&version) != spill_bytes(&contest->best)
            ? spill_bytes(&version) < spill_bytes(&contest->best)
            : context_time(ctx, &version) < context_time(ctx, &contest->best))
        contest->best = version;
}

static unsigned spilled_words(const Version *version)
{
    const Resources *figures = &version->resources;

    return MIN(figures->stack_bytes - MIN(figures->stack_bytes, regalloc_static_bytes(version->fn, SPACE_LOCAL)),
               figures->spill_stores) /
           4;
}

/* ptxas schedules better than the pressure in the PTX suggests, so the first aim is only as far below the peak as
 * ptxas itself fell short. Only choices of more than `words` are tried. */
static void try_own_spilling(PassContext *ctx, unsigned words, unsigned most_words, Contest *contest)
{
    unsigned relief = words + spilled_words(&ctx->current) / 2 + 1;

    for (int try = 0; try < MAX_TRIES && words < most_words; try++) {
        Arena *arena = arena_new();
        IrFunction *fn = ir_clone(ctx->current.fn);
        Pressure pressure = pressure_find(arena, fn);
        Spills spills = spills_choose(arena, &pressure, pressure.peak - MIN(relief, pressure.peak), most_words);
        Version version = ctx->current;

        if (spills.words > words) {
            rewrite(ctx, arena, fn, &spills);
            version = context_measure(ctx, fn);
            consider(ctx, version, contest);
        }
        arena_free(arena);
        words = spills.words;
        /* The last word or two are often temporaries of ptxas's own, which only its pragma can move. */
        if (!spill_bytes(&version) ||
            (version.fn == contest->best.fn && version.fn != ctx->current.fn && !context_is_forced(ctx) &&
             spilled_words(&version) <= 2 && 8 * spill_bytes(&version) < spill_bytes(&ctx->current)))
            return;
        relief += MAX(spilled_words(&version) / 2, 2U + try);
        ir_free(fn == contest->best.fn ? NULL : fn);
    }
}

/* NULL where the pragma cannot be used. */
static IrFunction *with_vendor_spilling(PassContext *ctx, const IrFunction *start)
{
    if (!ctx->vendor.assemble || start->unit->module->version < VENDOR_SPILLING_VERSION || start->vendor_spilling ||
        launches_break_vendor_spilling((Dim3){hint_threads(ctx), 1, 1}))
        return NULL;

    IrFunction *fn = ir_clone(start);
    fn->vendor_spilling = true;
    assume_block(ctx, fn);
    context_announce(ctx, fn);
    return fn;
}

static void try_vendor_spilling(PassContext *ctx, IrFunction *fn, Contest *contest)
{
    if (!fn)
        return;

    Version version = context_measure(ctx, fn);
    if (version.resources.shared_bytes <= ctx->current.resources.shared_bytes + hint_shared_room(ctx, ctx->current.fn))
        consider(ctx, version, contest);
}

/* Asking ptxas takes as long as a compilation, so it is not asked about a kernel far below its limit. */
static bool may_spill(const PassContext *ctx)
{
    Arena *arena = arena_new();
    unsigned peak = pressure_find(arena, ctx->current.fn).peak;

    arena_free(arena);
    return ctx->current.is_measured || 2 * (peak + RESERVED_REGISTERS) > context_register_limit(ctx, ctx->current.fn);
}

void pass_spill_to_shared(PassContext *ctx)
{
    const char *why_not;

    if (!may_spill(ctx) || !spill_bytes(context_current(ctx))) {
        context_remark(ctx, NULL, "nothing to do: there are no spills");
        return;
    }

    unsigned room = slab_room(ctx, ctx->current.fn, &why_not) / 4, free_room = room ? free_words(ctx, room) : 0;
    Contest contest = {.best = ctx->current};
    const Version *best = &contest.best;
    IrFunction *by_vendor_alone = room ? with_vendor_spilling(ctx, ctx->current.fn) : NULL;
    Version lifted =
        context_is_forced(ctx) || !ctx->vendor.assemble ? ctx->current : caps_end_spills(ctx, ctx->current);
    consider(ctx, lifted, &contest);
    try_own_spilling(ctx, 0, free_room, &contest);
    if (room && spill_bytes(best) && best->fn != ctx->current.fn)
        try_vendor_spilling(ctx, with_vendor_spilling(ctx, best->fn), &contest);
    try_vendor_spilling(ctx, by_vendor_alone, &contest);
    if (room > free_room && spill_bytes(best) && (context_is_forced(ctx) || best->fn == ctx->current.fn))
        try_own_spilling(ctx, free_room, room, &contest);
    if (best->fn == ctx->current.fn) {
        context_remark(ctx, NULL, "declined to move %u bytes of spills: %s", spill_bytes(best),
                       !room               ? why_not
                       : contest.objection ? contest.objection
                                           : "the cost model expects no gain");
        return;
    }

    bool by_vendor = best->fn->vendor_spilling && !ctx->current.fn->vendor_spilling;
    context_adopt(ctx, *best);
    if (best->fn == lifted.fn)
        context_remark(ctx, NULL, "ptxas spilled by its own choice, and a cap of %u registers ends that",
                       lifted.fn->register_cap);
    else
        context_remark(ctx, NULL, "the coldest values live in shared memory%s",
                       by_vendor ? ", with the help of ptxas's own enable_smem_spilling" : "");
}

/* spill-to-shared: where ptxas would spill to the stack, the coldest values go to a slab first. The allocator chooses
 * them for lower and lower pressure until ptxas spills no more; NVIDIA's own pragma for this competes too. */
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
    Value *value;
    const Instr *at;
} Recent;

typedef struct {
    Function *fn;
    Slab slab;
    Web *const *webs;
    unsigned value_count;
    unsigned *rows; /* by web id, plus one */
    Recent *recent; /* by value id */
} Spiller;

/* 0 if the value stays in a register. */
static unsigned row_of(const Spiller *s, const Value *value)
{
    return value->def && value->id < s->value_count ? s->rows[s->webs[value->id]->id] : 0;
}

/* The accesses are volatile, or ptxas would forward the stores and keep the values in registers after all. */
static Value *load(const Spiller *s, Builder *b, const Value *value)
{
    const PtxForm *form = unit_form(s->fn->unit, "ld.volatile.shared.b%u", MIN(value->bits, 32));
    int64_t offset = (int64_t)(row_of(s, value) - 1) * s->slab.stride;
    Value *low = build_load(b, form, s->slab.column, offset, MIN(value->bits, 32))->results[0];

    return value->bits < 64
               ? low
               : build_pack(b, low, build_load(b, form, s->slab.column, offset + s->slab.stride, 32)->results[0]);
}

static void store(const Spiller *s, Builder *b, unsigned row, Value *value)
{
    const PtxForm *form = unit_form(s->fn->unit, "st.volatile.shared.b%u", MIN(value->bits, 32));

    for (unsigned half = 0; 32 * half < value->bits; half++) {
        Value *part = value->bits == 64 ? build_field(b, value, 32 * half, 32, 32, false) : value;

        build_store(b, form, s->slab.column, (int64_t)(row - 1 + half) * s->slab.stride, &part);
    }
}

static void rewrite_instr(Spiller *s, Instr *instr)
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

static bool needs_move(const Spiller *s, const Instr *phi, unsigned edge)
{
    return row_of(s, phi->results[0]) != row_of(s, phi->args[edge]) && phi->args[edge]->kind != VALUE_UNDEFINED;
}

/* All loads come before all stores, as the phis take their arguments at once. */
static void rewrite_edge(Spiller *s, Block *block, unsigned edge)
{
    Block *pred = block->preds.items[edge];
    Instrs moved = {0};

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

static void rewrite(const Job *job, Arena *arena, Function *fn, const Spills *spills)
{
    Spiller s = {fn, .webs = spills->webs, fn->value_count, ARENA_ARRAY(arena, unsigned, fn->value_count),
                 ARENA_ARRAY(arena, Recent, fn->value_count)};
    Blocks blocks = {arena_copy(arena, fn->blocks.items, fn->blocks.count * sizeof(Block *)), fn->blocks.count, 0};
    unsigned row = 1;

    VEC_FOR_EACH (web, spills->spilled) {
        s.rows[(*web)->id] = row;
        row += ((*web)->members.items[0]->bits + 31) / 32;
    }
    s.slab = slab_new(job, fn, spills->words, 4);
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
static unsigned free_words(const Job *job, unsigned room_words)
{
    Resources resources = job->current.resources;
    unsigned warps = job_resident_warps(job, &resources), words = 0;

    do
        resources.shared_bytes += 4 * slab_columns(job);
    while (job_resident_warps(job, &resources) == warps && ++words < room_words);
    return words;
}

/* When forced, the aim is no spills at any cost; else it is speed. */
static void consider(Job *job, Version version, Version *best)
{
    bool fewer = spill_bytes(&version) < spill_bytes(best), faster = version.time < best->time;

    if (job_objection(job, &version) || spill_bytes(&version) >= spill_bytes(&job->current))
        return;
    if (job_is_forced(job) ? fewer || (faster && spill_bytes(&version) == spill_bytes(best)) : faster)
        *best = version;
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
static void try_own_spilling(Job *job, unsigned words, unsigned most_words, Version *best)
{
    unsigned relief = words + spilled_words(&job->current) / 2 + 1;

    for (int try = 0; try < MAX_TRIES && words < most_words; try++) {
        Arena *arena = arena_new();
        Function *fn = ir_clone(job->current.fn);
        Pressure pressure = pressure_find(arena, fn);
        Spills spills = spills_choose(arena, &pressure, pressure.peak - MIN(relief, pressure.peak), most_words);
        Version version = job->current;

        if (spills.words > words) {
            rewrite(job, arena, fn, &spills);
            version = job_measure(job, fn);
            consider(job, version, best);
        }
        arena_free(arena);
        words = spills.words;
        /* The last word or two are often temporaries of ptxas's own, which only its pragma can move. */
        if (!spill_bytes(&version) ||
            (version.fn == best->fn && version.fn != job->current.fn && !job_is_forced(job) &&
             spilled_words(&version) <= 2 && 8 * spill_bytes(&version) < spill_bytes(&job->current)))
            return;
        relief += MAX(spilled_words(&version) / 2, 2U + try);
    }
}

static void try_vendor_spilling(Job *job, const Function *start, Version *best)
{
    if (!job->request->vendor.assemble || start->unit->module->version < VENDOR_SPILLING_VERSION ||
        start->vendor_spilling)
        return;

    Function *fn = ir_clone(start);
    fn->vendor_spilling = true;
    job_assume_block(job, fn);

    Version version = job_measure(job, fn);
    if (version.resources.shared_bytes <= job->current.resources.shared_bytes + job_shared_room(job, job->current.fn))
        consider(job, version, best);
}

/* Asking ptxas takes as long as a compilation, so it is not asked about a kernel far below its limit. */
static bool may_spill(const Job *job)
{
    Arena *arena = arena_new();
    unsigned peak = pressure_find(arena, job->current.fn).peak;

    arena_free(arena);
    return job->current.is_measured || 2 * (peak + RESERVED_REGISTERS) > job_register_limit(job, job->current.fn);
}

void pass_spill_to_shared(Job *job)
{
    const char *why_not;

    if (!may_spill(job) || !spill_bytes(job_current(job))) {
        job_remark(job, NULL, "nothing to do: there are no spills");
        return;
    }

    unsigned room = slab_room(job, job->current.fn, &why_not) / 4, free_room = room ? free_words(job, room) : 0;
    Version best = job->current;
    try_own_spilling(job, 0, free_room, &best);
    if (room && spill_bytes(&best) && best.fn != job->current.fn)
        try_vendor_spilling(job, best.fn, &best);
    if (room)
        try_vendor_spilling(job, job->current.fn, &best);
    if (room > free_room && spill_bytes(&best) && (job_is_forced(job) || best.fn == job->current.fn))
        try_own_spilling(job, free_room, room, &best);
    if (best.fn == job->current.fn) {
        job_remark(job, NULL, "declined to move %u bytes of spills: %s", spill_bytes(&best),
                   room ? "the cost model expects no gain" : why_not);
        return;
    }

    bool by_vendor = best.fn->vendor_spilling && !job->current.fn->vendor_spilling;
    job_adopt(job, best);
    job_remark(job, NULL, "the coldest values live in shared memory%s",
               by_vendor ? ", with the help of ptxas's own enable_smem_spilling" : "");
}

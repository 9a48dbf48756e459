/* sink-constants: keeps constants out of long-lived registers. Doubles that no instruction can hold as immediates go
 * to the constant bank; what can be had again for nothing is fetched where it is used; each block is scheduled for
 * pressure. ptxas undoes much of this at will, so only its figures count, with and without a cap on registers. */
#include "compiler/context/launches.h"
#include "compiler/context/tables.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/pool.h"
#include "compiler/transform/schedule.h"
#include "compiler/transform/simplify.h"

enum {
    MAX_POOL_ENTRIES = 512,
    CONSTANT_BANK_BYTES = 65536,
    CROWDING_WORDS = 24,
    REGISTER_STEP = 8,
    MAX_ROUNDS = 16,
    REUSE_DISTANCE = 32,
    BUSY_WARPS = 20, /* with so many, chains of doubles keep the arithmetic units busy */
};

typedef struct {
    IrFunction *fn;
    Pool pool;
    size_t pool_room;
    IrValues originals, copies; /* what the block in hand has fetched so far */
    unsigned most_words;        /* that one loop's block has fetched */
    const IrInstr *crowded;     /* in that block */
} Sinker;

/* An instruction has room for the high half of a double only. */
static bool is_wide_constant(const IrInstr *user, const IrValue *value)
{
    return ir_is_constant(value) && value->bits == 64 && (uint32_t)value->constant && user->op == IR_PTX &&
           ir_takes_float_constants(user->form);
}

static IrValue *fetch(Sinker *s, IrInstr *user, IrValue *value)
{
    Builder b = build_before(s->fn, user);

    for (size_t i = s->originals.count; i-- > 0;)
        if (s->originals.items[i] == value)
            return s->copies.items[i];
    if (s->originals.count == MAX_POOL_ENTRIES || (!value->def && s->pool.entries.count == s->pool_room))
        return value;

    IrValue *copy = value->def ? NULL : pool_load(&s->pool, &b, value);
    if (value->def) {
        IrInstr *again = ir_copy_instr(s->fn, value->def);

        build_place(&b, again);
        for (unsigned i = 0; i < again->result_count; i++)
            copy = value->def->results[i] == value ? again->results[i] : copy;
    }
    VEC_PUSH(s->fn->arena, s->originals, value);
    VEC_PUSH(s->fn->arena, s->copies, copy);
    return copy;
}

static void sink_into(Sinker *s, IrBlock *block)
{
    unsigned words = 0;

    s->originals.count = s->copies.count = 0;
    FOR_EACH_INSTR (instr, block) {
        for (unsigned i = 0; instr->op != IR_PHI && i < instr->arg_count; i++) {
            IrValue *arg = instr->args[i];

            if ((block->loop && is_wide_constant(instr, arg)) ||
                (arg->def && arg->def->block != block && ir_reads_constant_bank(arg->def)))
                instr->args[i] = fetch(s, instr, arg);
        }
    }
    VEC_FOR_EACH (value, s->originals)
        words += ((*value)->bits + 31) / 32;
    if (block->loop && words > s->most_words) {
        s->most_words = words;
        s->crowded = block->last;
    }
}

/* ptxas merges the loads of one constant, and holds it in a register from one evaluation of a polynomial to the next.
 * It cannot if each evaluation reads at another offset. The offsets are zeros that come from the pool. */
static unsigned fetch_again_in(Sinker *s, IrBlock *block)
{
    Arena *arena = arena_new();
    unsigned count = s->fn->value_count, fetched = 0;
    struct {
        IrValue *copy;
        unsigned round, position;
    } *last = ARENA_ARRAY(arena, __typeof__(*last), count);
    IrValue *zeros[MAX_ROUNDS] = {0};

    FOR_EACH_INSTR (user, block) {
        for (unsigned i = 0; user->op == IR_PTX && i < user->arg_count; i++) {
            IrValue *arg = user->args[i];
            const IrInstr *load = arg->def;

            if (!load || arg->id >= count || arg->bits != 64 || !ir_reads_constant_bank(load) ||
                load->result_count != 1 || !ir_takes_float_constants(user->form))
                continue;

            __typeof__(last) own = &last[arg->id];
            if (own->copy && user->position - own->position > REUSE_DISTANCE && own->round + 1 < MAX_ROUNDS) {
                Builder b = build_before(s->fn, user);
                unsigned round = ++own->round;

                if (!zeros[round])
                    zeros[round] =
                        build_with(&b, IR_SUB, pool_load(&s->pool, &b, ir_constant(s->fn, 64, 8 * round)), 8 * round);
                own->copy = build_load(&b, load->form, build_binary(&b, IR_ADD, false, load->args[0], zeros[round]),
                                       load->offset, 64)
                                ->results[0];
                own->copy->def->effects = 0;
                fetched++;
            }
            own->copy = user->args[i] = own->copy ? own->copy : arg;
            own->position = user->position;
        }
    }
    arena_free(arena);
    return fetched;
}

static size_t pool_room(const PtxModule *module)
{
    uint64_t used = 0;

    VEC_FOR_EACH (variable, module->variables)
        used += (*variable)->space == SPACE_CONST ? (*variable)->size + (*variable)->align : 0;
    /* Each kernel of the module may come to have a pool. */
    return used < CONSTANT_BANK_BYTES
               ? MIN((CONSTANT_BANK_BYTES - used) / 16 / module->functions.count, MAX_POOL_ENTRIES)
               : 0;
}

static unsigned peak_pressure(const IrFunction *fn)
{
    Arena *arena = arena_new();
    unsigned peak = pressure_find(arena, fn).peak;

    arena_free(arena);
    return peak;
}

static bool is_leaner(const Version *a, const Version *b)
{
    unsigned spills = a->resources.spill_stores + a->resources.spill_loads,
             other = b->resources.spill_stores + b->resources.spill_loads;

    return !a->is_refused && (spills != other ? spills < other : a->resources.registers < b->resources.registers);
}

static Version with_cap(PassContext *ctx, const IrFunction *fn, unsigned cap, Version best)
{

    if (!ctx->vendor.assemble || cap >= context_register_limit(ctx, fn))
        return best;

    IrFunction *capped = ir_clone(fn);
    capped->register_cap = cap;

    Version version = context_measure(ctx, capped);
    return is_leaner(&version, &best) ? version : best;
}

static bool is_gain(PassContext *ctx, const Version *version)
{
    const Resources *before = &ctx->current.resources, *after = &version->resources;

    if (context_is_forced(ctx))
        return !is_leaner(&ctx->current, version);
    return is_leaner(version, &ctx->current) && context_time(ctx, version) < context_time(ctx, &ctx->current) &&
           (after->spill_stores < before->spill_stores ||
            context_resident_warps(ctx, after) > context_resident_warps(ctx, before));
}

/* A last resort, since it adds a load for each use. */
static Version with_refetching(PassContext *ctx, Sinker *s, Version best)
{
    unsigned fetched = 0;

    if (!ctx->vendor.assemble || s->pool.entries.count + MAX_ROUNDS > s->pool_room)
        return best;
    s->fn = ir_clone(s->fn);
    FOR_EACH_IN (block, s->fn->blocks)
        fetched += block->loop ? fetch_again_in(s, block) : 0;
    if (2 * fetched < CROWDING_WORDS)
        return best;
    simplify_by_numbering(s->fn);
    cfg_refresh(s->fn);

    Version version = context_measure(ctx, s->fn);
    return is_leaner(&version, &best) ? version : best;
}

static void judge(PassContext *ctx, Sinker *s, unsigned scheduled)
{
    Version version = context_measure(ctx, s->fn);
    unsigned peak = peak_pressure(s->fn);

    context_current(ctx);

    /* A cap that is no tighter than what ptxas takes anyway still makes it stop hoisting. */
    if (s->most_words >= CROWDING_WORDS && version.resources.registers > 2 * peak + RESERVED_REGISTERS)
        version =
            with_cap(ctx, s->fn, (unsigned)align_up(ctx->current.resources.registers + 1, REGISTER_STEP), version);

    /* A tight one keeps it to the schedule. Below FULL_OCCUPANCY_REGISTERS that saves registers but no time. */
    unsigned cap = MAX((unsigned)align_up(peak + RESERVED_REGISTERS, REGISTER_STEP / 2),
                       context_is_forced(ctx) ? 0 : FULL_OCCUPANCY_REGISTERS);
    if (s->most_words >= CROWDING_WORDS && version.resources.registers > cap)
        version = with_cap(ctx, s->fn, context_is_forced(ctx) ? cap : (unsigned)align_up(cap, REGISTER_STEP), version);

    if (s->most_words >= CROWDING_WORDS && version.resources.registers > 2 * FULL_OCCUPANCY_REGISTERS - REGISTER_STEP &&
        (context_is_forced(ctx) || context_resident_warps(ctx, &version.resources) < BUSY_WARPS))
        version = with_refetching(ctx, s, version);

    const char *objection = context_objection(ctx, &version);
    if (objection || !is_gain(ctx, &version)) {
        context_remark(ctx, NULL, "declined: %s",
                       objection ? objection : "the registers that ptxas takes would not fall enough to matter");
        return;
    }
    context_adopt(ctx, version);
    context_remark(ctx, s->crowded,
                   "%zu constants went to the constant bank, and %u blocks were scheduled for pressure",
                   s->pool.entries.count, scheduled);
}

/* The doublewords that are read from fixed places in a table. */
static unsigned count_coefficients(const Object *object)
{
    unsigned count = 0;

    VEC_FOR_EACH (access, object->accesses)
        if ((*access)->op == IR_LOAD && (*access)->args[0]->variable && ir_element_bytes(*access) == 8)
            count += (*access)->result_count;
    return count;
}

/* Coefficients in global memory can leave the registers only as constants. */
static void build_in_tables(PassContext *ctx, IrFunction *fn)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    size_t tables = fn->assumed.tables.count;

    VEC_FOR_EACH (object, memory.objects) {
        PtxVariable *table = object->variable;

        if (table->space != SPACE_GLOBAL || !table->bytes || table->relocations.count || !fn->loops.count ||
            2 * count_coefficients(object) < CROWDING_WORDS || !tables_only_host_may_write(ctx, &memory, table))
            continue;
        if (hint_host_keeps(ctx, table))
            assume_table(ctx, fn, table);
        else
            context_remark(ctx, object->accesses.items[0],
                           "the values of %s take registers only because the host may rewrite them; declare it const "
                           "or __constant__, or mark it frozen",
                           context_variable_name(ctx, table));
    }
    arena_free(arena);
    if (fn->assumed.tables.count > tables)
        simplify(fn);
}

void pass_sink_constants(PassContext *ctx)
{
    Sinker s = {ir_clone(ctx->current.fn), .pool_room = pool_room(ctx->current.fn->unit->module)};

    build_in_tables(ctx, s.fn);

    unsigned peak = peak_pressure(s.fn);
    bool overflows = peak + RESERVED_REGISTERS > context_register_limit(ctx, s.fn);

    FOR_EACH_IN (block, s.fn->blocks)
        sink_into(&s, block);
    if (!context_is_forced(ctx) && s.most_words < CROWDING_WORDS && !overflows) {
        context_remark(ctx, NULL, "nothing to do: no loop is crowded with constants, and the registers suffice");
        return;
    }
    ir_remove_dead(s.fn);
    cfg_refresh(s.fn);

    unsigned scheduled = schedule_blocks(s.fn);
    if (s.pool.entries.count || s.most_words >= CROWDING_WORDS || peak_pressure(s.fn) < peak)
        judge(ctx, &s, scheduled);
    else
        context_remark(ctx, NULL, "nothing to do: moving constants and instructions does not lower the pressure");
}

/* sink-constants: keeps constants out of long-lived registers. Doubles that no instruction can hold as immediates go
 * to the constant bank; what can be had again for nothing is fetched where it is used; each block is scheduled for
 * pressure. ptxas undoes much of this at will, so only its figures count, with and without a cap on registers. */
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/pool.h"
#include "compiler/transform/schedule.h"

enum {
    MAX_POOL_ENTRIES = 512,
    CONSTANT_BANK_BYTES = 65536,
    CROWDING_WORDS = 24,
    REGISTER_STEP = 8,
    FULL_OCCUPANCY_REGISTERS = 32
};

typedef struct {
    Function *fn;
    Pool pool;
    size_t pool_room;
    Values originals, copies; /* what the block in hand has fetched so far */
    unsigned most_words;      /* that one loop's block has fetched */
    const Instr *crowded;     /* in that block */
} Sinker;

/* An instruction has room for the high half of a double only. */
static bool is_wide_constant(const Instr *user, const Value *value)
{
    return ir_is_constant(value) && value->bits == 64 && (uint32_t)value->constant && user->op == IR_PTX &&
           ir_takes_float_constants(user->form);
}

static Value *fetch(Sinker *s, Instr *user, Value *value)
{
    Builder b = build_before(s->fn, user);

    for (size_t i = s->originals.count; i-- > 0;)
        if (s->originals.items[i] == value)
            return s->copies.items[i];
    if (s->originals.count == MAX_POOL_ENTRIES || (!value->def && s->pool.entries.count == s->pool_room))
        return value;

    Value *copy = value->def ? NULL : pool_load(&s->pool, &b, value);
    if (value->def) {
        Instr *again = ir_copy_instr(s->fn, value->def);

        build_place(&b, again);
        for (unsigned i = 0; i < again->result_count; i++)
            copy = value->def->results[i] == value ? again->results[i] : copy;
    }
    VEC_PUSH(s->fn->unit->arena, s->originals, value);
    VEC_PUSH(s->fn->unit->arena, s->copies, copy);
    return copy;
}

static void sink_into(Sinker *s, Block *block)
{
    unsigned words = 0;

    s->originals.count = s->copies.count = 0;
    FOR_EACH_INSTR (instr, block) {
        for (unsigned i = 0; instr->op != IR_PHI && i < instr->arg_count; i++) {
            Value *arg = instr->args[i];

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

static unsigned peak_pressure(const Function *fn)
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

static Version with_cap(Job *job, const Function *fn, unsigned cap, Version best)
{

    if (!job->request->vendor.assemble || cap >= job_register_limit(job, fn))
        return best;

    Function *capped = ir_clone(fn);
    capped->register_cap = cap;

    Version version = job_measure(job, capped);
    return is_leaner(&version, &best) ? version : best;
}

static bool is_gain(Job *job, const Version *version)
{
    const Resources *before = &job->current.resources, *after = &version->resources;

    if (job_is_forced(job))
        return !is_leaner(&job->current, version);
    return is_leaner(version, &job->current) && version->time < job->current.time &&
           (after->spill_stores < before->spill_stores ||
            job_resident_warps(job, after) > job_resident_warps(job, before));
}

static void judge(Job *job, const Sinker *s, unsigned scheduled)
{
    Version version = job_measure(job, s->fn);
    unsigned peak = peak_pressure(s->fn);

    job_current(job);

    /* A cap that is no tighter than what ptxas takes anyway still makes it stop hoisting. */
    if (s->most_words >= CROWDING_WORDS && version.resources.registers > 2 * peak + RESERVED_REGISTERS)
        version =
            with_cap(job, s->fn, (unsigned)align_up(job->current.resources.registers + 1, REGISTER_STEP), version);

    /* A tight one keeps it to the schedule. Below FULL_OCCUPANCY_REGISTERS that saves registers but no time. */
    unsigned cap = MAX((unsigned)align_up(peak + RESERVED_REGISTERS, REGISTER_STEP / 2),
                       job_is_forced(job) ? 0 : FULL_OCCUPANCY_REGISTERS);
    if (s->most_words >= CROWDING_WORDS && version.resources.registers > cap)
        version = with_cap(job, s->fn, job_is_forced(job) ? cap : (unsigned)align_up(cap, REGISTER_STEP), version);

    const char *objection = job_objection(job, &version);
    if (objection || !is_gain(job, &version)) {
        job_remark(job, NULL, "declined: %s",
                   objection ? objection : "the registers that ptxas takes would not fall enough to matter");
        return;
    }
    job_adopt(job, version);
    job_remark(job, s->crowded, "%zu constants went to the constant bank, and %u blocks were scheduled for pressure",
               s->pool.entries.count, scheduled);
}

void pass_sink_constants(Job *job)
{
    Sinker s = {ir_clone(job->current.fn), .pool_room = pool_room(job->current.fn->unit->module)};
    unsigned peak = peak_pressure(s.fn);
    bool overflows = peak + RESERVED_REGISTERS > job_register_limit(job, s.fn);

    FOR_EACH_IN (block, s.fn->blocks)
        sink_into(&s, block);
    if (!job_is_forced(job) && s.most_words < CROWDING_WORDS && !overflows) {
        job_remark(job, NULL, "nothing to do: no loop is crowded with constants, and the registers suffice");
        return;
    }
    ir_remove_dead(s.fn);
    cfg_refresh(s.fn);

    unsigned scheduled = schedule_blocks(s.fn);
    if (s.pool.entries.count || s.most_words >= CROWDING_WORDS || peak_pressure(s.fn) < peak)
        judge(job, &s, scheduled);
    else
        job_remark(job, NULL, "nothing to do: moving constants and instructions does not lower the pressure");
}

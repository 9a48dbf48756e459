/* Launch facts, and the judging of offers. */
#include "compiler/context/context.h"

#include "compiler/analysis/memory.h"
#include "compiler/emit/emit.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum { USUAL_THREADS = 256 };

bool job_is_forced(const Job *job)
{
    return job->request->passes.mode[job->pass] == PASS_ON;
}

Dim3 job_block(const Job *job)
{
    const PtxFunction *source = job->current.fn->source;
    Dim3 block = job->request->launch.block;

    /* A launch that breaks the kernel's bounds must go on failing. */
    if (source->reqntid.x || dim3_count(block) > (source->maxntid.x ? dim3_count(source->maxntid) : MAX_BLOCK_THREADS))
        return source->reqntid;
    return dim3_count(block) ? block : (Dim3){0};
}

unsigned job_threads(const Job *job)
{
    uint64_t threads = dim3_count(job_block(job).x ? job_block(job) : job->current.fn->source->maxntid);

    return threads <= MAX_BLOCK_THREADS ? (unsigned)threads : 0;
}

unsigned job_register_limit(const Job *job, const Function *fn)
{
    PtxFunction header = *fn->source;

    if (fn->assumed.block.x)
        header.reqntid = fn->assumed.block;
    if (fn->register_cap)
        header.maxnreg = fn->register_cap;
    return regalloc_limit(&header, job->arch, job->request->max_registers);
}

bool job_assume_block(const Job *job, Function *fn)
{
    Dim3 block = job_block(job);

    if (!block.x || fn->assumed.block.x)
        return block.x;

    /* .reqntid switches --maxrregcount off, and may stand for fewer threads than .maxntid did. */
    unsigned limit = job_register_limit(job, fn);
    fn->assumed.block = block;
    if (job_register_limit(job, fn) > limit)
        fn->register_cap = limit;
    job_note(fn, "block = %u, %u, %u", block.x, block.y, block.z);
    return true;
}

static bool reads_special(const PtxFunction *function, const char *part)
{
    VEC_FOR_EACH (instr, function->instrs)
        for (unsigned i = 0; i < instr->operand_count; i++)
            if (instr->operands[i].kind == OPERAND_SPECIAL && strstr(instr->operands[i].text, part))
                return true;
    return false;
}

unsigned job_shared_room(const Job *job, const Function *fn)
{
    const LaunchFacts *launch = &job->request->launch;
    uint64_t used = (uint64_t)regalloc_static_bytes(fn, SPACE_SHARED) + launch->dynamic_shared_bytes;

    VEC_FOR_EACH (variable, fn->unit->module->variables)
        if ((*variable)->space == SPACE_SHARED && (*variable)->size == 0)
            used = (!launch->block.x || launch->dynamic_shared_unknown) &&
                           memory_is_named_by(fn->unit->module, fn->source, *variable)
                       ? UINT32_MAX
                       : used + (*variable)->align;
    return used < MAX_STATIC_SHARED_BYTES ? MAX_STATIC_SHARED_BYTES - (unsigned)used : 0;
}

bool job_is_declared_const(Job *job, const PtxVariable *variable)
{
    static const bool answers[] = {false, true};
    const Vendor *vendor = &job->request->vendor;
    const bool *answer = names_get(&job->const_answers, variable->name);

    if (!answer) {
        answer = &answers[vendor->is_const && vendor->is_const(vendor->context, variable->name)];
        names_put(job->arena, &job->const_answers, variable->name, (void *)answer);
    }
    return *answer;
}

bool job_is_frozen(const Job *job, const PtxVariable *variable)
{
    VEC_FOR_EACH (name, job->request->frozen)
        if (text_equal(*name, variable->name))
            return true;
    return false;
}

const char *job_print(Arena *arena, const PtxModule *module, Function *const *bodies, const PtxFunction *only)
{
    PtxModule copy = *module;
    Text text = {0};

    copy.variables.capacity = copy.variables.count;
    copy.functions = (__typeof__(copy.functions)){0};
    VEC_FOR_EACH (item, module->functions) {
        PtxFunction *function = *item;

        if (bodies && bodies[function->id]) {
            VEC_FOR_EACH (note, bodies[function->id]->assumed.notes)
                text_printf(&text, "// kfarm: %s relies on: %s\n", function->name, *note);
            function = emit_function(bodies[function->id], &copy);
        }
        if (!only || *item == only || !function->is_entry || function->declared_early)
            VEC_PUSH(arena, copy.functions, function);
    }
    ptx_print(&copy, &text);
    return text_finish(&text, arena);
}

/* NULL for `body` is the kernel as it came. */
static Version measure(Job *job, Function *fn, Function *body)
{
    const Vendor *vendor = &job->request->vendor;
    Version version = {.fn = fn, .is_measured = true};

    if (vendor->assemble) {
        Arena *arena = arena_new();
        Function **bodies = ARENA_ARRAY(arena, Function *, fn->unit->module->functions.count);

        bodies[fn->source->id] = body;
        version.is_refused = !vendor->assemble(vendor->context, job_print(arena, fn->unit->module, bodies, fn->source),
                                               fn->source->name, &version.resources);
        arena_free(arena);
    } else {
        version.resources = regalloc_estimate(fn, job_register_limit(job, fn));
    }
    version.time = cost_time(job, fn, &version.resources);
    return version;
}

Version job_measure(Job *job, Function *fn)
{
    const char *problem = ir_validate(fn);

    if (problem) {
        job_remark(job, NULL, "internal error, so the change is dropped: %s", problem);
        return (Version){.fn = fn, .is_measured = true, .is_refused = true};
    }
    approximations_keep(fn);
    return measure(job, fn, fn);
}

const Version *job_current(Job *job)
{
    if (!job->current.is_measured)
        job->current = measure(job, job->current.fn, NULL);
    return &job->current;
}

unsigned job_resident_warps(const Job *job, const Resources *resources)
{
    unsigned threads = job_threads(job) ? job_threads(job) : USUAL_THREADS;
    uint64_t shared = (uint64_t)resources->shared_bytes + job->request->launch.dynamic_shared_bytes;

    return occupancy_blocks(job->arch, threads, resources->registers, shared) *
           ((threads + WARP_THREADS - 1) / WARP_THREADS);
}

static unsigned largest_block(const Job *job, const Resources *resources)
{
    unsigned threads = MAX_BLOCK_THREADS;

    while (threads && !occupancy_blocks(job->arch, threads, resources->registers, 0))
        threads -= WARP_THREADS;
    return threads;
}

const char *job_objection(Job *job, const Version *version)
{
    const Resources *before = &job_current(job)->resources, *after = &version->resources;
    const PtxFunction *source = version->fn->source;

    if (version->is_refused || job->current.is_refused)
        return "ptxas refuses the result";
    if (job_resident_warps(job, before) && !job_resident_warps(job, after))
        return "the block would no longer fit on a multiprocessor";
    if (job_resident_warps(job, after) < job_resident_warps(job, before) && reads_special(source, "%envreg"))
        return "fewer blocks would be resident, and a cooperative launch needs them all";
    if (after->shared_bytes != before->shared_bytes && reads_special(source, "total_smem"))
        return "the kernel reads the size of its shared memory";
    if (!job_is_forced(job) && !job_threads(job) && largest_block(job, after) < largest_block(job, before))
        return "large blocks would no longer launch; give the block's shape or launch bounds";
    return NULL;
}

static void describe_move(Text *text, const char *name, unsigned before, unsigned after)
{
    if (before != after)
        text_printf(text, "%s%s %u -> %u", text->length ? ", " : "", name, before, after);
}

static const char *describe_moves(const Job *job, const Resources *before, const Resources *after)
{
    Text text = {0};

    describe_move(&text, "registers", before->registers, after->registers);
    describe_move(&text, "spill bytes", before->spill_stores + before->spill_loads,
                  after->spill_stores + after->spill_loads);
    describe_move(&text, "stack bytes", before->stack_bytes, after->stack_bytes);
    describe_move(&text, "shared bytes", before->shared_bytes, after->shared_bytes);
    describe_move(&text, "resident warps", job_resident_warps(job, before), job_resident_warps(job, after));
    if (!text.length)
        text_add(&text, "the same resources");
    text_add(&text, job->request->vendor.assemble ? "" : " (estimate)");
    return text_finish(&text, job->arena);
}

void job_adopt(Job *job, Version version)
{
    job_remark(job, NULL, "applied: %s", describe_moves(job, &job_current(job)->resources, &version.resources));
    job->current = version;
    job->changed = true;
}

bool job_offer(Job *job, Function *fn, const char *what)
{
    Version version = job_measure(job, fn);
    const char *objection = job_objection(job, &version);

    if (!objection && !job_is_forced(job) && version.time > job->current.time)
        objection = arena_printf(job->arena, "the cost model expects no gain: %s",
                                 describe_moves(job, &job->current.resources, &version.resources));
    if (objection) {
        job_remark(job, NULL, "declined to %s: %s", what, objection);
        return false;
    }
    job_adopt(job, version);
    return true;
}

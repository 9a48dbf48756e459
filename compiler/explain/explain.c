/* What --explain adds to the passes' remarks. */
#include "compiler/analysis/indices.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/frames.h"

#include <string.h>

enum { MAX_PLACES = 12 };

typedef struct {
    const char *place;
    unsigned words;
} Source;

static int by_words(const void *a, const void *b)
{
    const Source *x = a, *y = b;

    return x->words != y->words ? (int)y->words - (int)x->words : strcmp(x->place, y->place);
}

/* PTX has no names for values, so they go by the lines that compute them. A phi goes by what comes round to it. */
static const Instr *origin(const Value *value)
{
    const Instr *def = value->def;

    for (int depth = 0; def->op == IR_PHI && depth < MAX_PLACES; depth++) {
        const Instr *latest = NULL;

        for (unsigned i = 0; i < def->arg_count; i++)
            if (def->args[i]->def && (!latest || def->args[i]->def->position > latest->position))
                latest = def->args[i]->def;
        def = latest ? latest : def;
    }
    return def;
}

static void explain_pressure(Job *job, Arena *arena)
{
    Pressure pressure = pressure_find(arena, job->current.fn);
    VEC(Source) sources = {0};
    Text text = {0};

    FOR_ALL_INSTRS (instr, job->current.fn) {
        for (unsigned i = 0; i < instr->result_count; i++) {
            if (!pressure_is_live(&pressure, instr->results[i], pressure.peak_at))
                continue;

            const char *place = job_place(job, origin(instr->results[i]));
            size_t at = 0;
            while (at < sources.count && !text_equal(sources.items[at].place, place))
                at++;
            if (at == sources.count)
                VEC_PUSH(arena, sources, (Source){place, 0});
            sources.items[at].words += pressure.size[instr->results[i]->id];
        }
    }
    if (sources.count)
        qsort(sources.items, sources.count, sizeof(Source), by_words);
    for (size_t i = 0; i < MIN(sources.count, MAX_PLACES); i++)
        text_printf(&text, "%s %u from %s", i ? "," : "; live there:", sources.items[i].words, sources.items[i].place);
    job_remark(job, pressure.peak_at, "register pressure peaks at %u (estimate)%s%s", pressure.peak, text_string(&text),
               sources.count > MAX_PLACES ? ", and more" : "");
    text_free(&text);
}

/* The call that an escaping store is an argument of. */
static const PtxFunction *receiver(const Instr *escape)
{
    while (escape && !ir_is_ptx(escape, OP_CALL) && (escape->op != IR_STORE || escape->form->space == SPACE_PARAM))
        escape = escape->next;
    return escape ? ir_callee(escape) : NULL;
}

static void explain_escape(Job *job, const Object *object, const char *name, bool is_indexed)
{
    const PtxFunction *callee = receiver(object->escape);

    if (callee && !is_indexed && text_equal(callee->name, "vprintf"))
        job_remark(job, object->escape, "%s is harmless: it holds the arguments of printf", name);
    else if (callee && !is_indexed && text_starts_with(callee->name, "__internal"))
        job_remark(job, object->escape, "%s is harmless: only the slow path of a math function uses it", name);
    else if (callee)
        job_remark(job, object->escape, "%s stays in local memory: its address is passed to %s", name, callee->name);
    else
        job_remark(job, object->escape, "%s stays in local memory: its address is stored, compared or passed on", name);
}

static void explain_index(Job *job, Arena *arena, const Memory *memory, const Instr *access, const char *name)
{
    Index index = index_of(arena, memory, access);

    if (index.data || index.thread)
        job_remark(job, access, "%s stays in local memory: this index depends on a value from %s", name,
                   job_place(job, index.data ? index.data : index.thread));
    else if (index.tables.count)
        job_remark(job, access, "%s stays in local memory: this index is read from the table %s", name,
                   job_variable_name(job, index.tables.items[0]));
    else if (index.loops.count)
        job_remark(job, access, "%s stays in local memory: this index follows the loop at %s, which was not unrolled",
                   name, job_place(job, index.loops.items[0]->header->last));
    else
        job_remark(job, access, "%s stays in local memory: this index depends on the branches taken", name);
}

static void explain_array(Job *job, Arena *arena, const Memory *memory, const Ranges *ranges, const Object *object)
{
    const char *name = job_variable_name(job, object->variable);
    const Instr *special = memory_find_special_access(object), *computed = NULL;

    for (size_t i = 0; !special && i < object->accesses.count; i++) {
        Instr *access = object->accesses.items[i];
        Range range = ranges_of_address(ranges, access);

        if (range.low != range.high &&
            (!computed || (!index_of(arena, memory, computed).data && index_of(arena, memory, access).data)))
            computed = access;
    }
    if (object->escape)
        explain_escape(job, object, name, computed);
    else if (memory_is_trig_scratch(memory, object))
        job_remark(job, object->accesses.items[0], "%s is harmless: only the slow path of sin or cos uses it", name);
    else if (special)
        job_remark(job, special, "%s stays in local memory: this access is volatile, or may be to something else",
                   name);
    else if (computed)
        explain_index(job, arena, memory, computed, name);
    else if (object->accesses.count)
        job_remark(job, object->accesses.items[0],
                   "%s has only constant indices, so ptxas may yet keep it in registers", name);
}

void explain_kernel(Job *job)
{
    Arena *arena = arena_new();
    Function *fn = ir_clone(job->current.fn);

    frames_split(fn);

    Memory memory = memory_find(arena, fn);
    const Ranges *ranges = ranges_find(arena, fn);
    const Resources *figures = &job_current(job)->resources;

    job_remark(job, NULL, "%u registers, %u bytes of spills, %u of stack and %u of shared memory (%s)",
               figures->registers, figures->spill_stores + figures->spill_loads, figures->stack_bytes,
               figures->shared_bytes, job->request->vendor.assemble ? "ptxas" : "estimate");
    explain_pressure(job, arena);
    VEC_FOR_EACH (object, memory.objects)
        if (object->space == SPACE_LOCAL)
            explain_array(job, arena, &memory, ranges, object);
    arena_free(arena);
}

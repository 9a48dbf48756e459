/* First what each function does is summed up, whoever runs it. Then the kernel's own waits are held against the blocks
 * that its threads run together. */
#include "compiler/analysis/waits.h"

#include "compiler/analysis/calls.h"
#include "compiler/analysis/progress.h"
#include "compiler/analysis/uniformity.h"
#include "compiler/ir/import.h"

enum { BARRIER_NUMBERS = 16, ALL_BARRIERS = (1 << BARRIER_NUMBERS) - 1, MAX_CALL_DEPTH = 64 };

/* Whose stores a load can see. */
enum { FROM_BLOCK = 1, FROM_GRID = 2, FROM_ANYONE = FROM_BLOCK | FROM_GRID };

typedef struct {
    uint32_t barriers; /* a bit for each number */
    bool staggers;     /* it orders accesses by other means than those barriers, or exits */
    bool meets_lanes;  /* it waits for lanes of its warp, as a shuffle does */
    bool acquires;     /* it has a fence, or a load that acts as one */
    bool awaits_grid;  /* it waits for an earlier kernel */
    unsigned renews;   /* it has a fence or a pause, after which a plain load may see their stores */
    unsigned listens;  /* it uses a value that another thread may be writing at that time */
    unsigned polls;    /* it does so in a loop, whose course may depend on the value */
} Habits;

static const Habits any_habits = {ALL_BARRIERS, true, true, true, true, FROM_ANYONE, FROM_ANYONE, FROM_ANYONE};

typedef struct {
    Arena *arena;
    IrUnit *unit;
    Habits **of_callee; /* by function id */
    bool *is_open;      /* by function id: it is being summed up */
    unsigned depth;
    bool recurses;
} Survey;

static void add_habits(Habits *sum, Habits more)
{
    sum->barriers |= more.barriers;
    sum->staggers |= more.staggers;
    sum->meets_lanes |= more.meets_lanes;
    sum->acquires |= more.acquires;
    sum->awaits_grid |= more.awaits_grid;
    sum->renews |= more.renews;
    sum->listens |= more.listens;
    sum->polls |= more.polls;
}

static bool is_barrier(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_BAR) || ir_is_ptx(instr, OP_BARRIER);
}

static bool is_fence(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_FENCE) || ir_is_ptx(instr, OP_MEMBAR);
}

static bool can_repeat(const IrFunction *fn, const IrInstr *instr)
{
    return instr->block->loop || fn->irreducible;
}

/* The number is the first operand that is read. */
static uint32_t barrier_numbers(const IrInstr *barrier)
{
    unsigned at = ptx_has(barrier->form, MOD_RED);
    const PtxInstr *source = barrier->source;
    uint64_t number = BARRIER_NUMBERS;

    if (source && at < source->operand_count && source->operands[at].kind == OPERAND_INTEGER)
        number = source->operands[at].bits;
    else if (barrier->arg_count && ir_is_constant(barrier->args[0]))
        number = barrier->args[0]->constant;
    return number < BARRIER_NUMBERS ? UINT32_C(1) << number : ALL_BARRIERS;
}

static Habits habits_of_function(Survey *survey, const IrFunction *fn);

static Habits habits_of_callee(Survey *survey, const PtxFunction *callee)
{
    if (callee && calls_is_runtime(callee))
        return (Habits){0};
    if (!callee || !callee->has_body || survey->depth == MAX_CALL_DEPTH)
        return any_habits;
    survey->recurses |= survey->is_open[callee->id];
    if (survey->of_callee[callee->id])
        return *survey->of_callee[callee->id];

    Habits *habits = survey->of_callee[callee->id] = ARENA_NEW(survey->arena, Habits);
    IrFunction *body = ir_find_obstacle(callee) ? NULL : ir_import(survey->unit, callee);
    survey->is_open[callee->id] = true;
    survey->depth++;
    *habits = body ? habits_of_function(survey, body) : any_habits;
    survey->depth--;
    survey->is_open[callee->id] = false;
    ir_free(body);
    return *habits;
}

/* Old code polls with plain loads, and keeps them in the loop with a fence or a pause. A fence for the block alone
 * leaves other blocks' stores unseen. */
static unsigned renewed_by(const IrInstr *instr)
{
    if (!is_fence(instr) && !ir_is_ptx(instr, OP_NANOSLEEP))
        return 0;
    return ptx_has(instr->form, MOD_CTA) ? FROM_BLOCK : FROM_ANYONE;
}

/* All but what a load hears, which depends on the uses of its result. */
static Habits habits_of_instr(Survey *survey, const IrFunction *fn, const IrInstr *instr)
{
    const PtxForm *form = instr->form;

    if (!form)
        return (Habits){0};
    if (ir_is_ptx(instr, OP_CALL)) {
        Habits habits = habits_of_callee(survey, ir_callee(instr));

        habits.polls |= can_repeat(fn, instr) ? habits.listens : 0;
        return habits;
    }
    if (is_barrier(instr) && !ptx_has(form, MOD_WARP) && !ptx_has(form, MOD_CLUSTER))
        return (Habits){.barriers = barrier_numbers(instr)};
    if (is_barrier(instr) || ir_is_ptx(instr, OP_MBARRIER))
        return (Habits){.staggers = true, .meets_lanes = ptx_has(form, MOD_WARP)};
    return (Habits){
        .staggers = form->op == OP_EXIT && !fn->source->is_entry,
        /* All lanes must be at one and the same .aligned instruction, so none waits there for another place. */
        .meets_lanes = instr->effects & PTX_CONVERGENT && ptx_has(form, MOD_SYNC) && !ptx_has(form, MOD_ALIGNED),
        .acquires = is_fence(instr) || ptx_has(form, MOD_ACQUIRE) || ptx_has(form, MOD_ACQ_REL),
        .awaits_grid = form->op == OP_GRIDDEPCONTROL,
        .renews = renewed_by(instr)};
}

/* Whose stores the function's plain loads may come to see when they are repeated. */
static unsigned find_renewed(Survey *survey, const IrFunction *fn)
{
    unsigned renewed = 0;

    FOR_ALL_INSTRS (instr, fn)
        if (can_repeat(fn, instr) || !fn->source->is_entry)
            renewed |= habits_of_instr(survey, fn, instr).renews;
    return renewed;
}

static unsigned heard_by(const IrInstr *instr, unsigned renewed)
{
    if (!instr->result_count || !(instr->effects & PTX_READS))
        return 0;

    unsigned from = instr->effects & PTX_ORDERS ? FROM_ANYONE : renewed;
    PtxSpace space = instr->form->space;
    if (space == SPACE_GENERIC || space == SPACE_GLOBAL)
        return from;
    return space == SPACE_SHARED || space == SPACE_SHARED_CLUSTER ? from & FROM_BLOCK : 0;
}

/* A value steers a loop through a branch, or through memory that a later load reads back. */
static bool may_steer(const IrInstr *user, unsigned index)
{
    bool is_address = index < 64 && user->addresses >> index & 1;

    return user->op == IR_BRANCH || user->op == IR_SWITCH || (user->effects & PTX_WRITES && !is_address);
}

/* By value id: what it may be made from, of all that is heard in loops. */
static unsigned *trace_heard(Arena *arena, const IrFunction *fn, unsigned renewed)
{
    unsigned *heard = ARENA_ARRAY(arena, unsigned, fn->value_count);

    for (bool changed = true; changed;) {
        changed = false;
        FOR_ALL_INSTRS (instr, fn) {
            unsigned from = can_repeat(fn, instr) ? heard_by(instr, renewed) : 0;

            for (unsigned i = 0; i < instr->arg_count; i++)
                from |= heard[instr->args[i]->id];
            for (unsigned i = 0; i < instr->result_count; i++) {
                changed |= (from & ~heard[instr->results[i]->id]) != 0;
                heard[instr->results[i]->id] |= from;
            }
        }
    }
    return heard;
}

/* No instruction shows the use of such a result. */
static bool returns_in_register(const PtxFunction *function)
{
    return function->results.count && function->results.items[0]->space == SPACE_REG;
}

/* Gives the first instruction at which polling shows in `poll`, unless that is NULL. */
static Habits find_listening(Survey *survey, const IrFunction *fn, const IrInstr **poll)
{
    Arena *arena = arena_new();
    unsigned renewed = find_renewed(survey, fn);
    const unsigned *heard = trace_heard(arena, fn, renewed);
    const bool *may_wait = progress_find_open_ended(arena, fn);
    Habits habits = {0};

    FOR_ALL_INSTRS (user, fn) {
        habits.listens |= returns_in_register(fn->source) ? heard_by(user, renewed) : 0;
        for (unsigned i = 0; i < user->arg_count; i++) {
            const IrValue *arg = user->args[i];

            habits.listens |= arg->def ? heard_by(arg->def, renewed) : 0;
            habits.polls |= may_wait[user->block->id] && may_steer(user, i) ? heard[arg->id] : 0;
            if (poll && !*poll && habits.polls)
                *poll = user;
        }
    }
    arena_free(arena);
    return habits;
}

static Habits habits_of_function(Survey *survey, const IrFunction *fn)
{
    Habits habits = find_listening(survey, fn, NULL);

    FOR_ALL_INSTRS (instr, fn)
        add_habits(&habits, habits_of_instr(survey, fn, instr));
    return habits;
}

/* Recursion is a loop that no single function shows. Within it, a function's sum may lack its callers' habits, so
 * every callee is given those of all. */
static Survey survey_callees(Arena *arena, const IrFunction *kernel)
{
    size_t count = kernel->unit->module->functions.count;
    Survey survey = {arena, kernel->unit, ARENA_ARRAY(arena, Habits *, count),
                     .is_open = ARENA_ARRAY(arena, bool, count)};
    Habits all = {0};

    FOR_ALL_INSTRS (instr, kernel)
        if (ir_is_ptx(instr, OP_CALL))
            add_habits(&all, habits_of_callee(&survey, ir_callee(instr)));
    all.polls |= all.listens;
    for (size_t id = 0; survey.recurses && id < count; id++)
        survey.of_callee[id] = arena_copy(arena, &all, sizeof(all));
    return survey;
}

WaitsOutside waits_outside(const IrFunction *fn)
{
    Arena *arena = arena_new();
    Survey survey = survey_callees(arena, fn);
    Habits habits = habits_of_function(&survey, fn);
    bool polls = habits.polls & FROM_GRID;

    arena_free(arena);
    /* Cooperative groups find their grid through %envreg. */
    return (WaitsOutside){polls || calls_may_read_special(fn->unit->module, fn->source, "%envreg"),
                          polls || habits.awaits_grid || (habits.listens & FROM_GRID && habits.acquires)};
}

/* By block id: some barrier may lie ahead. */
static bool *find_before_barriers(Survey *survey, const IrFunction *fn)
{
    bool *before = ARENA_ARRAY(survey->arena, bool, fn->blocks.count);
    IrBlocks work = {0};

    FOR_ALL_INSTRS (instr, fn)
        if (habits_of_instr(survey, fn, instr).barriers || ir_is_ptx(instr, OP_CALL))
            VEC_PUSH(survey->arena, work, instr->block);
    while (work.count) {
        const IrBlock *block = work.items[--work.count];

        if (!before[block->id])
            FOR_EACH_IN (pred, block->preds)
                VEC_PUSH(survey->arena, work, pred);
        before[block->id] = true;
    }
    return before;
}

/* With masks that differ from lane to lane, one lane's first wait may pair with another's second. The mask is the last
 * operand, and lanes that are active together are not waited for. */
static bool has_common_mask(const IrInstr *wait)
{
    const PtxInstr *source = wait->source;
    const IrValue *mask = wait->arg_count ? wait->args[wait->arg_count - 1] : NULL;

    if (source && source->operand_count && source->operands[source->operand_count - 1].kind == OPERAND_INTEGER)
        return true;
    return mask && (ir_is_constant(mask) || ir_is_ptx(mask->def, OP_ACTIVEMASK));
}

static void judge_wait(Waits *waits, const IrInstr *instr, Habits habits)
{
    unsigned id = instr->block->id;
    bool is_one_number = !(habits.barriers & (habits.barriers - 1));
    bool is_regular_barrier = uniformity_is_full_barrier(instr) && waits->agreed[id] && is_one_number;
    bool is_regular_meeting = habits.meets_lanes && !ir_is_ptx(instr, OP_CALL) && has_common_mask(instr);
    bool stays_in_step = is_regular_meeting && (waits->agreed[id] || waits->certain[id]);

    waits->out_of_step |= is_regular_barrier ? 0 : habits.barriers;
    if (!waits->stagger &&
        ((habits.barriers && !is_regular_barrier) || habits.polls || (habits.staggers && !stays_in_step)))
        waits->stagger = instr;
    if (!waits->hold_up && habits.meets_lanes && !(is_regular_meeting && waits->certain[id]))
        waits->hold_up = instr;
}

static Waits judge_waits(Survey *survey, const IrFunction *fn, const bool *before_barriers, Trust trust)
{
    bool *everywhere = ARENA_ARRAY(survey->arena, bool, fn->blocks.count);

    FOR_EACH_IN (block, fn->blocks)
        everywhere[block->id] = true;

    Waits waits = {.certain = uniformity_find(survey->arena, fn, everywhere, MIN(trust, TRUST_BARRIERS)),
                   .agreed = uniformity_find(survey->arena, fn, before_barriers, trust)};
    find_listening(survey, fn, &waits.stagger);
    FOR_ALL_INSTRS (instr, fn)
        judge_wait(&waits, instr, habits_of_instr(survey, fn, instr));
    waits.hold_up = waits.stagger ? waits.stagger : waits.hold_up;
    return waits;
}

/* Threads that are in step read equal values, and threads that read equal values stay in step. They start so, and that
 * lasts until some wait staggers them. If one may, nothing that they read is trusted. */
Waits waits_find(Arena *arena, const IrFunction *fn)
{
    Survey survey = survey_callees(arena, fn);
    const bool *before_barriers = find_before_barriers(&survey, fn);
    Waits waits = judge_waits(&survey, fn, before_barriers, TRUST_MEMORY);

    return waits.stagger ? judge_waits(&survey, fn, before_barriers, TRUST_NOTHING) : waits;
}

bool waits_is_in_step(const Waits *waits, const IrInstr *instr)
{
    return uniformity_is_full_barrier(instr) && waits->agreed[instr->block->id] &&
           !(barrier_numbers(instr) & waits->out_of_step);
}

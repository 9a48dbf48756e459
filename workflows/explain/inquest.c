#include "workflows/explain/inquest.h"

#include "results/judge/provenance.h"
#include "workflows/explain/attribute.h"
#include "workflows/explain/spills.h"
#include "workflows/explain/unlaunched.h"
#include "workflows/explain/unrolling.h"

#include <math.h>
#include <stdlib.h>

/* Of the faster time: a smaller change is none, nor does the model vouch for a cause that costs less. */
#define LEAST_MEASURED 0.02
#define LEAST_ESTIMATED 0.05

/* Of the faster time: so much more work on busy parts is named even where the estimate stays. */
#define LEAST_STRAIN 0.15

/* A cause with less of what is explained is left out. Causes with less of the change do not account for it. */
#define LEAST_SHARE 0.05
#define ENOUGH_SHARE 0.5

/* Machine code that grew by this factor more than the PTX did is ptxas's doing. */
#define BLOATED_CODE 1.5

typedef struct {
    Arena *arena;
    const Specimen *old, *new; /* `old` may be NULL, and so may its ledger */
    const Ledger *before, *after;
    double old_us, new_us;
    bool is_measured;
    Causes causes;
    Explanation *explanation;
} Inquest;

static void note(const Inquest *inquest, const char *sentence)
{
    if (!strings_have(inquest->explanation->notes, sentence))
        VEC_PUSH(inquest->arena, inquest->explanation->notes, arena_strdup(inquest->arena, sentence));
}

static bool was_measured(const Result *result)
{
    return text_equal(result->time_from, "gpu") && result->time_us > 0;
}

static bool were_measured(const Result *old, const Result *new)
{
    return was_measured(new) && (!old || (was_measured(old) && results_agree(old, new, RESULT_DEVICE)));
}

static const char *summarise_times(Arena *arena, double old_us, double new_us, const char *origin)
{
    if (isnan(old_us))
        return arena_printf(arena, "It takes %s us, %s.", cause_format_figure(arena, new_us), origin);
    return arena_printf(arena, "It went from %s to %s us (%+.0f%%), %s.", cause_format_figure(arena, old_us),
                        cause_format_figure(arena, new_us), 100 * (new_us / old_us - 1), origin);
}

static void summarise(Inquest *inquest)
{
    Arena *arena = inquest->arena;
    const Result *old = inquest->old ? &inquest->old->result : NULL, *new = &inquest->new->result;

    inquest->is_measured = were_measured(old, new);
    inquest->old_us = inquest->is_measured ? result_figure(old, RESULT_TIME_US)
                      : inquest->before    ? inquest->before->time_us
                                           : NAN;
    inquest->new_us = inquest->is_measured ? new->time_us : inquest->after ? inquest->after->time_us : NAN;
    if (inquest->is_measured || inquest->after)
        inquest->explanation->summary =
            summarise_times(arena, inquest->old_us, inquest->new_us,
                            inquest->is_measured ? arena_printf(arena, "measured on %s", new->device ?: "a GPU")
                                                 : arena_printf(arena, "an estimate for %s", inquest->after->device));
}

static const char *detail_of(const Inquest *inquest, CauseKind kind, const Ledger *slow)
{
    Arena *arena = inquest->arena;
    const Result *result = &slow->specimen->result;

    switch (kind) {
    case CAUSE_SERIALISED:
        return arena_printf(arena, "ptxas: %s", specimen_serialising_note(slow->specimen));
    case CAUSE_SPILLS:
        return arena_printf(arena, "with %.0f registers a thread%s", result->registers,
                            text_equal(result->resources_from, "estimate") ? "; an estimate" : "");
    case CAUSE_UNCOALESCED:
        return arena_printf(arena, "%s would do", cause_format_figure(arena, slow->least_sectors));
    case CAUSE_OCCUPANCY:
        return arena_printf(arena, "limited by %s", slow->limit);
    case CAUSE_ATOMICS:
        return slow->hot_atomics > 1 ? arena_printf(arena, "%s turns at the busiest cache line",
                                                    cause_format_figure(arena, slow->hot_atomics))
                                     : NULL;
    case CAUSE_LAUNCHES:
        return "each takes as long as an empty kernel, besides its work";
    default:
        return NULL;
    }
}

static Cause make_cause(const Inquest *inquest, CauseKind kind, const Loss *loss, const Ledger *slow)
{
    const Ledger *before = inquest->before, *after = inquest->after;
    Cause cause = {.kind = kind,
                   .at = slow == after ? loss->at : loss->counterpart,
                   .is_spread = loss->is_spread,
                   .old = before ? before->figures[kind] : NAN,
                   .new = after->figures[kind],
                   .detail = slow == after ? detail_of(inquest, kind, slow) : NULL};

    if (kind == CAUSE_SERIALISED)
        cause.at = after->product;
    if (kind == CAUSE_SPILLS)
        cause.at = spills_find_line(inquest->arena, inquest->new, after, &cause.is_spread);
    if (kind == CAUSE_ATOMICS && after->global_atomics != (before ? before->global_atomics : 0)) {
        cause.unit = "atomic operations in global memory";
        cause.old = before ? before->global_atomics : NAN;
        cause.new = after->global_atomics;
    }
    /* The same requests may miss L2 more often. */
    if (kind == CAUSE_TRAFFIC &&
        fabs(after->dram_bytes - (before ? before->dram_bytes : 0)) > fabs(cause.new - fmax(cause.old, 0)) / 3) {
        cause.unit = "bytes moved through DRAM";
        cause.old = before ? before->dram_bytes : NAN;
        cause.new = after->dram_bytes;
    }
    return cause;
}

static int by_share(const void *a, const void *b)
{
    const Cause *first = a, *second = b;

    return first->share != second->share ? (first->share < second->share) - (first->share > second->share)
                                         : (int)first->kind - (int)second->kind;
}

/* ptxas itself says that serialising loses time, so that is listed whatever the model makes of it. */
static double list_causes(Inquest *inquest, const Ledger *fast, const Ledger *slow, double extra_us, double least_us)
{
    Attribution attribution = attribute(inquest->arena, fast, slow, extra_us);
    bool is_serialised = attribute_is_newly_serialised(fast, slow);
    double explained_us = 0, shares = 0;

    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++)
        explained_us += attribution.losses[kind].us;
    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++) {
        double us = attribution.losses[kind].us, share = us / extra_us;
        bool is_notable = us > LEAST_SHARE * explained_us && explained_us >= least_us;
        if (!is_notable && !(kind == CAUSE_SERIALISED && is_serialised))
            continue;
        Cause cause = make_cause(inquest, kind, &attribution.losses[kind], slow);
        cause.share = share;
        shares += share;
        VEC_PUSH(inquest->arena, inquest->causes, cause);
    }
    if (inquest->causes.count)
        qsort(inquest->causes.items, inquest->causes.count, sizeof(Cause), by_share);
    return shares;
}

static void note_gap(const Inquest *inquest, double shares, const char *what)
{
    if (shares < ENOUGH_SHARE)
        note(inquest,
             shares > 0
                 ? arena_printf(inquest->arena,
                                "These causes do not account for the %s: they explain about %.0f%% of it.", what,
                                100 * shares)
                 : arena_printf(inquest->arena, "No cause that the simulator can see accounts for the %s.", what));
}

static double count_ptx_instructions(const Specimen *specimen)
{
    const PtxFunction *kernel = ptx_find_function(specimen->module, specimen->order.build.symbol);

    return (double)kernel->instrs.count;
}

/* The simulator runs PTX, so it is blind to what ptxas adds, as under -O0. Unrolling lengthens code too and does no
 * harm, so this is a cause only where a flag or a measurement points to it. Its share cannot be estimated. */
static void weigh_machine_code(Inquest *inquest)
{
    const Result *old = &inquest->old->result, *new = &inquest->new->result;
    double ptx_growth = fmax(count_ptx_instructions(inquest->new) / count_ptx_instructions(inquest->old), 1);
    bool has_lead = inquest->is_measured || (!results_agree(old, new, RESULT_FLAGS) && ptx_growth == 1);

    if (has_lead && new->code_bytes / old->code_bytes > BLOATED_CODE * ptx_growth)
        VEC_PUSH(inquest->arena, inquest->causes,
                 (Cause){CAUSE_INSTRUCTIONS, .old = old->code_bytes, .new = new->code_bytes, .share = NAN,
                         .unit = "bytes of machine code", .detail = "ptxas made more of much the same PTX"});
}

/* The estimates agree. A cause may still be known to cost time on a GPU. */
static void explain_hidden_loss(Inquest *inquest)
{
    const Ledger *before = inquest->before, *after = inquest->after;
    double strain_us = attribute_strain_us(before, after);

    if (strain_us >= LEAST_STRAIN * before->time_us || attribute_is_newly_serialised(before, after))
        list_causes(inquest, before, after, fmax(strain_us, LEAST_STRAIN * before->time_us), 0);
    if (inquest->causes.count)
        note(inquest,
             "The time model hides this cost behind other work, which a GPU seldom does fully. The shares are of "
             "that cost.");
}

/* Unrolling saves instructions and puts more loads in flight, so only those two causes can be artefacts. */
static bool is_artefact_of_unrolling(const Inquest *inquest, const Ledger *fast, const Ledger *slow)
{
    VEC_FOR_EACH (cause, inquest->causes)
        if (cause->kind != CAUSE_INSTRUCTIONS && cause->kind != CAUSE_LATENCY)
            return false;
    return inquest->causes.count && !inquest->is_measured && unrolling_makes_up(inquest->arena, fast, slow);
}

static void explain_change(Inquest *inquest)
{
    double extra_us = fabs(inquest->new_us - inquest->old_us), fast_us = fmin(inquest->new_us, inquest->old_us);
    bool has_moved = extra_us >= (inquest->is_measured ? LEAST_MEASURED : LEAST_ESTIMATED) * fast_us;
    bool is_faster = inquest->explanation->is_faster = has_moved && inquest->new_us < inquest->old_us;
    const Ledger *fast = is_faster ? inquest->after : inquest->before,
                 *slow = is_faster ? inquest->before : inquest->after;

    if (has_moved)
        note_gap(inquest, list_causes(inquest, fast, slow, extra_us, LEAST_ESTIMATED * fmin(fast_us, fast->time_us)),
                 inquest->is_measured ? "measured change" : "change in the estimate");
    else if (inquest->is_measured)
        return;
    else
        explain_hidden_loss(inquest);
    if (is_artefact_of_unrolling(inquest, fast, slow)) {
        inquest->causes.count = 0;
        note(inquest, "The two do the same work. The estimates differ because ptxas unrolled a loop that the simulator "
                      "runs turn by turn, so only a GPU can tell whether the time changed.");
    } else if (!is_faster && !inquest->causes.count)
        weigh_machine_code(inquest);
}

static void explain_time(Inquest *inquest)
{
    note_gap(inquest, list_causes(inquest, NULL, inquest->after, inquest->new_us, 0),
             inquest->is_measured ? "measured time" : "estimated time");
}

static void note_circumstances(const Inquest *inquest)
{
    const Result *old = inquest->old ? &inquest->old->result : NULL, *new = &inquest->new->result;

    if (old && result_ran_on_simulator(old) == result_ran_on_simulator(new) && !results_agree(old, new, RESULT_SIZES))
        note(inquest, "The two results have different sizes.");
    if (old && was_measured(old) && was_measured(new) && !inquest->is_measured)
        note(inquest, "The two were measured on different GPUs, so their estimates are compared.");
    if (inquest->is_measured && (new->disturbed || new->throttled || (old && (old->disturbed || old->throttled))))
        note(inquest, "A time was taken while the GPU was throttled or in other use.");
    if (inquest->after && inquest->after->is_other_device)
        note(inquest,
             arena_printf(inquest->arena,
                          "No device file is built in for %s, so an H100's speeds stood in; --device gives one.",
                          new->arch ?: "this architecture"));
}

static const Ledger *simulate(const Inquest *inquest, const Specimen *specimen)
{
    Ledger *ledger = ARENA_NEW(inquest->arena, Ledger);
    Error err;

    if (specimen->lack || !ledger_make(inquest->arena, specimen, ledger, &err)) {
        note(inquest,
             arena_printf(inquest->arena, "Only the compiler's figures were read, since it cannot be simulated: %s.",
                          specimen->lack ?: err.text));
        return NULL;
    }
    VEC_FOR_EACH (caveat, specimen->caveats)
        note(inquest, *caveat);
    return ledger;
}

static bool share_work(const Specimen *old, const Specimen *new)
{
    const Result *a = &old->result, *b = &new->result;
    bool same_code =
        a->code_hash ? results_agree(a, b, RESULT_CODE_HASH) : a->ptx_hash && results_agree(a, b, RESULT_PTX_HASH);

    if (old->lack || new->lack)
        return same_code && results_agree(a, b, RESULT_GRID) && results_agree(a, b, RESULT_BLOCK) &&
               results_agree(a, b, RESULT_OCCUPANCY);
    return same_code && specimens_share_launch(old, new);
}

static void inquire(Inquest *inquest)
{
    if (inquest->old && share_work(inquest->old, inquest->new)) {
        summarise(inquest);
        inquest->explanation->summary =
            arena_printf(inquest->arena, "%s%sThe machine code and the launch are the same.",
                         inquest->explanation->summary ?: "", inquest->is_measured ? " " : "");
        if (fabs(inquest->new_us / inquest->old_us - 1) >= LEAST_MEASURED)
            note(inquest, "The code and the launch are the same, so nothing in them accounts for the measured change.");
        return;
    }
    inquest->after = simulate(inquest, inquest->new);
    if (inquest->old && inquest->after && !(inquest->before = simulate(inquest, inquest->old)))
        inquest->after = NULL;
    summarise(inquest);
    if (!inquest->after)
        inquest->causes = unlaunched_causes(inquest->arena, inquest->old, inquest->new);
    else if (inquest->old)
        explain_change(inquest);
    else
        explain_time(inquest);
}

Explanation inquest_hold(Arena *arena, const Specimen *old, const Specimen *new, bool names_figures)
{
    Explanation explanation = {.causes = json_array()};
    Inquest inquest = {.arena = arena, .old = old, .new = new, .explanation = &explanation};

    inquire(&inquest);
    if (names_figures && (explanation.is_faster || !inquest.causes.count)) {
        inquest.causes = unlaunched_causes(arena, old, new);
        explanation.is_faster = false;
    }
    note_circumstances(&inquest);
    VEC_FOR_EACH (cause, inquest.causes) {
        cause->at.source = cause->at.source ?: specimen_find_source(new, new->result.source);
        json_array_append_new(explanation.causes, cause_to_json(arena, cause));
    }
    return explanation;
}

#include "agent/run/runner.h"

#include "agent/run/compare.h"
#include "agent/run/doubts.h"
#include "agent/run/handover.h"
#include "agent/run/slots.h"

#include <inttypes.h>

enum { DIGEST_DIGITS = 16 };

typedef struct {
    Arena *arena;
    Device *device;
    Stock *stock;
    const Order *order;
    json_t *outcome;
    Slots slots;
    ReadyCalls calls;
    bool has_cleared; /* the outputs start as zeros, and not as the suite says */
} Run;

/* What the outputs were checked against so far, the first of those to differ, and why one was not checked. */
typedef struct {
    const char *against, *blamed, *gap;
    Complaint complaint;
} Findings;

static bool launch_afresh(Run *run, json_t *outcome)
{
    slots_restore(run->device, run->slots);
    return run->device->launch(run->device, run->calls, outcome);
}

static bool is_output(const Slot *slot)
{
    return slot->arg && slot->arg->output;
}

static Scan scan_against_start(Run *run, const Slot *slot)
{
    return run->device->scan(run->device, slot->live, slot->start, slot->arg ? slot->arg->type : DTYPE_U8,
                             (Tolerance){0});
}

static const char *explain(const Run *run, Complaint *complaint)
{
    if (complaint->has_near_miss && json_get_bool(run->outcome, "contracted"))
        text_add(&complaint->text,
                 "; the cause may be contraction: ptxas is free to fuse this kernel's multiplies into its "
                 "adds, which --fmad=false forbids");
    if (complaint->has_near_miss && json_get_bool(run->outcome, "approximated"))
        text_add(&complaint->text,
                 "; the kernel has approximate instructions, whose last bits the simulator does not share "
                 "with a GPU");
    if (complaint->text.length && run->has_cleared)
        text_add(&complaint->text, "; the outputs held the answer before the launch, so they were cleared first");
    return text_finish(&complaint->text, run->arena);
}

/* A struct with only those of its fields that have an expect of their own, or only the others. */
static Arg with_fields(const Run *run, const Arg *arg, bool expected)
{
    Arg part = *arg;

    part.fields = (Args){0};
    VEC_FOR_EACH (field, arg->fields)
        if (field->output && arg_has_expect(field) == expected)
            VEC_PUSH(run->arena, part.fields, *field);
    return part;
}

static const char *why_unchecked(Run *run, const Arg *arg)
{
    const Order *order = run->order;

    if (order->is_yardstick)
        return arena_printf(run->arena, "this is the baseline, and '%s' has no expect or reference to check it against",
                            arg->name);
    if (!order->yardstick)
        return order->yardstick_problem ? order->yardstick_problem : "there is nothing to check against";
    return arena_printf(
        run->arena,
        "'%s' has another count or type than in the %s, or is no output there, so the two cannot be compared%s",
        arg->name, order->yardstick, arg->check == CHECK_SUM ? "" : "; for partial sums, add 'check: sum'");
}

static void check_against(Run *run, const Slot *slot, const Arg *part, Memory want, DType want_type, const char *source,
                          Findings *findings)
{
    compare_output(run->device, part, slot->live, want, want_type, &findings->complaint);
    /* A variant is checked against the weakest source that any of its outputs needed. */
    if (!findings->against || text_equal(findings->against, "expect"))
        findings->against = source;
    if (findings->complaint.text.length && !findings->blamed)
        findings->blamed = source;
}

static bool check_expected(Run *run, const Slot *slot, const Arg *part, Findings *findings)
{
    Arg expected = arg_expected(part);
    Memory want;

    expected.moves = slot->moves;
    VEC_FOR_EACH (field, part->fields)
        if (arg_has_expect(field))
            VEC_PUSH(run->arena, expected.fields, arg_expected(field));
    if (!stock_contents(run->stock, &expected, run->order->data_folder, &want, run->outcome))
        return false;
    check_against(run, slot, part, want, expected.type, "expect", findings);
    return true;
}

static bool check_output(Run *run, const Slot *slot, Findings *findings)
{
    const Order *order = run->order;
    const Arg *arg = slot->arg;
    Arg expected = with_fields(run, arg, true), others = with_fields(run, arg, false);
    Memory want;

    if (arg_has_expect(arg))
        return check_expected(run, slot, arg, findings);
    if (expected.fields.count && !check_expected(run, slot, &expected, findings))
        return false;
    if (arg_is_expected(arg))
        return true;
    if (!order->is_yardstick && order->yardstick && stock_wanted(run->stock, arg, slot->is_variable, &want))
        check_against(run, slot, &others, want, arg->type, order->yardstick, findings);
    else
        findings->gap = why_unchecked(run, arg);
    return true;
}

static void check_outputs(Run *run)
{
    Findings findings = {0};
    bool ok = true;

    VEC_FOR_EACH (slot, run->slots)
        ok = ok && (!is_output(slot) || check_output(run, slot, &findings));
    const char *complaint = explain(run, &findings.complaint);
    if (!ok)
        return;
    json_set_text(run->outcome, "checked_against", findings.blamed ? findings.blamed : findings.against);
    if (findings.blamed)
        outcome_set(run->outcome, STATUS_WRONG, "%s", complaint);
    else if (!findings.against)
        outcome_set(run->outcome, STATUS_UNCHECKED, "%s",
                    findings.gap ? findings.gap : "nothing is checked: mark a buffer 'output: true'");
    else if (findings.gap)
        outcome_remark(run->outcome, "not every output was checked: %s", findings.gap);
}

/* Records the outputs' digest, and lists what a launch changes and the next would read. */
static Restores survey(Run *run)
{
    Restores restores = {0};
    bool has_output = false, changed_output = false;
    uint64_t digest = 0;

    VEC_FOR_EACH (slot, run->slots) {
        Scan scan = scan_against_start(run, slot);
        if (scan.unlike && slot->may_be_read)
            VEC_PUSH(run->arena, restores, (Restore){slot->live, slot->start});
        if (is_output(slot)) {
            has_output = true;
            changed_output |= scan.unlike != 0;
            digest = hash_mix(digest + scan.digest);
        }
    }
    if (has_output)
        json_set_text(run->outcome, "digest", arena_printf(run->arena, "%0*" PRIx64, DIGEST_DIGITS, digest));
    if (has_output && !changed_output && run->order->is_yardstick)
        outcome_warn(run->outcome,
                     "the %s changed no output, so agreeing with it "
                     "proves little; check the fills, the grid and which buffers are outputs",
                     run->order->yardstick);
    if (run->order->is_yardstick)
        doubt_not_finite(run->device, run->slots, run->order->yardstick, run->outcome);
    return restores;
}

/* Outputs that differ from one launch to the next cannot be the measure of another variant's. */
static bool keep_as_wanted(Run *run)
{
    json_t *second = json_object();
    Complaint complaint = {0};

    VEC_FOR_EACH (slot, run->slots) {
        if (is_output(slot) && !arg_is_expected(slot->arg) &&
            !stock_keep_wanted(run->stock, slot->arg, slot->is_variable, slot->live, run->outcome)) {
            json_decref(second);
            return false;
        }
    }
    bool ran = launch_afresh(run, second);
    if (!ran)
        json_object_update(run->outcome, second);
    VEC_FOR_EACH (slot, run->slots) {
        Memory first;
        if (ran && is_output(slot) && stock_wanted(run->stock, slot->arg, slot->is_variable, &first))
            compare_output(run->device, slot->arg, slot->live, first, slot->arg->type, &complaint);
    }
    if (complaint.text.length)
        json_set_text(run->outcome, "unstable",
                      arena_printf(run->arena, "two launches of the %s disagree: %s", run->order->yardstick,
                                   explain(run, &complaint)));
    json_decref(second);
    return ran;
}

/* An output from a file, whose first contents cannot matter to the kernel. */
static bool may_be_cleared(const Slot *slot)
{
    return is_output(slot) && slot->arg->file && !slot->may_be_read && !slot->is_alias && !slot->arg->tensor_map.rank;
}

static bool is_as_before(Run *run, const Slot *slot)
{
    return compare_surely_matches(run->device, slot->arg, slot->live, slot->start);
}

static bool held_the_answer(Run *run)
{
    bool may_clear = false;

    VEC_FOR_EACH (slot, run->slots) {
        if (may_be_cleared(slot) && !is_as_before(run, slot))
            return false;
        may_clear |= may_be_cleared(slot);
    }
    VEC_FOR_EACH (slot, run->slots)
        may_clear = may_clear && (!is_output(slot) || may_be_cleared(slot) || is_as_before(run, slot));
    return may_clear;
}

/* A caller's array often still holds the answer of an earlier launch. Then the variant that writes least would pass,
 * and win. */
static bool launch_on_zeros(Run *run)
{
    VEC_FOR_EACH (slot, run->slots) {
        Arg zeros = {.type = DTYPE_U8, .count = slot->live.bytes, .fill = {.kind = FILL_CONSTANT}};
        if (may_be_cleared(slot) && !stock_contents(run->stock, &zeros, NULL, &slot->start, run->outcome))
            return false;
    }
    run->has_cleared = true;
    return launch_afresh(run, run->outcome);
}

static void run_loaded(Run *run)
{
    const Order *order = run->order;

    if (!slots_make(run->arena, run->device, run->stock, order, &run->slots, &run->calls, run->outcome) ||
        !launch_afresh(run, run->outcome) ||
        (order->options.clears_answers && held_the_answer(run) && !launch_on_zeros(run)))
        return;
    Restores restores = survey(run);
    if (!handover_outputs(run->device, &order->variant.launch, run->slots, run->outcome))
        return;
    check_outputs(run);
    Status status = outcome_status(run->outcome);
    if (status == STATUS_WRONG && !stock_is_intact(run->stock))
        json_set_text(run->outcome, "crashed", "overwrote memory that is not its own");
    if (status != STATUS_PASS && status != STATUS_UNCHECKED)
        return;
    if (order->is_yardstick && !keep_as_wanted(run))
        return;
    if (order->yardstick)
        doubt_unwritten(run->device, run->stock, order, run->slots, run->calls, run->outcome);
    if (outcome_status(run->outcome) == status && order->timed && run->device->measure)
        run->device->measure(run->device, run->calls, restores, run->outcome);
}

void runner_run(Device *device, Stock *stock, const Order *order, const Text *code, json_t *outcome)
{
    Run run = {.arena = arena_new(), .device = device, .stock = stock, .order = order, .outcome = outcome};

    stock_next(stock);
    if (order->is_yardstick)
        stock_forget_wanted(stock);
    if (device->load(device, order, code, outcome))
        run_loaded(&run);
    device->unload(device);
    if (!json_object_get(outcome, "status"))
        json_set_text(outcome, "status", status_name(STATUS_PASS));
    if (device->broken[0] && !json_get_bool(outcome, "retire"))
        json_set_text(outcome, "crashed", device->broken);
    arena_free(run.arena);
}

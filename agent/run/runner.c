#include "agent/run/runner.h"

#include "agent/run/check.h"

#include <inttypes.h>

enum { CHECK_CHUNK_ELEMENTS = 1 << 20, DIGEST_DIGITS = 16 };

/* A buffer or a module variable: where the kernel sees it, and what it holds before a launch. */
typedef struct {
    const Arg *arg; /* NULL for a variable that the case does not list */
    Memory live, start;
    bool may_be_read;
} Slot;

typedef struct {
    Arena *arena;
    Device *device;
    Stock *stock;
    const Order *order;
    json_t *outcome;
    VEC(Slot) slots;
    void **args;
} Run;

static bool add_argument(Run *run, size_t index)
{
    const Arg *arg = &run->order->variant.launch.args.items[index];
    uint64_t *value = run->args[index] = arena_copy(run->arena, &arg->bits, sizeof arg->bits);
    Slot slot = {.arg = arg, .may_be_read = run->order->build.parameters.items[index].may_be_read};

    if (!arg->count)
        return true;
    if (!stock_contents(run->stock, arg, run->order->data_folder, arg->file, &slot.start, run->outcome) ||
        !stock_scratch(run->stock, "argument", index, arg_bytes(arg), &slot.live, run->outcome))
        return false;
    *value = run->device->bind(run->device, arg->name, slot.live);
    VEC_PUSH(run->arena, run->slots, slot);
    return true;
}

static bool add_variable(Run *run, const ModuleVariable *variable)
{
    Slot slot = {.may_be_read = true};

    VEC_FOR_EACH (global, run->order->variant.launch.globals)
        if (global->count && text_equal(global->name, variable->name))
            slot.arg = global;
    if (!run->device->find_variable(run->device, variable->symbol, &slot.live))
        return !slot.arg || outcome_set(run->outcome, STATUS_LAUNCH_ERROR,
                                        "the loaded module has no variable '%s'; "
                                        "was it optimised away?",
                                        slot.arg->name);
    if (slot.arg)
        slot.live.bytes = arg_bytes(slot.arg);
    if (slot.arg && !slot.arg->keeps_initialiser) {
        if (!stock_contents(run->stock, slot.arg, run->order->data_folder, slot.arg->file, &slot.start, run->outcome))
            return false;
    } else {
        if (!stock_scratch(run->stock, "variable", run->slots.count, slot.live.bytes, &slot.start, run->outcome))
            return false;
        run->device->copy(run->device, slot.start, slot.live);
    }
    VEC_PUSH(run->arena, run->slots, slot);
    return true;
}

static bool set_up(Run *run)
{
    size_t count = run->order->variant.launch.args.count;

    run->args = ARENA_ARRAY(run->arena, void *, count);
    for (size_t i = 0; i < count; i++)
        if (!add_argument(run, i))
            return false;
    VEC_FOR_EACH (variable, run->order->build.variables)
        if (!add_variable(run, variable))
            return false;
    return true;
}

static bool launch_afresh(Run *run, json_t *outcome)
{
    VEC_FOR_EACH (slot, run->slots)
        run->device->copy(run->device, slot->live, slot->start);
    return run->device->launch(run->device, run->args, outcome);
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

/* Adds to `complaint` unless they match. */
static void compare(Run *run, const Slot *slot, Memory want, Text *complaint)
{
    Device *device = run->device;
    const Arg *arg = slot->arg;
    size_t size = dtype_size(arg->type);
    Mismatch mismatch = {0};

    if (!device->scan(device, slot->live, want, arg->type, arg->tolerance).unlike)
        return;
    char *got = memory_new(MIN(arg->count, CHECK_CHUNK_ELEMENTS), size);
    char *wanted = memory_new(MIN(arg->count, CHECK_CHUNK_ELEMENTS), size);
    for (uint64_t first = 0; first < arg->count; first += CHECK_CHUNK_ELEMENTS) {
        size_t count = MIN(arg->count - first, CHECK_CHUNK_ELEMENTS);
        device->read(device, slot->live, first * size, got, count * size);
        device->read(device, want, first * size, wanted, count * size);
        check_elements(arg, first, count, got, wanted, &mismatch);
    }
    free(got);
    free(wanted);
    if (!mismatch.differing)
        return;
    text_add(complaint, complaint->length ? "\n" : "");
    check_describe(arg, &mismatch, complaint);
    if (check_is_near_miss(&mismatch) && json_get_bool(run->outcome, "contracted"))
        text_add(complaint, "; the cause may be contraction: ptxas is free to fuse this kernel's multiplies into its "
                            "adds, which --fmad=false forbids");
    if (check_is_near_miss(&mismatch) && json_get_bool(run->outcome, "approximated"))
        text_add(complaint, "; the kernel has approximate instructions, whose last bits the simulator does not share "
                            "with a GPU");
}

static const char *why_unchecked(Run *run, const Arg *arg)
{
    const Order *order = run->order;

    if (order->is_judge)
        return arena_printf(run->arena, "this is the baseline, and '%s' has no expect or reference to check it against",
                            arg->name);
    if (!order->judge)
        return order->judge_problem ? order->judge_problem : "there is nothing to check against";
    return arena_printf(run->arena, "'%s' has another count than in the %s, so the two cannot be compared", arg->name,
                        order->judge);
}

/* A variant is checked against the weakest source that any of its outputs needed. */
static void check_outputs(Run *run)
{
    const Order *order = run->order;
    const char *against = NULL, *gap = NULL, *blamed = NULL;
    Text complaint = {0};

    VEC_FOR_EACH (slot, run->slots) {
        Memory want;
        if (!is_output(slot))
            continue;
        if (slot->arg->expect) {
            if (!stock_contents(run->stock, slot->arg, order->data_folder, slot->arg->expect, &want, run->outcome))
                goto out;
            against = against ? against : "expect";
        } else if (!order->is_judge && order->judge && stock_wanted(run->stock, slot->arg, &want)) {
            against = order->judge;
        } else {
            gap = why_unchecked(run, slot->arg);
            continue;
        }
        compare(run, slot, want, &complaint);
        if (complaint.length && !blamed)
            blamed = slot->arg->expect ? "expect" : order->judge;
    }
    json_set_text(run->outcome, "checked_against", blamed ? blamed : against);
    if (blamed)
        outcome_set(run->outcome, STATUS_WRONG, "%s", complaint.data);
    else if (!against)
        outcome_set(run->outcome, STATUS_UNCHECKED, "%s",
                    gap ? gap : "nothing is checked: mark a buffer 'output: true'");
    else if (gap)
        outcome_remark(run->outcome, "not every output was checked: %s", gap);
out:
    text_free(&complaint);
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
    if (has_output && !changed_output && run->order->is_judge)
        json_set_text(run->outcome, "warning",
                      arena_printf(run->arena,
                                   "the %s changed no output, so agreeing with it "
                                   "proves little; check the fills, the grid and which buffers are outputs",
                                   run->order->judge));
    return restores;
}

/* Outputs that differ from one launch to the next cannot judge another variant's. */
static bool keep_as_wanted(Run *run)
{
    json_t *second = json_object();
    Text complaint = {0};

    VEC_FOR_EACH (slot, run->slots) {
        if (is_output(slot) && !slot->arg->expect &&
            !stock_keep_wanted(run->stock, slot->arg, slot->live, run->outcome)) {
            json_decref(second);
            return false;
        }
    }
    bool ran = launch_afresh(run, second);
    if (!ran)
        json_object_update(run->outcome, second);
    VEC_FOR_EACH (slot, run->slots) {
        Memory first;
        if (ran && is_output(slot) && stock_wanted(run->stock, slot->arg, &first))
            compare(run, slot, first, &complaint);
    }
    if (complaint.length)
        json_set_text(
            run->outcome, "unstable",
            arena_printf(run->arena, "two launches of the %s disagree: %s", run->order->judge, complaint.data));
    text_free(&complaint);
    json_decref(second);
    return ran;
}

static void run_loaded(Run *run)
{
    const Order *order = run->order;

    if (!set_up(run) || !launch_afresh(run, run->outcome))
        return;
    Restores restores = survey(run);
    check_outputs(run);
    Status status = outcome_status(run->outcome);
    if (status == STATUS_WRONG && !stock_is_intact(run->stock))
        json_set_text(run->outcome, "crashed", "overwrote memory that is not its own");
    if (status != STATUS_PASS && status != STATUS_UNCHECKED)
        return;
    if ((!order->is_judge || keep_as_wanted(run)) && order->timed && run->device->measure)
        run->device->measure(run->device, run->args, restores, run->outcome);
}

void runner_run(Device *device, Stock *stock, const Order *order, const Text *code, json_t *outcome)
{
    Run run = {.arena = arena_new(), .device = device, .stock = stock, .order = order, .outcome = outcome};

    stock_next(stock);
    if (order->is_judge)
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

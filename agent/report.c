#include "agent/report.h"

#include "agent/counter.h"
#include "agent/run/outcome.h"
#include "compiler/toolchain/front.h"
#include "compiler/toolchain/macros.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Larger code is not stored: on a slow link it could hold up the heartbeats for longer than a lease. */
enum { MAX_CODE_BYTES = 16 << 20 };

static const char *front_end_of(const Task *task)
{
    const Message *replies[] = {&task->back, &task->optimised, &task->front};
    const char *name = task->front_end;

    for (size_t i = 0; !name && i < COUNT_OF(replies); i++)
        name = json_get_text(replies[i]->head, "front_end");
    return name ? name : front_name(&task->job->toolchain, task->variant.files.items[0].path, task->variant.front_end);
}

/* A toolchain with no Triton of its own uses the agent's, which may be upgraded from one night to the next. */
static const char *version_of(const Task *task)
{
    const Toolchain *toolchain = &task->job->toolchain;
    const char *version = toolchain->offer.version;

    return task->triton && !toolchain->triton
               ? arena_printf(task->job->arena, "%s%striton %s", version, *version ? ", " : "", task->triton->release)
               : version;
}

static void add_provenance(const Agent *agent, const Task *task, const Lane *lane, json_t *result)
{
    const Toolchain *toolchain = &task->job->toolchain;
    const GpuOffer *gpu = lane ? lane->gpu : NULL;

    json_set_text(result, "toolchain", toolchain->offer.name);
    json_set_text(result, "toolchain_version", version_of(task));
    json_set_text(result, "toolchain_hash", toolchain->offer.hash);
    json_set_text(result, "front_end", front_end_of(task));
    json_set_text(result, "kfarm_version", KFARM_VERSION);
    json_set_text(result, "host", agent->home.host);
    json_set_text(result, "device", gpu ? gpu->name : lane ? "sim" : NULL);
    json_set_text(result, "device_uuid", gpu ? gpu->uuid : NULL);
    json_set_text(result, "driver", gpu ? gpu->driver : NULL);
}

static bool is_timed(const Variant *variant, const BuiltKernel *kernel)
{
    VEC_FOR_EACH (step, variant->launch.steps)
        if (!step->setup && text_equal(step->entry, kernel->entry))
            return true;
    return !variant->launch.steps.count;
}

/* The lowest among the launches that are timed. */
static double occupancy_of(const Task *task)
{
    const Launch *launch = &task->variant.launch;
    const ArchLimits *limits = arch_limits(arch_number(task->job->needs.arch));
    double lowest = NAN;
    size_t cursor = 0;

    for (KernelCall call; limits && launch_next_call(launch, &cursor, &call);) {
        Step step = variant_step(task->job->arena, &task->variant, launch, call.step);
        const BuiltKernel *kernel = build_kernel(&task->build, step.entry);
        call = build_call(kernel, call);
        Dim3 block = call.block.x ? call.block : kernel->required_block.x ? kernel->required_block : kernel->max_block;
        ArchLimits own = arch_with_barriers(limits, kernel->resources.barriers);
        if (block.x && !step.setup)
            lowest = fmin(lowest, occupancy_fraction(&own, (unsigned)MIN(dim3_count(block), UINT32_MAX),
                                                     kernel->resources.registers,
                                                     (uint64_t)kernel->resources.shared_bytes + call.shared_bytes));
    }
    return lowest;
}

static bool is_of_this_run(const Task *task, const Message *reply)
{
    return text_equal(json_get_text(reply->head, "run_key"), task->job->run_key);
}

/* The passes run again for each block shape. That is no compile while the code and all that ptxas says of it are known.
 */
static bool was_compiled_for_this_run(const Task *task)
{
    return is_of_this_run(task, &task->back) ||
           (is_of_this_run(task, &task->optimised) && json_get_bool(task->optimised.head, "is_news"));
}

static double compile_ms(const Task *task)
{
    double ms = json_get_figure(task->back.head, "front_ms") + json_get_figure(task->back.head, "ms") +
                (task->optimised.head ? json_get_figure(task->optimised.head, "ms") : 0);

    return round(ms * 10) / 10;
}

static void set_bytes(json_t *result, const char *field, unsigned bytes, bool is_unknown)
{
    json_object_set_new(result, field, is_unknown ? json_null() : json_integer(bytes));
}

/* Of several kernels, each figure is the largest among those that are timed, and the code is theirs together. */
static void add_resources(const Task *task, json_t *result, json_t *remarks)
{
    Resources most = {0};
    uint64_t code_bytes = 0;

    VEC_FOR_EACH (kernel, task->build.kernels) {
        const Resources *own = &kernel->resources;
        if (task->build.kernels.count > 1)
            json_array_append_new(
                remarks,
                json_sprintf("%s: %u registers; %u bytes of spills, %u of stack and %u of shared memory%s",
                             kernel->entry, own->registers, own->spill_stores + own->spill_loads, own->stack_bytes,
                             own->shared_bytes, task->build.estimated ? " (estimates)" : ""));
        if (!is_timed(&task->variant, kernel))
            continue;
        most = (Resources){.registers = MAX(most.registers, own->registers),
                           .spill_stores = MAX(most.spill_stores, own->spill_stores),
                           .spill_loads = MAX(most.spill_loads, own->spill_loads),
                           .stack_bytes = MAX(most.stack_bytes, own->stack_bytes),
                           .shared_bytes = MAX(most.shared_bytes, own->shared_bytes),
                           .lacks_stack = most.lacks_stack || own->lacks_stack,
                           .lacks_spills = most.lacks_spills || own->lacks_spills};
        code_bytes += kernel->code_bytes;
    }
    json_set_int(result, "registers", most.registers);
    set_bytes(result, "spill_stores", most.spill_stores, most.lacks_spills);
    set_bytes(result, "spill_loads", most.spill_loads, most.lacks_spills);
    set_bytes(result, "stack_bytes", most.stack_bytes, most.lacks_stack);
    json_set_int(result, "shared_bytes", most.shared_bytes);
    json_set_text(result, "resources_from", task->build.estimated ? "estimate" : "ptxas");
    json_set_figure(result, "occupancy", occupancy_of(task));
    if (most.lacks_spills)
        outcome_warn(result, "ptxas gives no spills and no stack for this module, so they are null");
    else if (most.lacks_stack)
        outcome_warn(result, "a function that it calls is recursive, so its stack has no bound and is null");
    if (code_bytes)
        json_set_int(result, "code_bytes", (int64_t)code_bytes);
}

/* The coordinator has the suite's grid and block, which are those of the first launch that is timed. */
static void add_relaunch(const Task *task, json_t *result)
{
    const Launch *launch = &task->variant.launch;
    const Relaunch *relaunch = &task->build.kernels.items->relaunch;
    Dim3 grid = relaunch->made.grid, block = relaunch->made.block;

    if (relaunch_covers(relaunch, launch->grid, launch->block))
        json_object_set_new(result, "launched",
                            json_pack("[[iii][iii]]", grid.x, grid.y, grid.z, block.x, block.y, block.z));
}

/* Of the first launch that is timed. */
static void add_launch(const Task *task, json_t *result)
{
    const Launch *launch = &task->variant.launch;
    const BuiltKernel *kernel = task->build.kernels.items;
    KernelCall call = {.grid = launch->grid, .block = launch->block, .shared_bytes = launch->shared_bytes};
    Dim3 cluster = launch->cluster.x ? launch->cluster : kernel->required_cluster;

    if (launch->grid.x)
        json_set_int(result, "dynamic_shared_bytes", build_call(kernel, call).shared_bytes);
    if (cluster.x)
        json_object_set_new(result, "cluster", json_pack("[iii]", cluster.x, cluster.y, cluster.z));
}

static void add_build(const Task *task, json_t *result)
{
    const Build *build = &task->build;
    const char *warnings = json_get_string(task->back.head, "warnings");
    json_t *remarks = json_array();

    add_resources(task, result, remarks);
    add_relaunch(task, result);
    add_launch(task, result);
    if (was_compiled_for_this_run(task))
        json_set_figure(result, "compile_ms", compile_ms(task));
    json_set_text(result, "symbol", build->symbol);
    json_set_text(result, "code_hash", build->code_hash);
    json_array_extend(remarks, json_object_get(task->optimised.head, "remarks"));
    VEC_FOR_EACH (remark, build->remarks)
        json_array_append_new(remarks, json_text(*remark));
    VEC_FOR_EACH (warning, build->cautions)
        outcome_warn(result, "%s", *warning);
    const char *redefined = macros_redefinition_warning(task->job->arena, task->variant.flags, warnings);
    if (redefined)
        outcome_warn(result, "%s", redefined);
    if (!build->estimated && !task->variant.prebuilt)
        json_object_set_new(result, "ptxas_notes", json_strings(build->losses));
    if (*warnings)
        json_array_append_new(remarks, json_text(warnings));
    json_array_extend(remarks, json_object_get(result, "remarks"));
    json_object_set_new(result, "remarks", remarks);
}

static void warn_of_blank_variables(const Task *task, json_t *result)
{
    VEC_FOR_EACH (name, task->build.blank_variables) {
        bool is_set = false;
        VEC_FOR_EACH (global, task->variant.launch.globals)
            is_set |= text_equal(global->name, *name) && !global->keeps_initialiser;
        if (!is_set && variant_launches(&task->variant))
            outcome_warn(result,
                         "the global '%s' is read, but has no initialiser and is never set, so it holds "
                         "zeros; under 'globals', give it a value, fill or file, or 'pointer: true' and a buffer",
                         *name);
    }
}

static void warn_of_unknown_arch(const Task *task, json_t *result)
{
    const char *arch = task->job->needs.arch;

    if (!arch_limits(arch_number(arch)))
        outcome_warn(result,
                     "this kfarm does not know the limits of %s, so it gives no occupancy, and leaves it "
                     "to the driver to check that a launch fits",
                     arch);
}

/* A kernel that was merely compiled, or not checked, has not shown that its failure is gone. */
static void apply_xfails(const Task *task, json_t *result)
{
    Status status = outcome_status(result);
    const Xfail *known = NULL;

    VEC_FOR_EACH (xfail, task->variant.xfails)
        known = !known && archs_include(xfail->archs, task->job->needs.arch) ? xfail : known;
    json_set_bool(result, "expected", known && status_is_failure(status));
    const char *reason = known && known->reason ? arena_printf(task->job->arena, " (%s)", known->reason) : "";
    if (known && status_is_failure(status))
        json_set_text(result, "message",
                      arena_printf(task->job->arena, "%s\nThis failure is expected%s.",
                                   json_get_string(result, "message"), reason));
    else if (known && (status == STATUS_PASS || (status == STATUS_COMPILED && !variant_launches(&task->variant))))
        outcome_warn(result, "it is marked xfail%s, but a variant passes again on %s; remove or narrow the mark",
                     reason, task->job->needs.arch);
}

static double limited_figure(const json_t *result, const char *figure)
{
    if (strcmp(figure, "spill_bytes") == 0)
        return json_get_figure(result, "spill_stores") + json_get_figure(result, "spill_loads");
    return json_get_figure(result, figure);
}

static void apply_limits(const Task *task, json_t *result)
{
    Status status = outcome_status(result);
    Text over = {0};

    VEC_FOR_EACH (limit, task->variant.limits) {
        double used = limited_figure(result, limit->figure);
        if (isnan(used) && !task->build.estimated)
            text_printf(&over, "%s%s is unknown, so it may be over the limit of %" PRIu64, over.length ? "; " : "",
                        limit->figure, limit->most);
        else if (used > (double)limit->most)
            text_printf(&over, "%s%s is %.0f%s, over the limit of %" PRIu64, over.length ? "; " : "", limit->figure,
                        used, task->build.estimated ? " (an estimate)" : "", limit->most);
    }
    if (over.length && status_is_failure(status))
        outcome_remark(result, "%s", over.data);
    else if (over.length && status != STATUS_NOT_RUN)
        outcome_set(result, STATUS_OVER_LIMIT, "%s", over.data);
    text_free(&over);
}

static void attach_code(const Task *task, Message *message, json_t *result)
{
    if (task->job->options.probe || task->job->options.drops_code || task->back.body.length > MAX_CODE_BYTES)
        return;
    json_set_text(result, "ptx_hash", task->build.ptx_hash);
    json_set_text(result, "cubin_hash", task->build.cubin_hash);
    json_set_int(message->head, "ptx_bytes", (int64_t)task->build.ptx_bytes);
    text_add_bytes(&message->body, task->back.body.data, task->back.body.length);
}

void report_outcome(Agent *agent, Task *task, const Lane *lane, json_t *outcome)
{
    Job *job = task->job;

    if (!task->owed)
        return;
    task->owed = false;
    job->owed--;
    json_t *result = json_deep_copy(outcome);
    Message message = {.head = protocol_head(MESSAGE_RESULT, "{sIsssIso}", "job", (json_int_t)job->id, "key",
                                             job->run_key, "position", (json_int_t)task->position, "result", result)};
    add_provenance(agent, task, lane, result);
    if (lane && job->yardstick_warning)
        outcome_warn(result, "%s", job->yardstick_warning);
    if (task->build.symbol) {
        add_build(task, result);
        apply_limits(task, result);
        warn_of_blank_variables(task, result);
        warn_of_unknown_arch(task, result);
        attach_code(task, &message, result);
    }
    if (lane)
        json_set_figure(result, "baseline_time_us", job->baseline_time_us);
    apply_xfails(task, result);
    counter_send_result(agent, task, message, was_compiled_for_this_run(task));
}

void report_kernels(Agent *agent, Task *task)
{
    json_t *kernels = json_object_get(task->back.head, "kernels");
    json_t *outcome = json_pack("{sssO?}", "status", status_name(STATUS_COMPILED), "kernels", kernels);

    if (!json_array_size(kernels))
        outcome_set(outcome, STATUS_SKIPPED,
                    "it has no kernel. A template is one only once it is instantiated: by the source, or by a case "
                    "with its arguments, as in entry: \"name<float>\"; `kfarm init` guesses them");
    task->state = TASK_FAILED;
    task->failure = "it only lists its kernels";
    report_outcome(agent, task, NULL, outcome);
    json_decref(outcome);
}

static void fail(Agent *agent, Task *task, Status status, const char *message, bool suite_at_fault)
{
    json_t *outcome = json_pack("{sb}", "rejects_run", suite_at_fault);

    task->state = TASK_FAILED;
    task->failed_as = status;
    task->failure = arena_printf(task->job->arena, "%s: %s", status_name(status), message);
    outcome_set(outcome, status, "%s", message);
    /* A full disk makes a compiler fail in many ways, and none is the variant's fault. */
    if (agent_has_room(agent))
        report_outcome(agent, task, NULL, outcome);
    json_decref(outcome);
}

void report_failure(Agent *agent, Task *task, Status status, const char *message)
{
    fail(agent, task, status, message, false);
}

void report_bad_suite(Agent *agent, Task *task, Status status, const char *message)
{
    fail(agent, task, status, message, true);
}

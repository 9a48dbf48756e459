/* The buffers of the full-size launch are filled only where the sampled blocks touch them. */
#include "agent/run/sim_estimate.h"

#include "agent/run/contents.h"
#include "agent/run/outcome.h"
#include "agent/run/rates.h"
#include "agent/sim/model/estimate.h"
#include "common/data/result.h"

#include <math.h>
#include <string.h>

/* A loop's launches are estimated from so many of them, evenly spaced. */
enum { SAMPLED_CALLS = 8 };

typedef struct {
    Arena *arena;
    Sim *sim;
    const Order *order;
    Launch full;    /* with the files that suit it */
    Passed *passed; /* as for contents_link */
    LaunchVisitor *visit;
    void *context;
    Error err;
} Estimator;

/* A buffer that is filled on demand. */
typedef struct {
    const Estimator *estimator;
    const Arg *arg;
} Lazy;

SimLaunch sim_launch_of(const ReadyCall *call, double timeout_seconds)
{
    return (SimLaunch){.entry = call->kernel->symbol,
                       .grid = call->grid,
                       .block = call->block,
                       .cluster = call->cluster,
                       .dynamic_shared_bytes = call->shared_bytes,
                       .args = call->args,
                       .timeout_seconds = timeout_seconds,
                       .cooperative = call->cooperative};
}

static void fill_part(void *context, uint64_t offset, size_t size, void *bytes)
{
    const Lazy *lazy = context;
    Arena *arena = arena_new();
    Arg arg = contents_link(arena, lazy->arg, lazy->estimator->passed);
    uint64_t each = arg_element_bytes(&arg), first = offset / each, count = (offset + size + each - 1) / each - first;
    char *elements = arena_alloc(arena, count, each);

    contents_fill(&arg, first, count, elements);
    memcpy(bytes, elements + (offset - first * each), size);
    arena_free(arena);
}

/* A copy of `full` that has the checked launch's files wherever they have the right size for it too. */
static Args borrow_files(Arena *arena, Args full, Args checked)
{
    Args args = {0};

    for (size_t i = 0; i < full.count; i++) {
        Arg arg = full.items[i];
        if (i < checked.count && checked.items[i].count == arg.count) {
            arg.file = checked.items[i].file;
            arg.keeps_initialiser &= checked.items[i].keeps_initialiser;
            arg.fields = borrow_files(arena, arg.fields, checked.items[i].fields);
        }
        VEC_PUSH(arena, args, arg);
    }
    return args;
}

/* Sets `bytes` where the contents are the caller's to write. */
static bool map_buffer(Estimator *estimator, const Arg *arg, uint64_t *address, void **bytes)
{
    if (contents_need_file(arg)) {
        *bytes = arena_alloc(estimator->arena, arg->count, arg_element_bytes(arg));
        *address = sim_map(estimator->sim, arg->name, *bytes, arg_bytes(arg));
    } else {
        *address = sim_map_lazy(estimator->sim, arg->name, arg_bytes(arg), fill_part,
                                arena_copy(estimator->arena, &(Lazy){estimator, arg}, sizeof(Lazy)));
    }
    return *address || error_input(&estimator->err, "'%s' is too large", arg->name);
}

static bool find_variable(Estimator *estimator, const Arg *arg, void **bytes)
{
    const ModuleVariable *variable = build_variable(&estimator->order->build, arg->name);
    size_t size = 0;

    *bytes = variable && !arg->keeps_initialiser ? sim_variable(estimator->sim, variable->symbol, &size) : NULL;
    return !*bytes || arg_bytes(arg) <= size ||
           error_input(&estimator->err, "'%s' is larger than its variable", arg->name);
}

static bool set_up_memory(Estimator *estimator)
{
    const Launch *full = &estimator->full;
    size_t count = full->args.count + full->globals.count + full->pointees.count;
    void **bytes = ARENA_ARRAY(estimator->arena, void *, count);
    uint64_t *addresses = ARENA_ARRAY(estimator->arena, uint64_t, count);
    const Arg *arg;

    estimator->passed = ARENA_ARRAY(estimator->arena, Passed, count);
    for (size_t i = 0; (arg = launch_arg(full, i)); i++)
        if (arg->count && !arg->same_as &&
            !(launch_is_variable(full, i) ? find_variable(estimator, arg, &bytes[i])
                                          : map_buffer(estimator, arg, &addresses[i], &bytes[i])))
            return false;
    for (size_t i = 0; (arg = launch_arg(full, i)); i++) {
        Texture texture = build_settle_texture(&estimator->order->build, arg->texture);
        uint64_t address = addresses[arg->same_as ? arg->same_as - 1 : i] + arg->skip;
        estimator->passed[i].words[0] = texture.rank ? sim_texture(estimator->sim, address, &texture) : address;
        if (arg->tensor_map.rank)
            sim_tensor_map(address, &arg->tensor_map, estimator->passed[i].words);
    }
    for (size_t i = 0; (arg = launch_arg(full, i)); i++) {
        Arg linked = contents_link(estimator->arena, arg, estimator->passed);
        linked.moves = contents_moves(estimator->arena, full, arg, estimator->passed);
        if (bytes[i] && !contents_load(&linked, estimator->order->data_folder, bytes[i], &estimator->err))
            return false;
    }
    return true;
}

/* Adds `weight` launches like this one. */
static void accumulate(Estimate *total, Estimate one, double weight)
{
    double sampled_blocks = total->sampled_blocks + one.sampled_blocks;
    double instructions = total->instructions + weight * one.instructions;
    double lanes = total->active_lanes * total->instructions + one.active_lanes * weight * one.instructions;

    total->time_us += weight * one.time_us;
#define X(name) total->name += weight * one.name;
    ESTIMATE_COUNTERS(X)
#undef X
    total->sampled_blocks = sampled_blocks;
    total->active_lanes = instructions > 0 ? lanes / instructions : one.active_lanes;
}

static bool visit_step(Estimator *estimator, ReadyCalls calls, unsigned step)
{
    ReadyCalls own = {0};

    VEC_FOR_EACH (call, calls)
        if (call->step == step && !call->setup)
            VEC_PUSH(estimator->arena, own, *call);
    size_t samples = MIN(own.count, SAMPLED_CALLS);
    for (size_t i = 0; i < samples; i++) {
        const ReadyCall *call = &own.items[(2 * i + 1) * own.count / (2 * samples)];
        SampledLaunch sample = {estimator->sim, call->kernel,
                                sim_launch_of(call, estimator->order->options.timeout_seconds / (double)samples),
                                (double)own.count / (double)samples};
        if (call->cooperative)
            return error_input(&estimator->err,
                               "the model samples blocks, and those of a cooperative launch wait for each other");
        if (!estimator->visit(estimator->context, &sample, &estimator->err))
            return false;
    }
    return true;
}

static bool visit_order(Estimator *estimator)
{
    Arena *arena = estimator->arena;
    const Order *order = estimator->order;
    const Variant *variant = &order->variant;
    Launch *full = &estimator->full;
    ReadyCalls calls = {0};
    Error *err = &estimator->err;

    if (!dim3_count(full->grid) || full->args.count != variant->launch.args.count)
        return error_input(err, "the case has no launch at the gpu sizes");
    full->args = borrow_files(arena, full->args, variant->launch.args);
    full->globals = borrow_files(arena, full->globals, variant->launch.globals);
    full->pointees = borrow_files(arena, full->pointees, variant->launch.pointees);
    bool ok = set_up_memory(estimator) && calls_prepare(arena, order, full, estimator->passed, &calls, err);
    for (unsigned step = 0; ok && step < variant_step_count(full); step++)
        ok = visit_step(estimator, calls, step);
    return ok;
}

bool sim_visit_launches(Sim *sim, const Order *order, LaunchVisitor *visit, void *context, Error *err)
{
    Estimator estimator = {.arena = arena_new(),
                           .sim = sim,
                           .order = order,
                           .full = order->variant.full,
                           .visit = visit,
                           .context = context};
    bool ok = visit_order(&estimator);

    if (!ok)
        *err = estimator.err;
    arena_free(estimator.arena);
    return ok;
}

typedef struct {
    DeviceFile device;
    Estimate total;
    double longest_us; /* that one sample stands for */
} Sum;

/* The bottleneck is that of the sample which stands for the most time. */
static bool add_sample(void *context, const SampledLaunch *sample, Error *err)
{
    Sum *sum = context;
    Estimate one;

    if (!sim_estimate(sample->sim, &sample->launch, &sum->device, &sample->kernel->resources, &one, err))
        return false;
    accumulate(&sum->total, one, sample->weight);
    if (sample->weight * one.time_us > sum->longest_us) {
        sum->longest_us = sample->weight * one.time_us;
        sum->total.bottleneck = one.bottleneck;
    }
    return true;
}

static json_t *counters_of(const Sum *sum)
{
    json_t *counters = json_object();

    json_set_text(counters, "device", sum->device.name);
    json_set_text(counters, "bottleneck", sum->total.bottleneck);
#define X(name) json_set_figure(counters, #name, round(sum->total.name * 10) / 10);
    ESTIMATE_COUNTERS(X)
#undef X
    return counters;
}

static void record(const Sum *sum, const Order *order, const char *ptx, json_t *outcome)
{
    const DeviceFile *device = &sum->device;
    Peak peak = {arch_number(device->arch), device->sm_count, device->cycles_per_ns, device->dram_read_bytes_per_ns};

    json_set_figure(outcome, "time_us", round(sum->total.time_us * 100) / 100);
    json_set_text(outcome, "time_from", "model");
    json_object_set_new(outcome, "counters", counters_of(sum));
    rates_begin(&order->variant.full, &peak, ptx, outcome);
    rates_complete(json_object_get(outcome, "counters"), outcome);
}

static bool choose_device(Arena *arena, const Order *order, DeviceFile *device, Error *err)
{
    const char *text = order->options.device_file;

    return text ? device_parse(arena, "the device file", text, device, err)
                : device_built_in(arena, order->arch, device, err);
}

bool sim_choose_like_device(Arena *arena, const Order *order, DeviceFile *device)
{
    Error unused;

    if (choose_device(arena, order, device, &unused))
        return true;
    device_built_in(arena, "sm_90", device, &unused);
    device->arch = arch_limits(arch_number(order->arch)) ? order->arch : device->arch;
    return false;
}

void sim_estimate_order(Sim *sim, const Order *order, const char *ptx, json_t *outcome)
{
    Arena *arena = arena_new();
    Sum sum = {0};
    Error err;

    if (choose_device(arena, order, &sum.device, &err) && sim_visit_launches(sim, order, add_sample, &sum, &err))
        record(&sum, order, ptx, outcome);
    else
        outcome_remark(outcome, NO_ESTIMATE_REMARK "%s", err.text);
    arena_free(arena);
}

bool sim_estimate_work(Sim *sim, const Order *order, json_t *outcome, Error *err)
{
    Arena *arena = arena_new();
    Sum sum = {0};

    sim_choose_like_device(arena, order, &sum.device);
    bool ok = sim_visit_launches(sim, order, add_sample, &sum, err);
    if (ok)
        json_object_update_new(outcome, counters_of(&sum));
    arena_free(arena);
    return ok;
}

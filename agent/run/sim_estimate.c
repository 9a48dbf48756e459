/* The buffers of the full-size launch are filled only where the sampled blocks touch them. */
#include "agent/run/sim_estimate.h"

#include "agent/run/outcome.h"
#include "agent/sim/model/estimate.h"
#include "common/npy.h"
#include "common/path.h"

#include <math.h>
#include <string.h>

static void fill_part(void *context, uint64_t offset, size_t size, void *bytes)
{
    const Arg *arg = context;

    fill_range(&arg->fill, arg->type, offset / dtype_size(arg->type), size / dtype_size(arg->type), bytes);
}

/* The file that the checked launch used, if it has the right size for this one too; else NULL. */
static const char *usable_file(Arena *arena, const Order *order, const Arg *arg)
{
    const Arg *checked;

    for (size_t i = 0; (checked = launch_arg(&order->variant.launch, i)); i++)
        if (text_equal(checked->name, arg->name) && checked->file && checked->count == arg->count)
            return path_join(arena, order->data_folder, checked->file);
    return NULL;
}

static bool bind_argument(Arena *arena, Sim *sim, const Order *order, Arg *arg, uint64_t *value, Error *err)
{
    const char *file = usable_file(arena, order, arg);
    void *bytes = file ? arena_alloc(arena, arg->count, dtype_size(arg->type)) : NULL;

    if (!arg->count)
        *value = arg->bits;
    else if (file)
        *value = sim_map(sim, arg->name, bytes, arg_bytes(arg));
    else
        *value = sim_map_lazy(sim, arg->name, arg_bytes(arg), fill_part, arg);
    if (arg->count && !*value)
        return error_input(err, "'%s' is too large", arg->name);
    return !file || npy_read(file, arg->type, arg->count, bytes, err);
}

static bool set_variable(Arena *arena, Sim *sim, const Order *order, Arg *arg, Error *err)
{
    const ModuleVariable *variable = build_variable(&order->build, arg->name);
    const char *file = usable_file(arena, order, arg);
    size_t size = 0;
    void *bytes = variable ? sim_variable(sim, variable->symbol, &size) : NULL;

    if (!bytes || arg->keeps_initialiser)
        return true;
    if (arg_bytes(arg) > size)
        return error_input(err, "'%s' is larger than its variable", arg->name);
    if (!file)
        fill_part(arg, 0, arg_bytes(arg), bytes);
    return !file || npy_read(file, arg->type, arg->count, bytes, err);
}

static bool same_launch(const Launch *a, const Launch *b)
{
    bool same = memcmp(&a->grid, &b->grid, sizeof(Dim3)) == 0 && memcmp(&a->block, &b->block, sizeof(Dim3)) == 0;

    for (size_t i = 0; i < a->args.count; i++)
        same &= a->args.items[i].bits == b->args.items[i].bits;
    return same;
}

static bool estimate_order(Arena *arena, Sim *sim, const Order *order, DeviceFile *device, Estimate *estimate,
                           Error *err)
{
    const Variant *variant = &order->variant;
    const Launch *full = &variant->full;
    const char *device_text = order->options.device_file;
    void **args = ARENA_ARRAY(arena, void *, full->args.count);

    if (!dim3_count(full->grid) || full->args.count != variant->launch.args.count)
        return error_input(err, "the case has no launch at the gpu sizes");
    if (variant->passes.mode[PASS_SPECIALIZE] != PASS_OFF && variant->backend == BACKEND_EMBEDDED &&
        !same_launch(full, &variant->launch))
        return error_input(err, "this build is specialised for other sizes");
    if (device_text ? !device_parse(arena, "the device file", device_text, device, err)
                    : !device_built_in(arena, order->arch, device, err))
        return false;
    for (size_t i = 0; i < full->args.count; i++)
        if (!bind_argument(arena, sim, order, &full->args.items[i], args[i] = ARENA_NEW(arena, uint64_t), err))
            return false;
    VEC_FOR_EACH (global, full->globals)
        if (!set_variable(arena, sim, order, global, err))
            return false;

    SimLaunch launch = {.entry = order->build.symbol,
                        .grid = full->grid,
                        .block = full->block,
                        .dynamic_shared_bytes = full->shared_bytes,
                        .args = args,
                        .timeout_seconds = order->options.timeout_seconds};
    return sim_estimate(sim, &launch, device, &order->build.resources, estimate, err);
}

static void record(const DeviceFile *device, const Estimate *estimate, json_t *outcome)
{
    json_t *counters = json_object();

    json_set_figure(outcome, "time_us", round(estimate->time_us * 100) / 100);
    json_set_text(outcome, "time_from", "model");
    json_set_text(counters, "device", device->name);
    json_set_text(counters, "bottleneck", estimate->bottleneck);
#define X(name) json_set_figure(counters, #name, round(estimate->name * 10) / 10);
    ESTIMATE_COUNTERS(X)
#undef X
    json_object_set_new(outcome, "counters", counters);
}

void sim_estimate_order(Sim *sim, const Order *order, json_t *outcome)
{
    Arena *arena = arena_new();
    DeviceFile device;
    Estimate estimate;
    Error err;

    if (estimate_order(arena, sim, order, &device, &estimate, &err))
        record(&device, &estimate, outcome);
    else
        outcome_remark(outcome, "no time estimate: %s", err.text);
    arena_free(arena);
}

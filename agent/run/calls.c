#include "agent/run/calls.h"

#include "agent/run/contents.h"

/* The parameter that each argument makes, but for the values that vary. */
static bool make_parameters(Arena *arena, const Order *order, const Launch *launch, const Passed *passed,
                            void **parameters, Error *err)
{
    for (size_t i = 0; i < launch->args.count; i++) {
        Arg arg = contents_link(arena, &launch->args.items[i], passed);
        if (arg.count || !arg.struct_bytes) {
            parameters[i] = arena_copy(arena, arg.count ? passed[i].words : &arg.bits, sizeof arg.bits);
            continue;
        }
        parameters[i] = arena_alloc(arena, 1, arg.struct_bytes);
        if (!contents_load(&arg, order->data_folder, parameters[i], err))
            return false;
    }
    return true;
}

/* Moves `values` past those that it uses. */
static void *vary(Arena *arena, const Arg *arg, void *parameter, const uint64_t **values)
{
    if (arg->varies)
        return arena_copy(arena, (*values)++, sizeof **values);
    if (!arg_varying_values(arg))
        return parameter;
    char *copy = arena_copy(arena, parameter, arg->struct_bytes);
    VEC_FOR_EACH (field, arg->fields)
        if (field->varies)
            dtype_store(field->type, copy + field->offset, 0, *(*values)++);
    return copy;
}

bool calls_prepare(Arena *arena, const Order *order, const Launch *launch, const Passed *passed, ReadyCalls *calls,
                   Error *err)
{
    void **parameters = ARENA_ARRAY(arena, void *, launch->args.count);
    size_t cursor = 0;

    if (!make_parameters(arena, order, launch, passed, parameters, err))
        return false;
    for (KernelCall call; launch_next_call(launch, &cursor, &call);) {
        Step step = variant_step(arena, &order->variant, launch, call.step);
        const uint64_t *values = call.values.items;
        const BuiltKernel *kernel = build_kernel(&order->build, step.entry);
        call = build_call(kernel, call);
        ReadyCall ready = {.kernel = kernel,
                           .step = call.step,
                           .grid = call.grid,
                           .block = call.block,
                           .cluster = call.cluster,
                           .shared_bytes = call.shared_bytes,
                           .setup = step.setup,
                           .cooperative = step.cooperative,
                           .early = step.early,
                           .args = ARENA_ARRAY(arena, void *, step.args.count)};
        if (!ready.kernel || ready.kernel->parameters.count != step.args.count)
            return error_input(err, "this build has no kernel %s for those arguments", step.entry);
        for (size_t i = 0; i < step.args.count; i++) {
            const Arg *arg = &launch->args.items[step.args.items[i]];
            if (!arg->untyped && !arg_fits_parameter(arg, ready.kernel->parameters.items[i].bytes))
                return error_input(err, "'%s' does not fit its parameter of %s", arg->name, step.entry);
            ready.args[i] = vary(arena, arg, parameters[step.args.items[i]], &values);
        }
        VEC_PUSH(arena, *calls, ready);
    }
    return true;
}

bool calls_blame(ReadyCalls calls, const ReadyCall *call, json_t *outcome)
{
    if (calls.count > 1)
        json_object_set_new(outcome, "message",
                            json_sprintf("launch %td of %zu, of %s: %s", call - calls.items + 1, calls.count,
                                         call->kernel->entry, json_get_string(outcome, "message")));
    return false;
}

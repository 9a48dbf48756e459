#include "agent/precheck.h"

#include "common/data/cluster.h"

#include <inttypes.h>

/* Such an argument is a struct of one field, which has its name. */
static bool is_tensor_map(const Arg *arg)
{
    return arg->struct_bytes == TENSOR_MAP_BYTES && arg->fields.count == 1 &&
           text_equal(arg->fields.items->name, arg->name);
}

static const char *advise(const Arg *arg, const Parameter *parameter)
{
    if (is_tensor_map(arg))
        return "drop its tensor_map if the kernel takes a pointer to the elements, or check the order of args";
    if (arg->count && !arg->struct_bytes && parameter->bytes == TENSOR_MAP_BYTES)
        return "if that is a CUtensorMap, add 'tensor_map: {dims: [...], box: [...]}'";
    if (!arg->count && arg_holds_tensor_map(arg) && parameter->bytes > arg->struct_bytes &&
        parameter->bytes % TENSOR_MAP_BYTES == 0)
        return "if its maps are of CUDA 13's type CUtensorMap, give each 'align: 128'; else check its fields";
    if (arg->struct_bytes && !arg->count)
        return parameter->is_struct ? "check its fields' types and order; an array within it takes 'length', and "
                                      "alignas takes 'align'"
                                    : "give it a count if the kernel takes a pointer to it, or check the order of args";
    if (parameter->is_struct || parameter->bytes > POINTER_BYTES)
        return arg->struct_bytes ? "drop the count to pass the struct by value"
                                 : "it is a struct or a vector, so list its members under 'fields'";
    if (arg->count)
        return "give it a value instead, or check the order of args";
    return parameter->bytes == POINTER_BYTES ? "give it a count if it is a pointer, else a 64-bit type"
                                             : "change its type, or check the order of args";
}

/* The kernel would take the number's bits for another number. An unsigned type stands for bits, as in a capture. */
static bool is_misread(const Arg *arg, const Parameter *parameter)
{
    if (arg->count || arg->struct_bytes || parameter->is_struct || !arg->bits ||
        arg_passed_bytes(arg) != parameter->bytes)
        return false;
    return dtype_is_float(arg->type) ? parameter->is_integer && parameter->bytes >= sizeof(float)
                                     : parameter->is_float && dtype_is_signed(arg->type);
}

static bool check_argument(const Variant *variant, const Step *step, size_t index, const Parameter *parameter,
                           Error *err)
{
    const Arg *arg = &variant->launch.args.items[step->args.items[index]];
    unsigned line = variant->launch.steps.count ? step->line : arg->line;

    if (arg->untyped)
        return (!parameter->is_float && !parameter->is_struct && (parameter->bytes == 4 || parameter->bytes == 8)) ||
               error_at(err, variant->suite_file, line,
                        "parameter %zu of '%s' is no 32-bit or 64-bit integer, so '%s' needs a type, as in {type: f32, "
                        "value: \"%s\"}",
                        index + 1, step->entry, arg->name, arg->name);
    if (is_misread(arg, parameter))
        return error_at(
            err, variant->suite_file, line,
            "the argument '%s' is an %s, but parameter %zu of '%s' is %s; change its type, or check the order of args",
            arg->name, dtype_names[arg->type], index + 1, step->entry, parameter->is_float ? "a float" : "an integer");
    return arg_fits_parameter(arg, parameter->bytes) ||
           error_at(err, variant->suite_file, line,
                    "the argument '%s' is %s of %" PRIu64 " bytes, but parameter %zu of '%s' has %u bytes; %s",
                    arg->name,
                    arg->texture.rank    ? "a texture object"
                    : is_tensor_map(arg) ? "a tensor map"
                    : arg->count         ? "a pointer"
                    : arg->struct_bytes  ? "a struct"
                                         : "a scalar",
                    arg_passed_bytes(arg), index + 1, step->entry, parameter->bytes, advise(arg, parameter));
}

static bool wrong_count(const Variant *variant, const Step *step, const BuiltKernel *kernel, Error *err)
{
    Text widths = {0};

    VEC_FOR_EACH (parameter, kernel->parameters)
        text_printf(&widths, "%s%u", widths.length ? ", " : " (of ", parameter->bytes);
    text_add(&widths, widths.length ? " bytes)" : "");
    error_at(err, variant->suite_file, step->line,
             "the kernel '%s' takes %zu parameters%s, but args lists %zu "
             "arguments; give one for each, in the kernel's order",
             step->entry, kernel->parameters.count, widths.data, step->args.count);
    text_free(&widths);
    return false;
}

static bool check_step(const Variant *variant, Step step, const Build *build, Error *err)
{
    const BuiltKernel *kernel = build_kernel(build, step.entry);

    if ((step.args.count || variant_launches(variant)) && step.args.count != kernel->parameters.count)
        return wrong_count(variant, &step, kernel, err);
    for (size_t i = 0; i < step.args.count; i++)
        if (!check_argument(variant, &step, i, &kernel->parameters.items[i], err))
            return false;
    return true;
}

static bool check_global(const Variant *variant, const Arg *global, const ModuleVariable *variable, Error *err)
{
    bool is_pointer =
        !is_tensor_map(global) && global->fields.count == 1 && text_equal(global->fields.items->name, global->name);

    if (variable && is_pointer && variable->bytes != POINTER_BYTES)
        return error_at(err, variant->suite_file, global->line,
                        "the global '%s' has %" PRIu64 " bytes, so it is no pointer or texture object; give an array "
                        "just a type and a count, and a struct 'fields'",
                        global->name, variable->bytes);
    return !variable || arg_bytes(global) <= variable->bytes ||
           error_at(err, variant->suite_file, global->line,
                    "the global '%s' has %" PRIu64 " bytes, but its type and count make %" PRIu64 "%s", global->name,
                    variable->bytes, arg_bytes(global),
                    variable->bytes == POINTER_BYTES ? "; if it points to such a buffer, add 'pointer: true'" : "");
}

bool precheck_signature(const Variant *variant, const Build *build, Error *err)
{
    Arena *arena = arena_new();
    bool ok = true;

    for (size_t i = 0; ok && i < variant_step_count(&variant->launch); i++)
        ok = check_step(variant, variant_step(arena, variant, &variant->launch, i), build, err);
    arena_free(arena);
    if (!ok)
        return false;
    const Arg *arg;
    for (size_t i = 0; (arg = launch_arg(&variant->launch, i)); i++)
        if (arg->texture.rank && build_settle_texture(build, arg->texture).access == ACCESS_OPEN)
            return error_at(
                err, variant->suite_file, arg->line,
                "the code has both tex1Dfetch and tex1D, which need different textures; give the texture '%s' "
                "'fetch: true' for the first or 'fetch: false' for the second",
                arg->name);
    VEC_FOR_EACH (global, variant->launch.globals)
        if (!check_global(variant, global, build_variable(build, global->name), err))
            return false;
    return true;
}

static bool check_shape(const KernelCall *call, const BuiltKernel *kernel, Error *err)
{
    Dim3 block = call->block, required = kernel->required_block;

    if (block.x > MAX_BLOCK_THREADS || block.y > MAX_BLOCK_THREADS || block.z > MAX_BLOCK_DEPTH ||
        dim3_count(block) > MAX_BLOCK_THREADS)
        return error_input(err,
                           "a block of %u x %u x %u is over the limit of %d threads, %d deep; exclude it with a "
                           "constraint",
                           block.x, block.y, block.z, MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH);
    if (call->grid.y > MAX_GRID_HEIGHT || call->grid.z > MAX_GRID_HEIGHT)
        return error_input(err, "a grid's y and z can be at most %d, not %u and %u", MAX_GRID_HEIGHT, call->grid.y,
                           call->grid.z);
    if (kernel->max_block.x && dim3_count(block) > dim3_count(kernel->max_block))
        return error_input(err, "the block has %" PRIu64 " threads, but the kernel's launch bounds allow %" PRIu64,
                           dim3_count(block), dim3_count(kernel->max_block));
    if (required.x && (block.x != required.x || block.y != required.y || block.z != required.z))
        return error_input(err, "the block is %u x %u x %u, but the kernel requires %u x %u x %u", block.x, block.y,
                           block.z, required.x, required.y, required.z);
    return true;
}

bool precheck_shared(uint64_t bytes, const char *arch, Error *err)
{
    const ArchLimits *limits = arch_limits(arch_number(arch));

    return !limits || occupancy_blocks(limits, WARP_THREADS, 0, bytes) ||
           error_input(err, "the block needs %" PRIu64 " bytes of shared memory, and %s allows %u", bytes, arch,
                       limits->shared_bytes - limits->reserved_shared_bytes);
}

static bool check_call(const Launch *launch, const Step *step, const KernelCall *call, const Build *build,
                       const char *arch, Error *err)
{
    const BuiltKernel *kernel = build_kernel(build, step->entry);
    const ArchLimits *limits = arch_limits(arch_number(arch));
    unsigned threads = (unsigned)dim3_count(call->block), registers = kernel->resources.registers;
    uint64_t shared_bytes = (uint64_t)kernel->resources.shared_bytes + call->shared_bytes;

    if (!call->block.x)
        return true;
    if (!check_shape(call, kernel, err) ||
        !cluster_check(call->cluster, kernel->required_cluster, call->grid, arch_number(arch), err))
        return false;
    if (step->early && arch_number(arch) < FIRST_SM_WITH_CLUSTERS)
        return error_input(err, "'early' needs sm_%d or later, not %s; drop it, or give the case 'archs'",
                           FIRST_SM_WITH_CLUSTERS, arch);
    if (!precheck_shared(shared_bytes, arch, err))
        return false;
    /* An estimate never decides a status. */
    if (limits && !build->estimated && !occupancy_blocks(limits, threads, registers, 0))
        return error_input(err,
                           "%u threads of %u registers each do not fit a multiprocessor of %s; use a smaller "
                           "block, __launch_bounds__ or --maxrregcount",
                           threads, registers, arch);
    if (!limits || !step->cooperative)
        return true;
    /* A GPU's driver makes this check itself. */
    ArchLimits own = arch_with_barriers(limits, kernel->resources.barriers);
    uint64_t resident =
        (uint64_t)launch->sm_count * occupancy_blocks(&own, threads, build->estimated ? 0 : registers, shared_bytes);
    return !resident || dim3_count(call->grid) <= resident ||
           error_input(err,
                       "a cooperative launch needs all its %" PRIu64
                       " blocks at once, and %u multiprocessors hold %" PRIu64
                       " of them; use a smaller grid, such as 'grid: sm_count'",
                       dim3_count(call->grid), launch->sm_count, resident);
}

bool precheck_launch(const Variant *variant, const Build *build, const char *arch, Error *err)
{
    const Launch *launch = &variant->launch;
    Arena *arena = arena_new();
    size_t cursor = 0;
    bool ok = true;

    for (KernelCall call; ok && launch_next_call(launch, &cursor, &call);) {
        Step step = variant_step(arena, variant, launch, call.step);
        call = build_call(build_kernel(build, step.entry), call);
        ok = check_call(launch, &step, &call, build, arch, err);
        if (!ok && launch->steps.count)
            error_input(err, "the launch of %s on line %u: %s", step.entry, step.line, err->text);
    }
    arena_free(arena);
    return ok;
}

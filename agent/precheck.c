#include "agent/precheck.h"

#include <inttypes.h>

enum { POINTER_BYTES = 8, MAX_BLOCK_DEPTH = 64, MAX_GRID_HEIGHT = 65535 };

static bool check_argument(const Variant *variant, size_t index, unsigned wanted, Error *err)
{
    const Arg *arg = &variant->launch.args.items[index];
    size_t given = arg->count ? POINTER_BYTES : dtype_size(arg->type);

    if (given == wanted)
        return true;
    const char *advice = wanted > POINTER_BYTES    ? "it is a struct or a vector, which this version cannot pass"
                         : arg->count              ? "give it a value instead, or check the order of args"
                         : wanted == POINTER_BYTES ? "give it a count if it is a pointer, else a 64-bit type"
                                                   : "change its type, or check the order of args";
    return error_at(err, variant->suite_file, arg->line,
                    "the argument '%s' is %s of %zu bytes, but parameter %zu of "
                    "'%s' has %u bytes; %s",
                    arg->name, arg->count ? "a pointer" : "a scalar", given, index + 1, variant->entry, wanted, advice);
}

static bool wrong_count(const Variant *variant, const Build *build, Error *err)
{
    Text widths = {0};

    VEC_FOR_EACH (parameter, build->parameters)
        text_printf(&widths, "%s%u", widths.length ? ", " : " (of ", parameter->bytes);
    text_add(&widths, widths.length ? " bytes)" : "");
    error_at(err, variant->suite_file, variant->args_line,
             "the kernel '%s' takes %zu parameters%s, but args lists %zu "
             "arguments; give one for each, in the kernel's order",
             variant->entry, build->parameters.count, widths.data, variant->launch.args.count);
    text_free(&widths);
    return false;
}

bool precheck_signature(const Variant *variant, const Build *build, Error *err)
{
    const Args *args = &variant->launch.args;

    if ((args->count || variant_launches(variant)) && args->count != build->parameters.count)
        return wrong_count(variant, build, err);
    for (size_t i = 0; i < args->count; i++)
        if (!check_argument(variant, i, build->parameters.items[i].bytes, err))
            return false;
    VEC_FOR_EACH (global, variant->launch.globals) {
        const ModuleVariable *variable = build_variable(build, global->name);
        if (variable && arg_bytes(global) > variable->bytes)
            return error_at(err, variant->suite_file, global->line,
                            "the global '%s' has %" PRIu64 " bytes, but its type "
                            "and count make %" PRIu64,
                            global->name, variable->bytes, arg_bytes(global));
    }
    return true;
}

static bool check_shape(const Launch *launch, const Build *build, Error *err)
{
    Dim3 block = launch->block, required = build->required_block;

    if (block.x > MAX_BLOCK_THREADS || block.y > MAX_BLOCK_THREADS || block.z > MAX_BLOCK_DEPTH ||
        dim3_count(block) > MAX_BLOCK_THREADS)
        return error_input(err,
                           "a block of %u x %u x %u is over the limit of %d threads, %d deep; exclude it with a "
                           "constraint",
                           block.x, block.y, block.z, MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH);
    if (launch->grid.y > MAX_GRID_HEIGHT || launch->grid.z > MAX_GRID_HEIGHT)
        return error_input(err, "a grid's y and z can be at most %d, not %u and %u", MAX_GRID_HEIGHT, launch->grid.y,
                           launch->grid.z);
    if (build->max_block.x && dim3_count(block) > dim3_count(build->max_block))
        return error_input(err, "the block has %" PRIu64 " threads, but the kernel's launch bounds allow %" PRIu64,
                           dim3_count(block), dim3_count(build->max_block));
    if (required.x && (block.x != required.x || block.y != required.y || block.z != required.z))
        return error_input(err, "the block is %u x %u x %u, but the kernel requires %u x %u x %u", block.x, block.y,
                           block.z, required.x, required.y, required.z);
    return true;
}

bool precheck_launch(const Launch *launch, const Build *build, const char *arch, Error *err)
{
    const ArchLimits *limits = arch_limits(arch_number(arch));
    unsigned threads = (unsigned)dim3_count(launch->block), registers = build->resources.registers;
    uint64_t shared_bytes = (uint64_t)build->resources.shared_bytes + launch->shared_bytes;

    if (!launch->block.x)
        return true;
    if (!check_shape(launch, build, err))
        return false;
    if (limits && !occupancy_blocks(limits, threads, 0, shared_bytes))
        return error_input(err, "the block needs %" PRIu64 " bytes of shared memory, and %s allows %u", shared_bytes,
                           arch, limits->shared_bytes - limits->reserved_shared_bytes);
    /* An estimate never decides a status. */
    if (limits && !build->estimated && !occupancy_blocks(limits, threads, registers, 0))
        return error_input(err,
                           "%u threads of %u registers each do not fit a multiprocessor of %s; use a smaller "
                           "block, __launch_bounds__ or --maxrregcount",
                           threads, registers, arch);
    return true;
}

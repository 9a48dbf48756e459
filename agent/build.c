#include "agent/build.h"

static const Field resource_fields[] = {
    FIELD(Resources, registers, UNSIGNED),      FIELD(Resources, spill_stores, UNSIGNED),
    FIELD(Resources, spill_loads, UNSIGNED),    FIELD(Resources, stack_bytes, UNSIGNED),
    FIELD(Resources, shared_bytes, UNSIGNED),   FIELD(Resources, barriers, UNSIGNED),
    FIELD(Resources, lacks_stack, BOOL),        FIELD(Resources, lacks_spills, BOOL),
    FIELD(Resources, product_stalls, UNSIGNED), FIELD(Resources, serialises_products, BOOL),
    FIELD(Resources, ignores_setmaxnreg, BOOL),
};
const Record resources_record = RECORD_OF(Resources, resource_fields);

static const Field parameter_fields[] = {FIELD(Parameter, bytes, UNSIGNED), FIELD(Parameter, is_float, BOOL),
                                         FIELD(Parameter, is_integer, BOOL), FIELD(Parameter, is_struct, BOOL),
                                         FIELD(Parameter, may_be_read, BOOL)};
static const Record parameter_record = RECORD_OF(Parameter, parameter_fields);

static const Field variable_fields[] = {FIELD(ModuleVariable, symbol, TEXT), FIELD(ModuleVariable, name, OPTIONAL),
                                        FIELD(ModuleVariable, bytes, U64)};
static const Record variable_record = RECORD_OF(ModuleVariable, variable_fields);

static const Field shape_fields[] = {FIELD(LaunchShape, grid, RECORD, .record = &dim3_record),
                                     FIELD(LaunchShape, block, RECORD, .record = &dim3_record),
                                     FIELD(LaunchShape, shared_bytes, UNSIGNED)};
static const Record shape_record = RECORD_OF(LaunchShape, shape_fields);

static const Field kernel_fields[] = {
    FIELD(BuiltKernel, entry, TEXT),
    FIELD(BuiltKernel, symbol, TEXT),
    FIELD(BuiltKernel, resources, RECORD, .record = &resources_record),
    FIELD(BuiltKernel, code_bytes, U64),
    FIELD(BuiltKernel, parameters, LIST, .record = &parameter_record),
    FIELD(BuiltKernel, max_block, RECORD, .record = &dim3_record),
    FIELD(BuiltKernel, required_block, RECORD, .record = &dim3_record),
    FIELD(BuiltKernel, required_cluster, RECORD, .record = &dim3_record),
    FIELD(BuiltKernel, relaunch.source, RECORD, .record = &shape_record),
    FIELD(BuiltKernel, relaunch.made, RECORD, .record = &shape_record),
};
static const Record kernel_record = RECORD_OF(BuiltKernel, kernel_fields);

static const Field build_fields[] = {
    FIELD(Build, symbol, TEXT),
    FIELD(Build, kernels, LIST, .record = &kernel_record),
    FIELD(Build, estimated, BOOL),
    FIELD(Build, ptx_bytes, U64),
    FIELD(Build, code_hash, HASH),
    FIELD(Build, ptx_hash, HASH),
    FIELD(Build, cubin_hash, HASH),
    FIELD(Build, variables, LIST, .record = &variable_record),
    FIELD(Build, blank_variables, STRINGS),
    FIELD(Build, has_tex1d, BOOL),
    FIELD(Build, has_tex1d_fetch, BOOL),
    FIELD(Build, max_registers, UNSIGNED),
    FIELD(Build, contract, BOOL),
    FIELD(Build, remarks, STRINGS),
    FIELD(Build, cautions, STRINGS),
    FIELD(Build, losses, STRINGS),
};
const Record build_record = RECORD_OF(Build, build_fields);

const BuiltKernel *build_kernel(const Build *build, const char *entry)
{
    VEC_FOR_EACH (kernel, build->kernels)
        if (text_equal(kernel->entry, entry))
            return kernel;
    return NULL;
}

const ModuleVariable *build_variable(const Build *build, const char *name)
{
    VEC_FOR_EACH (variable, build->variables)
        if (text_equal(variable->name, name))
            return variable;
    return NULL;
}

KernelCall build_call(const BuiltKernel *kernel, KernelCall call)
{
    if (kernel && relaunch_covers(&kernel->relaunch, call.grid, call.block)) {
        call.grid = kernel->relaunch.made.grid;
        call.block = kernel->relaunch.made.block;
        call.shared_bytes = kernel->relaunch.made.shared_bytes;
    }
    return call;
}

bool build_has_entries(const Build *build, Strings entries)
{
    VEC_FOR_EACH (entry, entries)
        if (!build_kernel(build, *entry))
            return false;
    return true;
}

Texture build_settle_texture(const Build *build, Texture texture)
{
    if (texture.access != ACCESS_OPEN)
        return texture;
    if (texture.rank > 1 || !build->has_tex1d_fetch || (build->has_tex1d && (texture.linear || texture.normalized)))
        texture.access = ACCESS_BY_COORDINATE;
    else if (!build->has_tex1d)
        texture.access = ACCESS_BY_INDEX;
    return texture;
}

#include "agent/build.h"

static const Field resource_fields[] = {
    FIELD(Resources, registers, UNSIGNED),    FIELD(Resources, spill_stores, UNSIGNED),
    FIELD(Resources, spill_loads, UNSIGNED),  FIELD(Resources, stack_bytes, UNSIGNED),
    FIELD(Resources, shared_bytes, UNSIGNED),
};
static const Record resources_record = RECORD_OF(Resources, resource_fields);

static const Field parameter_fields[] = {FIELD(Parameter, bytes, UNSIGNED), FIELD(Parameter, may_be_read, BOOL)};
static const Record parameter_record = RECORD_OF(Parameter, parameter_fields);

static const Field variable_fields[] = {FIELD(ModuleVariable, symbol, TEXT), FIELD(ModuleVariable, name, OPTIONAL),
                                        FIELD(ModuleVariable, bytes, U64)};
static const Record variable_record = RECORD_OF(ModuleVariable, variable_fields);

static const Field build_fields[] = {
    FIELD(Build, symbol, TEXT),
    FIELD(Build, resources, RECORD, .record = &resources_record),
    FIELD(Build, estimated, BOOL),
    FIELD(Build, code_bytes, U64),
    FIELD(Build, ptx_bytes, U64),
    FIELD(Build, code_hash, HASH),
    FIELD(Build, ptx_hash, HASH),
    FIELD(Build, cubin_hash, HASH),
    FIELD(Build, parameters, LIST, .record = &parameter_record),
    FIELD(Build, variables, LIST, .record = &variable_record),
    FIELD(Build, max_block, RECORD, .record = &dim3_record),
    FIELD(Build, required_block, RECORD, .record = &dim3_record),
    FIELD(Build, max_registers, UNSIGNED),
    FIELD(Build, contract, BOOL),
    FIELD(Build, remarks, STRINGS),
};
const Record build_record = RECORD_OF(Build, build_fields);

const ModuleVariable *build_variable(const Build *build, const char *name)
{
    VEC_FOR_EACH (variable, build->variables)
        if (text_equal(variable->name, name))
            return variable;
    return NULL;
}

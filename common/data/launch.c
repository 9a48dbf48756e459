#include "common/data/launch.h"

/* A call is stored as these numbers, and then its values. */
enum {
    CALL_STEP,
    CALL_GRID,
    CALL_BLOCK = CALL_GRID + 3,
    CALL_CLUSTER = CALL_BLOCK + 3,
    CALL_SHARED_BYTES = CALL_CLUSTER + 3,
    CALL_VALUES,
    CALL_NUMBERS
};

static const Field dim3_fields[] = {FIELD(Dim3, x, UNSIGNED), FIELD(Dim3, y, UNSIGNED), FIELD(Dim3, z, UNSIGNED)};
const Record dim3_record = RECORD_OF(Dim3, dim3_fields);

static const Field fill_fields[] = {
    FIELD(Fill, kind, UNSIGNED, .limit = FILL_KIND_COUNT),
    FIELD(Fill, seed, U64),
    FIELD(Fill, a, DOUBLE),
    FIELD(Fill, b, DOUBLE),
    FIELD(Fill, bits, U64),
    FIELD(Fill, span, U64),
};
static const Record fill_record = RECORD_OF(Fill, fill_fields);

static const Field tolerance_fields[] = {FIELD(Tolerance, given, BOOL), FIELD(Tolerance, rtol, DOUBLE),
                                         FIELD(Tolerance, atol, DOUBLE), FIELD(Tolerance, stol, DOUBLE)};
static const Record tolerance_record = RECORD_OF(Tolerance, tolerance_fields);

static const Field texture_fields[] = {
    FIELD(Texture, rank, UNSIGNED, .limit = MAX_TEXTURE_RANK + 1),
    FIELD(Texture, dims, RECORD, .record = &dim3_record),
    FIELD(Texture, channels, UNSIGNED, .limit = MAX_TEXTURE_CHANNELS + 1),
    FIELD(Texture, element_bytes, UNSIGNED),
    FIELD(Texture, is_float, BOOL),
    FIELD(Texture, is_signed, BOOL),
    FIELD(Texture, address[0], UNSIGNED, .limit = ADDRESS_COUNT),
    FIELD(Texture, address[1], UNSIGNED, .limit = ADDRESS_COUNT),
    FIELD(Texture, address[2], UNSIGNED, .limit = ADDRESS_COUNT),
    FIELD(Texture, access, UNSIGNED, .limit = ACCESS_COUNT),
    FIELD(Texture, linear, BOOL),
    FIELD(Texture, normalized, BOOL),
    FIELD(Texture, reads_unit, BOOL),
};
static const Record texture_record = RECORD_OF(Texture, texture_fields);

static const Field arg_fields[] = {
    FIELD(Arg, name, TEXT),
    FIELD(Arg, line, UNSIGNED),
    FIELD(Arg, type, UNSIGNED, .limit = DTYPE_COUNT),
    FIELD(Arg, count, U64),
    FIELD(Arg, bits, U64),
    FIELD(Arg, varies, BOOL),
    FIELD(Arg, untyped, BOOL),
    FIELD(Arg, fill, RECORD, .record = &fill_record),
    FIELD(Arg, lacks_fill, BOOL),
    FIELD(Arg, file, HASH),
    FIELD(Arg, same_as, UNSIGNED),
    FIELD(Arg, skip, U64),
    FIELD(Arg, is_free, BOOL),
    FIELD(Arg, saved_at, U64),
    FIELD(Arg, relocates, BOOL),
    FIELD(Arg, texture, RECORD, .record = &texture_record),
    FIELD(Arg, tensor_map, RECORD, .record = &tensor_map_record),
    FIELD(Arg, struct_bytes, UNSIGNED, .limit = MAX_STRUCT_BYTES + 1),
    FIELD(Arg, spare_bytes, UNSIGNED, .limit = TENSOR_MAP_BYTES),
    FIELD(Arg, fields, LIST, .record = &arg_record),
    FIELD(Arg, offset, UNSIGNED),
    FIELD(Arg, output, BOOL),
    FIELD(Arg, check, UNSIGNED, .limit = CHECK_COUNT),
    FIELD(Arg, tolerance, RECORD, .record = &tolerance_record),
    FIELD(Arg, expect, HASH),
    FIELD(Arg, expect_count, U64),
    FIELD(Arg, expects_number, BOOL),
    FIELD(Arg, expect_bits, U64),
    FIELD(Arg, keeps_initialiser, BOOL),
    FIELD(Arg, frozen, BOOL),
    FIELD(Arg, assume, UNSIGNED, .limit = ASSUME_COUNT),
};
const Record arg_record = RECORD_OF(Arg, arg_fields);

static const Field step_fields[] = {FIELD(Step, entry, TEXT),       FIELD(Step, line, UNSIGNED),
                                    FIELD(Step, args, NUMBERS),     FIELD(Step, setup, BOOL),
                                    FIELD(Step, cooperative, BOOL), FIELD(Step, early, BOOL)};
static const Record step_record = RECORD_OF(Step, step_fields);

static const Field work_fields[] = {FIELD(StatedWork, is_given, BOOL), FIELD(StatedWork, amount, DOUBLE)};
static const Record work_record = RECORD_OF(StatedWork, work_fields);

static const Field launch_fields[] = {
    FIELD(Launch, grid, RECORD, .record = &dim3_record),
    FIELD(Launch, block, RECORD, .record = &dim3_record),
    FIELD(Launch, cluster, RECORD, .record = &dim3_record),
    FIELD(Launch, shared_bytes, UNSIGNED),
    FIELD(Launch, cooperative, BOOL),
    FIELD(Launch, sm_count, UNSIGNED),
    FIELD(Launch, args, LIST, .record = &arg_record),
    FIELD(Launch, globals, LIST, .record = &arg_record),
    FIELD(Launch, pointees, LIST, .record = &arg_record),
    FIELD(Launch, steps, LIST, .record = &step_record),
    FIELD(Launch, bytes, RECORD, .record = &work_record),
    FIELD(Launch, flops, RECORD, .record = &work_record),
    FIELD(Launch, calls, NUMBERS),
};
const Record launch_record = RECORD_OF(Launch, launch_fields);

const Arg *launch_arg(const Launch *launch, size_t index)
{
    if (index < launch->args.count)
        return &launch->args.items[index];
    index -= launch->args.count;
    if (index < launch->globals.count)
        return &launch->globals.items[index];
    index -= launch->globals.count;
    return index < launch->pointees.count ? &launch->pointees.items[index] : NULL;
}

bool launch_is_shared(const Launch *launch, size_t index)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        if (i == index ? arg->same_as != 0 : arg->same_as == index + 1)
            return true;
    return false;
}

bool arg_is_expected(const Arg *arg)
{
    bool all_fields = arg->fields.count != 0;

    VEC_FOR_EACH (field, arg->fields)
        all_fields &= !field->output || arg_has_expect(field);
    return all_fields || arg_has_expect(arg);
}

bool launch_needs_yardstick(const Launch *launch)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        if (arg->output && !arg_is_expected(arg))
            return true;
    return false;
}

DType sum_type(DType type)
{
    return dtype_is_float(type) ? DTYPE_F64 : dtype_is_signed(type) ? DTYPE_I64 : DTYPE_U64;
}

Arg arg_expected(const Arg *arg)
{
    Arg expected = {.name = arg->name,
                    .type = arg->type,
                    .count = arg->expect_count ? arg->expect_count : arg->count,
                    .file = arg->expect,
                    .struct_bytes = arg->struct_bytes,
                    .offset = arg->offset};

    if (arg->expects_number)
        expected.fill = (Fill){.kind = FILL_CONSTANT, .bits = arg->expect_bits};
    if (arg->expects_number && arg->check == CHECK_SUM) {
        expected.type = sum_type(arg->type);
        expected.count = 1;
    }
    return expected;
}

size_t arg_varying_values(const Arg *arg)
{
    size_t count = arg->varies;

    VEC_FOR_EACH (field, arg->fields)
        count += field->varies;
    return count;
}

void launch_add_call(Arena *arena, Launch *launch, const KernelCall *call)
{
    const uint64_t numbers[CALL_NUMBERS] = {call->step,      call->grid.x,    call->grid.y,       call->grid.z,
                                            call->block.x,   call->block.y,   call->block.z,      call->cluster.x,
                                            call->cluster.y, call->cluster.z, call->shared_bytes, call->values.count};

    for (size_t i = 0; i < CALL_NUMBERS; i++)
        VEC_PUSH(arena, launch->calls, numbers[i]);
    VEC_FOR_EACH (value, call->values)
        VEC_PUSH(arena, launch->calls, *value);
}

static Dim3 extent_at(const uint64_t *numbers)
{
    return (Dim3){(uint32_t)numbers[0], (uint32_t)numbers[1], (uint32_t)numbers[2]};
}

bool launch_next_call(const Launch *launch, size_t *cursor, KernelCall *call)
{
    if (!launch->steps.count) {
        *call = (KernelCall){.grid = launch->grid,
                             .block = launch->block,
                             .cluster = launch->cluster,
                             .shared_bytes = launch->shared_bytes};
        return (*cursor)++ == 0;
    }
    size_t left = launch->calls.count - *cursor;
    if (left < CALL_NUMBERS || launch->calls.items[*cursor + CALL_VALUES] > left - CALL_NUMBERS)
        return false;
    uint64_t *numbers = launch->calls.items + *cursor;
    *call = (KernelCall){.step = (unsigned)numbers[CALL_STEP],
                         .grid = extent_at(numbers + CALL_GRID),
                         .block = extent_at(numbers + CALL_BLOCK),
                         .cluster = extent_at(numbers + CALL_CLUSTER),
                         .shared_bytes = (unsigned)numbers[CALL_SHARED_BYTES],
                         .values = {.items = numbers + CALL_NUMBERS, .count = numbers[CALL_VALUES]}};
    *cursor += CALL_NUMBERS + call->values.count;
    return true;
}

static bool field_is_sound(const Launch *launch, const Arg *owner, const Arg *field)
{
    uint64_t length = field_length(owner, field);

    return !field->struct_bytes && length <= MAX_STRUCT_BYTES && field->count == length * MAX(owner->count, 1) &&
           field->offset + length * dtype_size(field->type) <= owner->struct_bytes && length && !field->expect_count &&
           field->check == CHECK_EACH &&
           (!field->same_as || (length <= TENSOR_MAP_WORDS && launch_arg(launch, field->same_as - 1)));
}

static bool arg_is_sound(const Launch *launch, const Arg *arg)
{
    const Arg *owner = arg->same_as ? launch_arg(launch, arg->same_as - 1) : arg;
    const Texture *texture = &arg->texture;
    Error unused;

    VEC_FOR_EACH (field, arg->fields)
        if (!field_is_sound(launch, arg, field))
            return false;
    if (texture->rank &&
        (!texture->channels || !dim3_count(texture->dims) || arg->struct_bytes ||
         texture->element_bytes != dtype_size(arg->type) || texture->element_bytes > 4 ||
         (double)texture->dims.x * texture->dims.y * texture->dims.z * texture->channels > (double)arg->count))
        return false;
    if (arg->tensor_map.rank &&
        (!tensor_map_check(&arg->tensor_map, &unused) || tensor_map_span_bytes(&arg->tensor_map) > arg_bytes(arg)))
        return false;
    if (arg->same_as && (launch_is_variable(launch, arg->same_as - 1) || !arg->count))
        return false;
    return owner && !owner->same_as && MAX(arg_bytes(arg), arg->skip) <= arg_bytes(owner) &&
           MAX(arg->count, arg->expect_count) <= MAX_BUFFER_BYTES / arg_element_bytes(arg) &&
           (arg->struct_bytes ? arg->type == DTYPE_U8 && !arg->expects_number : !arg->fields.count) &&
           (!arg->expect_count || arg->check == CHECK_SUM);
}

static bool calls_are_sound(const Launch *launch)
{
    size_t cursor = 0;

    for (size_t i = 0; i < launch->steps.count; i++)
        VEC_FOR_EACH (position, launch->steps.items[i].args)
            if (*position >= launch->args.count)
                return false;
    for (KernelCall call; launch->steps.count && launch_next_call(launch, &cursor, &call);) {
        size_t values = 0;
        if (call.step >= launch->steps.count)
            return false;
        VEC_FOR_EACH (position, launch->steps.items[call.step].args)
            values += arg_varying_values(&launch->args.items[*position]);
        if (values != call.values.count)
            return false;
    }
    VEC_FOR_EACH (arg, launch->args)
        if (!launch->steps.count && arg_varying_values(arg))
            return false;
    return cursor == launch->calls.count;
}

bool launch_check(const Launch *launch, Error *err)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        if (!arg_is_sound(launch, arg))
            return error_input(err, "the buffer '%s' is over the size limit, or malformed", arg->name);
    return calls_are_sound(launch) || error_input(err, "the list of launches is malformed");
}

#include "common/variant.h"

#include "common/path.h"

#include <string.h>

const char *const backend_names[BACKEND_COUNT + 1] = {"vendor", "embedded", NULL};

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
                                         FIELD(Tolerance, atol, DOUBLE)};
static const Record tolerance_record = RECORD_OF(Tolerance, tolerance_fields);

static const Field arg_fields[] = {
    FIELD(Arg, name, TEXT),
    FIELD(Arg, line, UNSIGNED),
    FIELD(Arg, type, UNSIGNED, .limit = DTYPE_COUNT),
    FIELD(Arg, count, U64),
    FIELD(Arg, bits, U64),
    FIELD(Arg, fill, RECORD, .record = &fill_record),
    FIELD(Arg, file, HASH),
    FIELD(Arg, expect, HASH),
    FIELD(Arg, output, BOOL),
    FIELD(Arg, tolerance, RECORD, .record = &tolerance_record),
    FIELD(Arg, keeps_initialiser, BOOL),
    FIELD(Arg, frozen, BOOL),
};
static const Record arg_record = RECORD_OF(Arg, arg_fields);

static const Field launch_fields[] = {
    FIELD(Launch, grid, RECORD, .record = &dim3_record),
    FIELD(Launch, block, RECORD, .record = &dim3_record),
    FIELD(Launch, shared_bytes, UNSIGNED),
    FIELD(Launch, args, LIST, .record = &arg_record),
    FIELD(Launch, globals, LIST, .record = &arg_record),
};
static const Record launch_record = RECORD_OF(Launch, launch_fields);

static const Field file_fields[] = {FIELD(SourceFile, path, TEXT), FIELD(SourceFile, hash, HASH)};
static const Record file_record = RECORD_OF(SourceFile, file_fields);

static const Field limit_fields[] = {FIELD(Limit, figure, TEXT), FIELD(Limit, most, U64)};
static const Record limit_record = RECORD_OF(Limit, limit_fields);

#define PASS_FIELD(id) FIELD(PassModes, mode[id], UNSIGNED, .limit = PASS_OFF + 1)
static const Field pass_fields[] = {PASS_FIELD(0), PASS_FIELD(1), PASS_FIELD(2), PASS_FIELD(3),
                                    PASS_FIELD(4), PASS_FIELD(5), PASS_FIELD(6)};
_Static_assert(COUNT_OF(pass_fields) == PASS_COUNT, "each pass needs a field");
const Record passes_record = RECORD_OF(PassModes, pass_fields);

static const Field variant_fields[] = {
    FIELD(Variant, id, TEXT),
    FIELD(Variant, suite_file, TEXT),
    FIELD(Variant, entry_line, UNSIGNED),
    FIELD(Variant, args_line, UNSIGNED),
    FIELD(Variant, files, LIST, .record = &file_record),
    FIELD(Variant, entry, TEXT),
    FIELD(Variant, flags, STRINGS),
    FIELD(Variant, backend, UNSIGNED, .limit = BACKEND_COUNT),
    FIELD(Variant, passes, RECORD, .record = &passes_record),
    FIELD(Variant, launch, RECORD, .record = &launch_record),
    FIELD(Variant, full, RECORD, .record = &launch_record),
    FIELD(Variant, limits, LIST, .record = &limit_record),
    FIELD(Variant, cold_l2, BOOL),
};
const Record variant_record = RECORD_OF(Variant, variant_fields);

static bool check_buffers(const Launch *launch, Error *err)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        if (arg->count > MAX_BUFFER_BYTES / dtype_size(arg->type))
            return error_input(err, "the buffer '%s' is over the size limit", arg->name);
    return true;
}

bool variant_decode(Arena *arena, const json_t *json, Variant *variant, Error *err)
{
    if (!record_decode(arena, &variant_record, json, variant, err))
        return false;
    VEC_FOR_EACH (file, variant->files) {
        if (!file->hash || file->path[0] == '/' || strcmp(file->path, path_normalize(arena, file->path)) != 0 ||
            path_climb(file->path) > MAX_PATH_CLIMB)
            return error_input(err, "the path '%s' is not a plain relative one", file->path);
    }
    return (variant->files.count || error_input(err, "a variant has no source")) &&
           check_buffers(&variant->launch, err) && check_buffers(&variant->full, err);
}

const Arg *launch_arg(const Launch *launch, size_t index)
{
    if (index < launch->args.count)
        return &launch->args.items[index];
    index -= launch->args.count;
    return index < launch->globals.count ? &launch->globals.items[index] : NULL;
}

bool launch_needs_judge(const Launch *launch)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        if (arg->output && !arg->expect)
            return true;
    return false;
}

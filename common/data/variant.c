#include "common/data/variant.h"

#include "common/base/path.h"
#include "common/data/occupancy.h"

#include <ctype.h>
#include <string.h>

const char *const front_end_names[FRONT_END_COUNT + 1] = {"auto", "nvrtc", "nvcc", "clang", NULL};
const char *const backend_names[BACKEND_COUNT + 1] = {"vendor", "embedded", NULL};

static const Field file_fields[] = {FIELD(SourceFile, path, TEXT), FIELD(SourceFile, hash, HASH)};
static const Record file_record = RECORD_OF(SourceFile, file_fields);

static const Field limit_fields[] = {FIELD(Limit, figure, TEXT), FIELD(Limit, most, U64)};
static const Record limit_record = RECORD_OF(Limit, limit_fields);

static const Field xfail_fields[] = {FIELD(Xfail, archs, STRINGS), FIELD(Xfail, reason, OPTIONAL)};
static const Record xfail_record = RECORD_OF(Xfail, xfail_fields);

#define X(number, ...) [number] = FIELD(PassModes, mode[number], UNSIGNED, .limit = PASS_MODE_LIMIT),
static const Field pass_fields[] = {PASSES(X)};
#undef X
const Record passes_record = RECORD_OF(PassModes, pass_fields);

static const Field variant_fields[] = {
    FIELD(Variant, id, TEXT),
    FIELD(Variant, suite_file, TEXT),
    FIELD(Variant, entry_line, UNSIGNED),
    FIELD(Variant, args_line, UNSIGNED),
    FIELD(Variant, files, LIST, .record = &file_record),
    FIELD(Variant, prebuilt, BOOL),
    FIELD(Variant, entry, TEXT),
    FIELD(Variant, flags, STRINGS),
    FIELD(Variant, front_end, UNSIGNED, .limit = FRONT_END_COUNT),
    FIELD(Variant, alone, BOOL),
    FIELD(Variant, backend, UNSIGNED, .limit = BACKEND_COUNT),
    FIELD(Variant, passes, RECORD, .record = &passes_record),
    FIELD(Variant, launch, RECORD, .record = &launch_record),
    FIELD(Variant, full, RECORD, .record = &launch_record),
    FIELD(Variant, limits, LIST, .record = &limit_record),
    FIELD(Variant, cold_l2, BOOL),
    FIELD(Variant, samples, UNSIGNED, .limit = MAX_SAMPLES + 1),
    FIELD(Variant, archs, STRINGS),
    FIELD(Variant, xfails, LIST, .record = &xfail_record),
};
const Record variant_record = RECORD_OF(Variant, variant_fields);

PassModes passes_named_by(const json_t *passes)
{
    PassModes modes = pass_defaults();

    for (PassId pass = 0; pass < PASS_COUNT; pass++)
        pass_mode_parse(pass, json_get_string(passes, pass_names[pass]), &modes.mode[pass]);
    return modes;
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
    return (variant->files.count > variant->prebuilt || error_input(err, "a variant lacks its source or its cubin")) &&
           launch_check(&variant->launch, err) && launch_check(&variant->full, err);
}

size_t variant_step_count(const Launch *launch)
{
    return MAX(launch->steps.count, 1);
}

Step variant_step(Arena *arena, const Variant *variant, const Launch *launch, size_t index)
{
    Step only = {.entry = variant->entry, .line = variant->args_line, .cooperative = launch->cooperative};

    if (launch->steps.count)
        return launch->steps.items[index];
    for (size_t i = 0; i < launch->args.count; i++)
        VEC_PUSH(arena, only.args, i);
    return only;
}

Strings variant_entries(Arena *arena, const Variant *variant)
{
    Strings entries = {0};

    VEC_PUSH(arena, entries, variant->entry);
    VEC_FOR_EACH (step, variant->launch.steps)
        if (!strings_have(entries, step->entry))
            VEC_PUSH(arena, entries, step->entry);
    return entries;
}

bool archs_include(Strings archs, const char *arch)
{
    VEC_FOR_EACH (listed, archs)
        if (text_equal(*listed, arch) || (arch_number(*listed) && arch_number(*listed) == arch_number(arch) &&
                                          isdigit((unsigned char)(*listed)[strlen(*listed) - 1])))
            return true;
    return !archs.count;
}

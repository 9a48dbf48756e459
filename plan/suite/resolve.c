#include "plan/suite/resolve.h"

#include "common/base/words.h"
#include "common/data/entry_name.h"
#include "plan/suite/flags.h"
#include "plan/suite/launch.h"
#include "plan/suite/marks.h"

#include <string.h>

enum { ID_DIGITS = 12 };

static json_t *value_json(Value value)
{
    if (value.kind == VALUE_INTEGER && value.integer >= INT64_MIN && value.integer <= INT64_MAX)
        return json_integer((json_int_t)value.integer);
    if (value.kind == VALUE_REAL)
        return json_figure(value.real);
    return json_text(value.kind == VALUE_TEXT ? value.text : value_format(value).text);
}

json_t *resolve_choice(const Choice *choice)
{
    bool truth;

    if (choice->value.kind == VALUE_INTEGER && yaml_parse_bool(choice->text, &truth))
        return json_boolean(truth);
    return value_json(choice->value);
}

/* What tells the variants of a run apart; the id is its hash. Sizes, toolchain and device are no part of it. */
static json_t *describe(const Point *point)
{
    const Case *c = point->c;
    json_t *params = json_object(), *passes = json_object();
    Arena *scratch = arena_new();
    Strings flags = {0};
    Error unused;

    for (size_t i = 0; i < c->axes.count; i++) {
        const Axis *axis = &c->axes.items[i];
        const char *text = point->choices[i]->text;
        if (i < c->named_axes)
            json_object_set_new(params, axis->name, resolve_choice(point->choices[i]));
        else if (axis->kind == AXIS_PASS && point_backend(point) == BACKEND_EMBEDDED)
            json_set_text(passes, axis->name, text);
        else if (axis->kind == AXIS_FLAGS &&
                 (text = point_substitute(scratch, point, axis->node, text, false, &unused)) && *text)
            VEC_PUSH(scratch, flags, text);
    }
    json_t *description =
        json_pack("{sosososososs}", "suite", json_text(c->suite->name), "case", json_text(c->written_name), "params",
                  params, "flags", json_text(strings_join(scratch, flags, " ")), "passes", passes, "backend",
                  backend_names[point_backend(point)]);
    if (c->rival)
        json_set_text(description, "rival", c->rival);
    arena_free(scratch);
    return description;
}

static const char *variant_id(Arena *arena, const Point *point)
{
    json_t *description = describe(point);
    Hash hash = json_hash(description);

    json_decref(description);
    return arena_copy(arena, hash.hex, ID_DIGITS);
}

static bool add_flags(Arena *arena, const Point *point, const Yaml *where, const char *text, Variant *variant,
                      Error *err)
{
    text = point_substitute(arena, point, where, text, false, err);
    return text && (words_split(arena, text, &variant->flags, err) || yaml_error(err, where, "%s", err->text));
}

static bool add_defines(Arena *arena, const Point *point, Variant *variant, Error *err)
{
    VEC_FOR_EACH (define, point->c->defines) {
        Value value;
        if (!formula_evaluate(define, point->values, &value, err))
            return point_blame(point, err);
        VEC_PUSH(arena, variant->flags, arena_printf(arena, "-D%s=%s", define->key, value_literal(arena, value)));
    }
    return true;
}

static bool resolve_flags(Arena *arena, const Point *point, bool is_reference, Variant *variant, Error *err)
{
    const Case *c = point->c;

    for (size_t i = 0; i < c->axes.count; i++) {
        const Axis *axis = &c->axes.items[i];
        const char *text = point->choices[i]->text;
        if (axis->kind == AXIS_PARAM)
            VEC_PUSH(arena, variant->flags, arena_printf(arena, "-D%s=%s", axis->name, text));
        if (axis->kind == AXIS_FLAGS && !is_reference && !add_flags(arena, point, axis->node, text, variant, err))
            return false;
    }
    for (size_t i = 0; is_reference && i < c->reference_flags.count; i++)
        if (!add_flags(arena, point, yaml_get(c->node, "reference"), c->reference_flags.items[i], variant, err))
            return false;
    VEC_FOR_EACH (folder, c->include_dirs)
        VEC_PUSH(arena, variant->flags, arena_printf(arena, "-I%s", **folder ? *folder : "."));
    return add_defines(arena, point, variant, err);
}

static bool resolve_kernel(Arena *arena, const Resolver *resolver, const Point *point, const KernelSpec *kernel,
                           Variant *variant, Error *err)
{
    const Case *c = point->c;
    size_t args_key = yaml_find(c->node, "args");

    *variant = (Variant){.id = "reference",
                         .suite_file = c->suite->path,
                         .entry_line = kernel->entry->line,
                         .args_line = (args_key < c->node->keys.count ? c->node->keys.items[args_key] : c->node)->line,
                         .entry = point_substitute(arena, point, kernel->entry, kernel->entry->text, true, err),
                         .passes = pass_defaults(),
                         .front_end = c->front_end,
                         .cold_l2 = c->cold_l2,
                         .samples = c->samples};
    if (!variant->entry || !resolve_flags(arena, point, kernel == c->reference, variant, err))
        return false;
    HeaderSearch search = flags_find_headers(arena, c->suite, &variant->flags);
    return inputs_source(resolver->inputs, c->suite, kernel->source, &search, &variant->files, err) &&
           launch_resolve(arena, resolver->inputs, point, kernel, resolver->launches, &variant->launch, err);
}

bool resolve_reference(Arena *arena, const Resolver *resolver, const Point *baseline, Variant *variant, Error *err)
{
    if (!resolve_kernel(arena, resolver, baseline, baseline->c->reference, variant, err))
        return false;
    variant->archs = baseline->c->rival ? (Strings){0} : baseline->c->archs;
    return true;
}

static bool resolve_limits(Arena *arena, const Point *point, Variant *variant, Error *err)
{
    VEC_FOR_EACH (spec, point->c->limits) {
        Limit limit = {.figure = spec->figure};
        if (!formula_whole(&spec->most, point->values, 0, UINT32_MAX, &limit.most, err))
            return point_blame(point, err);
        VEC_PUSH(arena, variant->limits, limit);
    }
    return true;
}

/* An estimate never changes a status, so a launch that cannot be made at the `gpu` sizes is merely left out. */
static void resolve_full_launch(Arena *arena, const Resolver *resolver, const Point *point, Variant *variant)
{
    Point full;
    Error unused;

    if (!point_resize(point, SIZES_GPU, &full, &unused) ||
        !launch_resolve(arena, resolver->inputs, &full, &point->c->kernel, false, &variant->full, &unused))
        variant->full = (Launch){0};
}

bool resolve_variant(Arena *arena, const Resolver *resolver, const Point *point, Variant *variant, Error *err)
{
    const Case *c = point->c;
    PassId pass;

    if (!resolve_kernel(arena, resolver, point, &c->kernel, variant, err) ||
        !resolve_limits(arena, point, variant, err) || !marks_resolve(arena, point, variant, err))
        return false;
    variant->id = variant_id(arena, point);
    variant->backend = point_backend(point);
    for (size_t i = 0; variant->backend == BACKEND_EMBEDDED && i < c->axes.count; i++)
        if (c->axes.items[i].kind == AXIS_PASS && pass_parse(c->axes.items[i].name, &pass))
            variant->passes.mode[pass] = (PassMode)point->choices[i]->value.integer;
    if (resolver->for_time_model && variant_launches(variant)) {
        variant->launch.sm_count = c->suite->sm_count;
        resolve_full_launch(arena, resolver, point, variant);
    }
    return true;
}

static json_t *extent_json(Dim3 extent)
{
    return extent.x ? json_pack("[iii]", extent.x, extent.y, extent.z) : json_null();
}

static Hash headers_hash(SourceFiles files)
{
    Text all = {0};

    for (size_t i = 1; i < files.count; i++)
        text_printf(&all, "%s  %s\n", files.items[i].hash, files.items[i].path);
    Hash hash = hash_string(text_string(&all));
    text_free(&all);
    return hash;
}

json_t *resolve_files(const Variant *variant)
{
    json_t *files = json_object();

    json_set_text(files, "source", variant->files.items[0].path);
    json_set_text(files, "source_hash", variant->files.items[0].hash);
    json_set_text(files, "headers_hash", variant->files.count > 1 ? headers_hash(variant->files).hex : NULL);
    return files;
}

json_t *resolve_identity(const Point *point, const Variant *variant)
{
    json_t *identity = describe(point), *sizes = json_object();

    for (size_t i = 0; i < point->c->sizes.count; i++)
        if (!point->c->sizes.items[i].is_of_device)
            json_object_set_new(sizes, point->c->sizes.items[i].name, value_json(point->values[i]));
    json_object_set_new(identity, "sizes", sizes);
    json_set_text(identity, "variant", variant->id);
    json_set_text(identity, "entry", variant->entry);
    entry_shorten_names(identity);
    json_object_update_new(identity, resolve_files(variant));
    json_set_text(identity, "timing", variant->cold_l2 ? "cold" : "warm");
    json_object_set_new(identity, "grid", extent_json(variant->launch.grid));
    json_object_set_new(identity, "block", extent_json(variant->launch.block));
    return identity;
}

#include "coordinator/suite/launch.h"

#include "common/suggest.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Arena *arena;
    Inputs *inputs;
    const Point *point;
    bool with_data;
    Error *err;
} Context;

static const char *value_named(Arena *arena, const Point *point, const char *name, bool c_types)
{
    const Case *c = point->c;
    DType type;

    for (size_t slot = 0; slot < c->names.count; slot++) {
        if (strcmp(c->names.items[slot], name) != 0)
            continue;
        if (slot < c->sizes.count)
            return arena_strdup(arena, value_format(point->values[slot]).text);
        const char *text = point->choices[slot - c->sizes.count]->text;
        return c_types && dtype_parse(text, &type) && strcmp(text, dtype_names[type]) == 0 ? dtype_c_name(type) : text;
    }
    return NULL;
}

const char *point_substitute(Arena *arena, const Point *point, const Yaml *where, const char *text, bool c_types,
                             Error *err)
{
    Text out = {0};

    for (const char *open; (open = strstr(text, "${"));) {
        size_t length = strcspn(open + 2, "}");
        const char *name = arena_copy(arena, open + 2, length);
        const char *value = open[2 + length] ? value_named(arena, point, name, c_types) : NULL;
        if (!value) {
            yaml_error(err, where, "${%s} is not a name of this case%s", name, suggest(name, point->c->names).text);
            text_free(&out);
            return NULL;
        }
        text_printf(&out, "%.*s%s", (int)(open - text), text, value);
        text = open + 3 + length;
    }
    text_add(&out, text);
    return text_finish(&out, arena);
}

static bool resolve_extent(const Context *context, const Formulas *formulas, Dim3 *extent)
{
    uint64_t sizes[3] = {1, 1, 1};

    for (size_t i = 0; i < formulas->count && i < COUNT_OF(sizes); i++)
        if (!formula_whole(&formulas->items[i], context->point->values, 1, INT32_MAX, &sizes[i], context->err))
            return false;
    if (formulas->count)
        *extent = (Dim3){(uint32_t)sizes[0], (uint32_t)sizes[1], (uint32_t)sizes[2]};
    return true;
}

static bool resolve_type(const Context *context, const Yaml *node, DType *type)
{
    const char *name = point_substitute(context->arena, context->point, node, node->text, false, context->err);

    if (!name || dtype_parse(name, type))
        return name != NULL;
    return yaml_error(context->err, node, "unknown type '%s'%s", name,
                      strchr(name, '*') ? "; for a pointer, give its elements' type and a count"
                                        : suggest_from(name, dtype_names).text);
}

static bool resolve_scalar(const Context *context, const ArgSpec *spec, Arg *arg)
{
    Value value;

    return formula_evaluate(&spec->value, context->point->values, &value, context->err) &&
           (dtype_from_value(arg->type, value, &arg->bits, context->err) || formula_blame(&spec->value, context->err));
}

static bool resolve_fill(const Context *context, const ArgSpec *spec, Arg *arg)
{
    Value values[2] = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < spec->fill_args.count && i < COUNT_OF(values); i++)
        ok = expr_evaluate(spec->fill_args.items[i], context->point->values, &values[i], context->err);
    return (ok && fill_make(spec->fill_kind, values, arg->type, arg->name, &arg->fill, context->err)) ||
           formula_blame(&(Formula){.node = spec->fill, .key = "fill"}, context->err);
}

/* The file gives the buffer its count, or must agree with it. */
static bool resolve_file(const Context *context, const Yaml *node, Arg *arg, const char **hash)
{
    const char *found;
    uint64_t count;

    if (!node || (!context->with_data && arg->count))
        return true;
    if (!inputs_data(context->inputs, context->point->c->suite, node, arg->type, &found, &count, context->err))
        return false;
    if (count == 0 || count > MAX_BUFFER_BYTES / dtype_size(arg->type))
        return yaml_error(context->err, node,
                          "%s has %" PRIu64 " elements; a buffer has from one element to %" PRIu64 " bytes", node->text,
                          count, MAX_BUFFER_BYTES);
    if (arg->count && count != arg->count)
        return yaml_error(context->err, node,
                          "%s has %" PRIu64 " elements, but '%s' has a count of %" PRIu64
                          "; make them agree, or give a file for each size as {gpu: ..., sim: ...}",
                          node->text, count, arg->name, arg->count);
    arg->count = count;
    *hash = context->with_data ? found : NULL;
    return true;
}

static bool resolve_buffer(const Context *context, const ArgSpec *spec, Arg *arg)
{
    SizeSet sizes = context->point->sizes;

    if (!formula_whole(&spec->count, context->point->values, 1, MAX_BUFFER_BYTES / dtype_size(arg->type), &arg->count,
                       context->err) ||
        !resolve_fill(context, spec, arg) || !resolve_file(context, spec->file[sizes], arg, &arg->file))
        return false;
    return arg->count || yaml_error(context->err, spec->node, "'%s' has no file for the %s sizes, so it needs a count",
                                    arg->name, size_set_names[sizes]);
}

static bool resolve_arg(const Context *context, const ArgSpec *spec, bool is_global, Arg *arg)
{
    bool has_file = yaml_get(spec->node, "file") != NULL;

    *arg = (Arg){.name = spec->name,
                 .line = spec->node->line,
                 .type = DTYPE_U64,
                 .output = spec->output,
                 .tolerance = spec->tolerance,
                 .frozen = spec->frozen};
    if (spec->type && !spec->is_null && !resolve_type(context, spec->type, &arg->type))
        return false;
    if ((spec->value.node && !resolve_scalar(context, spec, arg)) ||
        ((spec->count.node || has_file) && !resolve_buffer(context, spec, arg)))
        return false;
    /* To the device, a scalar variable is a buffer of one. */
    if (is_global && (spec->value.node || spec->is_null)) {
        arg->count = 1;
        arg->fill = (Fill){.kind = FILL_CONSTANT, .bits = arg->bits};
    }
    arg->keeps_initialiser = is_global && !spec->value.node && !spec->is_null && !spec->fill && !arg->file;
    return resolve_file(context, spec->expect[context->point->sizes], arg, &arg->expect);
}

static bool resolve_args(const Context *context, const ArgSpecs *specs, bool are_globals, Args *args)
{
    VEC_FOR_EACH (spec, *specs) {
        Arg arg;
        if (!resolve_arg(context, spec, are_globals, &arg))
            return false;
        VEC_PUSH(context->arena, *args, arg);
    }
    return true;
}

bool launch_resolve(Arena *arena, Inputs *inputs, const Point *point, const KernelSpec *kernel, bool with_data,
                    Launch *launch, Error *err)
{
    Context context = {arena, inputs, point, with_data, err};
    uint64_t shared_bytes = 0;

    *launch = (Launch){0};
    bool ok = resolve_extent(&context, &kernel->grid, &launch->grid) &&
              resolve_extent(&context, &kernel->block, &launch->block) &&
              formula_whole(&kernel->shared_bytes, point->values, 0, INT32_MAX, &shared_bytes, err) &&
              resolve_args(&context, &point->c->args, false, &launch->args) &&
              resolve_args(&context, &point->c->globals, true, &launch->globals);
    launch->shared_bytes = (unsigned)shared_bytes;
    return ok || point_blame(point, err);
}

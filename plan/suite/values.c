#include "plan/suite/values.h"

#include "common/base/suggest.h"
#include "plan/suite/launch.h"
#include "plan/suite/tensor_map.h"
#include "plan/suite/texture.h"

#include <inttypes.h>
#include <string.h>

enum { TENSOR_MAP_ALIGN = 64, CUDA_13_MAP_ALIGN = 128 };
enum { MAX_FIELDS = 4096 /* of a struct, with its nested ones spelled out */ };

/* The struct that is being laid out. */
typedef struct {
    Arg *owner;
    uint64_t rows; /* how many such structs there are */
    uint64_t end, align, map_align;
} Layout;

static bool resolve_type(const Evaluation *at, const Yaml *node, DType *type)
{
    const char *name = point_substitute(at->arena, at->point, node, node->text, false, at->err);

    if (!name || dtype_parse(name, type))
        return name != NULL;
    return yaml_error(at->err, node, "unknown type '%s'%s", name,
                      strchr(name, '*') ? "; for a pointer, give its elements' type and a count"
                      : text_starts_with(name, "cudaTex")
                          ? "; for a texture, give its elements' type and 'texture: {dims: [...]}'"
                          : suggest_from(name, dtype_names).text);
}

static bool resolve_number(const Evaluation *at, const Formula *formula, DType type, uint64_t *bits)
{
    Value value;

    return formula_evaluate(formula, at->point->values, &value, at->err) &&
           (dtype_from_value(type, value, bits, at->err) || formula_blame(formula, at->err));
}

/* Widened, so that it is the same number to a parameter of 32 bits and to one of 64. */
static bool resolve_scalar(const Evaluation *at, const ArgSpec *spec, DType type, uint64_t *bits)
{
    if (!spec->untyped)
        return resolve_number(at, &spec->value, type, bits);
    if (!resolve_number(at, &spec->value, DTYPE_I32, bits))
        return yaml_error(at->err, spec->node,
                          "'%s' is no 32-bit integer, so it needs a type, as in {type: f32, value: \"%s\"}", spec->name,
                          spec->name);
    *bits = (uint64_t)(int64_t)(int32_t)*bits;
    return true;
}

static bool resolve_formula(const Evaluation *at, const Formula *formula, const Arg *arg, const char **hash)
{
    return !at->with_data || inputs_formula(at->inputs, formula, at->point->values, at->point->c->names.count,
                                            arg->type, MAX(arg->count, 1), hash, at->err);
}

static bool resolve_fill(const Evaluation *at, const ArgSpec *spec, Arg *arg)
{
    Value values[2] = {0};
    bool ok = true;

    if (spec->fill_formula.node)
        return spec->file[at->point->sizes] || resolve_formula(at, &spec->fill_formula, arg, &arg->file);
    arg->lacks_fill = !spec->fill;
    for (size_t i = 0; ok && i < spec->fill_args.count && i < COUNT_OF(values); i++)
        ok = expr_evaluate(spec->fill_args.items[i], at->point->values, &values[i], at->err);
    return (ok && fill_make(spec->fill_kind, values, arg->type, arg->name, &arg->fill, at->err)) ||
           formula_blame(&(Formula){.node = spec->fill, .key = "fill"}, at->err);
}

static ArrayWish wish_of(const ArgSpec *spec, const Arg *arg, bool is_expect)
{
    bool type_varies = spec->type && strstr(spec->type->text, "${");

    /* Until a buffer's file is read, its fields are laid out for one struct. */
    return (ArrayWish){.arg = arg,
                       .structs = is_expect ? MAX(arg->count, 1) : 1,
                       .conversion = is_expect     ? CONVERT_WIDER
                                     : type_varies ? CONVERT_FLOATS
                                                   : CONVERT_NONE,
                       .is_expect = is_expect};
}

/* The file gives `count`, or must agree with it. */
static bool resolve_file(const Evaluation *at, const Yaml *node, ArrayWish wish, uint64_t *count, const char **hash)
{
    const Arg *arg = wish.arg;
    const char *found;
    uint64_t has, each = MAX(arg->struct_bytes, 1);

    if (!node || (!at->with_data && *count))
        return true;
    if (!inputs_data(at->inputs, at->point->c->suite, node, wish, &found, &has, at->err))
        return false;
    if (has % each)
        return yaml_error(at->err, node,
                          "%s has %" PRIu64 " bytes, which is no multiple of the %u in each struct of '%s'", node->text,
                          has, arg->struct_bytes, arg->name);
    has /= each;
    if (has == 0 || has > MAX_BUFFER_BYTES / arg_element_bytes(arg))
        return yaml_error(at->err, node,
                          "%s has %" PRIu64 " elements; a buffer has from one element to %" PRIu64 " bytes", node->text,
                          has, MAX_BUFFER_BYTES);
    if (*count && has != *count)
        return yaml_error(at->err, node,
                          "%s has %" PRIu64 " elements, but '%s' has a count of %" PRIu64
                          "; make them agree, or give a file for each size as {gpu: ..., sim: ...}",
                          node->text, has, arg->name, *count);
    *count = has;
    *hash = at->with_data ? found : NULL;
    return true;
}

static bool resolve_expect(const Evaluation *at, const ArgSpec *spec, Arg *arg)
{
    const Formula *number = &spec->expected[at->point->sizes];
    const Formula *formula = &spec->expect_formula[at->point->sizes];
    const Yaml *file = spec->expect[at->point->sizes];

    if ((number->node || formula->node) && arg->struct_bytes)
        return yaml_error(at->err, number->node ? number->node : formula->node,
                          "'%s' has fields, so a number cannot be its expect; give one to each field", arg->name);
    if (formula->node) {
        arg->expect_count = arg->check == CHECK_SUM && at->with_data ? arg->count : 0;
        return resolve_formula(at, formula, arg, &arg->expect);
    }
    arg->expects_number = number->node != NULL;
    if (number->node)
        return resolve_number(at, number, arg->check == CHECK_SUM ? sum_type(arg->type) : arg->type, &arg->expect_bits);
    if (arg->check == CHECK_SUM)
        return !at->with_data || resolve_file(at, file, wish_of(spec, arg, true), &arg->expect_count, &arg->expect);
    return resolve_file(at, file, wish_of(spec, arg, true), &arg->count, &arg->expect);
}

static Arg new_arg(const ArgSpec *spec)
{
    return (Arg){.name = spec->name,
                 .line = spec->node->line,
                 .type = spec->fields.count ? DTYPE_U8 : DTYPE_U64,
                 .untyped = spec->untyped,
                 .output = spec->output,
                 .check = spec->check,
                 .tolerance = spec->tolerance,
                 .frozen = spec->frozen,
                 .is_free = spec->is_free,
                 .relocates = spec->relocates,
                 .assume = spec->assume};
}

static bool resolve_own_type(const Evaluation *at, const ArgSpec *spec, Arg *arg)
{
    return !spec->type || spec->is_null || resolve_type(at, spec->type, &arg->type);
}

/* 1 + its place among the launch_args. */
static unsigned place_of_pointee(const Evaluation *at, size_t index)
{
    const Case *c = at->point->c;

    return (unsigned)(1 + c->args.count + at->kernel->own_args.count + c->globals.count + index);
}

static unsigned place_of(const Evaluation *at, const ArgSpec *spec)
{
    const Case *c = at->point->c;

    for (size_t i = 0; i < c->args.count; i++)
        if (spec == &c->args.items[i])
            return (unsigned)i + 1;
    return place_of_pointee(at, (size_t)(spec - c->pointees.items));
}

/* The 64-bit words of a pointer, or of the tensor map that stands for one. */
static unsigned pointer_words(const Evaluation *at, const ArgSpec *spec)
{
    return spec->pointee && at->point->c->pointees.items[spec->pointee - 1].tensor_map ? TENSOR_MAP_WORDS : 1;
}

static uint64_t round_up(uint64_t offset, uint64_t align)
{
    return (offset + align - 1) / align * align;
}

static bool resolve_field(const Evaluation *at, const ArgSpec *spec, Arg *field)
{
    field->varies = spec->loops != 0;
    field->same_as = spec->pointee ? place_of_pointee(at, spec->pointee - 1) : 0;
    field->output &= !spec->pointee;
    if (spec->value.node && !field->varies) {
        field->fill.kind = FILL_CONSTANT;
        return resolve_scalar(at, spec, field->type, &field->fill.bits) && resolve_expect(at, spec, field);
    }
    return resolve_fill(at, spec, field) &&
           resolve_file(at, spec->file[at->point->sizes], wish_of(spec, field, false), &field->count, &field->file) &&
           resolve_expect(at, spec, field);
}

/* C's rule: that of its strictest member. */
static bool find_align(const Evaluation *at, const ArgSpec *spec, const Layout *layout, uint64_t *align)
{
    Arg arg = new_arg(spec);

    if (!resolve_own_type(at, spec, &arg))
        return false;
    *align = MAX(*align, MAX(spec->align, dtype_size(arg.type)));
    *align = pointer_words(at, spec) > 1 ? MAX(*align, layout->map_align) : *align;
    VEC_FOR_EACH (field, spec->fields)
        if (!find_align(at, field, layout, align))
            return false;
    return true;
}

static bool lay_out(const Evaluation *at, const ArgSpec *spec, const char *name, bool output, Layout *layout);

static bool lay_out_fields(const Evaluation *at, const ArgSpec *spec, const char *name, bool output, Layout *layout)
{
    VEC_FOR_EACH (field, spec->fields)
        if (!lay_out(at, field, arena_printf(at->arena, "%s%s", name, field->name + strlen(spec->name)),
                     field->output || (output && !yaml_get(field->node, "output")), layout))
            return false;
    return true;
}

static bool lay_out(const Evaluation *at, const ArgSpec *spec, const char *name, bool output, Layout *layout)
{
    Arg field = new_arg(spec);
    uint64_t length = pointer_words(at, spec), align = 1;

    if (!find_align(at, spec, layout, &align) || !resolve_own_type(at, spec, &field) ||
        !formula_whole(&spec->length, at->point->values, 1, MAX_STRUCT_BYTES, &length, at->err))
        return false;
    layout->end = round_up(layout->end, align);
    for (uint64_t i = 0; spec->fields.count && i < length; i++) {
        if (!lay_out_fields(at, spec, spec->length.node ? arena_printf(at->arena, "%s[%" PRIu64 "]", name, i) : name,
                            output, layout))
            return false;
        layout->end = round_up(layout->end, align);
    }
    if (spec->fields.count)
        return true;
    field.name = name;
    field.output = output;
    field.offset = (unsigned)layout->end;
    field.count = length * MAX(layout->rows, 1);
    layout->end += length * dtype_size(field.type);
    if (layout->end > MAX_STRUCT_BYTES || layout->owner->fields.count == MAX_FIELDS ||
        layout->end * layout->rows > MAX_BUFFER_BYTES)
        return yaml_error(at->err, spec->node,
                          "'%s' is over the limit of %d bytes or %d fields in a struct, or of %" PRIu64 " bytes in all",
                          layout->owner->name, MAX_STRUCT_BYTES, MAX_FIELDS, MAX_BUFFER_BYTES);
    if (spec->loops && length > 1)
        return yaml_error(at->err, spec->node, "'%s' is an array, so its value cannot depend on a loop", name);
    field.same_as = (unsigned)spec->pointee;
    field.file = !layout->rows && spec->file[at->point->sizes] ? "" : NULL;
    if (layout->rows && !resolve_field(at, spec, &field))
        return false;
    VEC_PUSH(at->arena, layout->owner->fields, field);
    return true;
}

static bool lay_out_struct(const Evaluation *at, const ArgSpec *spec, uint64_t rows, uint64_t map_align, Arg *arg)
{
    Layout layout = {.owner = arg, .rows = rows, .align = 1, .map_align = map_align};

    arg->fields = (Args){0};
    if (!find_align(at, spec, &layout, &layout.align) || !lay_out_fields(at, spec, spec->name, spec->output, &layout))
        return false;
    arg->struct_bytes = (unsigned)round_up(layout.end, layout.align);
    return true;
}

/* Where the stricter alignment of CUDA 13's CUtensorMap moves no field, one struct by value can suit both. */
static void suit_both_aligns(const Evaluation *at, const ArgSpec *spec, Arg *arg)
{
    Arg strict = *arg;

    if (!lay_out_struct(at, spec, 0, CUDA_13_MAP_ALIGN, &strict))
        return;
    for (size_t i = 0; i < arg->fields.count; i++)
        if (strict.fields.items[i].offset != arg->fields.items[i].offset)
            return;
    arg->spare_bytes = strict.struct_bytes - arg->struct_bytes;
    arg->struct_bytes = strict.struct_bytes;
}

/* With no rows, only the layout is found, and which fields are pointers or have a file of their own. */
static bool resolve_struct(const Evaluation *at, const ArgSpec *spec, uint64_t rows, Arg *arg)
{
    if (!lay_out_struct(at, spec, rows, TENSOR_MAP_ALIGN, arg))
        return false;
    if (rows && !arg->count && arg_holds_tensor_map(arg))
        suit_both_aligns(at, spec, arg);
    arg->output = false;
    VEC_FOR_EACH (field, arg->fields) {
        arg->output |= field->output;
        if (arg_has_expect(field) && (spec->check != CHECK_EACH || yaml_get(spec->node, "expect")))
            return yaml_error(at->err, spec->node,
                              "'%s' has a check or an expect as a whole, so its fields take no expect", arg->name);
    }
    return true;
}

static bool resolve_count(const Evaluation *at, const ArgSpec *spec, Arg *arg)
{
    SizeSet sizes = at->point->sizes;

    if (!formula_whole(&spec->count, at->point->values, 1, MAX_BUFFER_BYTES / arg_element_bytes(arg), &arg->count,
                       at->err) ||
        !resolve_file(at, spec->file[sizes], wish_of(spec, arg, false), &arg->count, &arg->file) ||
        (spec->texture && !texture_resolve(spec->texture, at->point, arg, at->err)) ||
        (spec->tensor_map && !tensor_map_resolve(spec->tensor_map, at->point, arg, at->err)))
        return false;
    return arg->count || yaml_error(at->err, spec->node, "'%s' has no file for the %s sizes, so it needs a count",
                                    arg->name, size_set_names[sizes]);
}

static bool resolve_arg(const Evaluation *at, const ArgSpec *spec, bool is_variable, Arg *arg);

/* It has its owner's type unless it names one, and reaches to its owner's end unless it has a count. */
static bool resolve_alias(const Evaluation *at, const ArgSpec *spec, Arg *arg)
{
    Arg owner;

    if (!resolve_arg(at, spec->owner, false, &owner))
        return false;
    arg->same_as = place_of(at, spec->owner);
    if (!spec->type) {
        arg->type = owner.type;
        arg->struct_bytes = owner.struct_bytes;
    }
    uint64_t most = arg_bytes(&owner) / arg_element_bytes(arg);
    arg->count = most;
    if (!most)
        return yaml_error(at->err, spec->node, "'%s' is smaller than one element of '%s'", owner.name, arg->name);
    if (!formula_whole(&spec->count, at->point->values, 1, most, &arg->count, at->err) ||
        !formula_whole(&spec->offset, at->point->values, 0, arg_bytes(&owner), &arg->skip, at->err))
        return false;
    if (spec->tensor_map)
        arg->count = MAX(MIN(arg->count, (arg_bytes(&owner) - arg->skip) / arg_element_bytes(arg)), 1);
    for (size_t i = 0; arg->struct_bytes && i < owner.fields.count; i++) {
        const Arg *field = &owner.fields.items[i];
        VEC_PUSH(at->arena, arg->fields,
                 (Arg){.name = field->name,
                       .type = field->type,
                       .count = field_length(&owner, field) * arg->count,
                       .offset = field->offset,
                       .output = arg->output && !field->same_as,
                       .tolerance = arg->tolerance});
    }
    return (!spec->texture || texture_resolve(spec->texture, at->point, arg, at->err)) &&
           (!spec->tensor_map || tensor_map_resolve(spec->tensor_map, at->point, arg, at->err));
}

static bool sets_anything(const ArgSpec *spec, SizeSet sizes)
{
    bool sets = spec->value.node || spec->is_null || spec->fill || spec->file[sizes] || spec->pointee;

    VEC_FOR_EACH (field, spec->fields)
        sets |= sets_anything(field, sizes);
    return sets;
}

static bool resolve_contents(const Evaluation *at, const ArgSpec *spec, bool is_variable, Arg *arg)
{
    if (spec->owner)
        return resolve_alias(at, spec, arg);
    if (spec->fields.count && !resolve_struct(at, spec, 0, arg))
        return false;
    if (!formula_whole(&spec->saved_at, at->point->values, 1, INT64_MAX, &arg->saved_at, at->err) ||
        (arg_spec_is_buffer(spec) && !resolve_count(at, spec, arg)))
        return false;
    /* To the device, a scalar variable is a buffer of one. */
    if (is_variable && !arg->count &&
        (spec->fields.count || spec->value.node || spec->is_null || spec->fill || spec->output))
        arg->count = 1;
    if (spec->fields.count)
        return resolve_struct(at, spec, MAX(arg->count, 1), arg);
    arg->varies = spec->loops != 0;
    if (!spec->value.node || arg->varies)
        return resolve_fill(at, spec, arg);
    if (!resolve_scalar(at, spec, arg->type, &arg->bits))
        return false;
    if (is_variable)
        arg->fill = (Fill){.kind = FILL_CONSTANT, .bits = arg->bits};
    return true;
}

static bool resolve_arg(const Evaluation *at, const ArgSpec *spec, bool is_variable, Arg *arg)
{
    *arg = new_arg(spec);
    /* A variable that holds a pointer is a struct of that one field, and so is a tensor map. */
    if (spec->pointee) {
        Arg field = {.name = spec->name,
                     .type = DTYPE_U64,
                     .count = pointer_words(at, spec),
                     .same_as = place_of_pointee(at, spec->pointee - 1)};
        *arg = (Arg){.name = spec->name,
                     .line = arg->line,
                     .type = DTYPE_U8,
                     .count = is_variable,
                     .struct_bytes = POINTER_BYTES * pointer_words(at, spec)};
        VEC_PUSH(at->arena, arg->fields, field);
        return true;
    }
    if (!resolve_own_type(at, spec, arg) || !resolve_contents(at, spec, is_variable, arg))
        return false;
    arg->keeps_initialiser = is_variable && !sets_anything(spec, at->point->sizes);
    return resolve_expect(at, spec, arg);
}

static bool resolve_list(const Evaluation *at, const ArgSpecs *specs, bool are_variables, Args *args)
{
    VEC_FOR_EACH (spec, *specs) {
        Arg arg;
        if (!resolve_arg(at, spec, are_variables, &arg))
            return false;
        VEC_PUSH(at->arena, *args, arg);
    }
    return true;
}

bool values_resolve(const Evaluation *at, Launch *launch)
{
    const Case *c = at->point->c;
    const Arg *arg;

    if (!resolve_list(at, &c->args, false, &launch->args) ||
        !resolve_list(at, &at->kernel->own_args, false, &launch->args) ||
        !resolve_list(at, &c->globals, true, &launch->globals) ||
        !resolve_list(at, &c->pointees, false, &launch->pointees))
        return false;
    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        if (arg->texture.rank && arg->output && !launch_is_shared(launch, i))
            return error_at(at->err, c->node->file, arg->line,
                            "'%s' is a texture, which a kernel can only read, so it is no output", arg->name);
    return true;
}

static bool add_varying(const Evaluation *at, const ArgSpec *spec, Numbers *values)
{
    Arg arg = new_arg(spec);
    uint64_t length = 1;

    if (!spec->loops)
        return true;
    if (!resolve_own_type(at, spec, &arg) ||
        !formula_whole(&spec->length, at->point->values, 1, MAX_STRUCT_BYTES, &length, at->err))
        return false;
    for (uint64_t i = 0; i < length; i++)
        VEC_FOR_EACH (field, spec->fields)
            if (!add_varying(at, field, values))
                return false;
    if (spec->fields.count)
        return true;
    if (!resolve_scalar(at, spec, arg.type, &arg.bits))
        return false;
    VEC_PUSH(at->arena, *values, arg.bits);
    return true;
}

bool values_add_varying(const Evaluation *at, size_t position, Numbers *values)
{
    const ArgSpecs *args = &at->point->c->args;

    return add_varying(
        at, position < args->count ? &args->items[position] : &at->kernel->own_args.items[position - args->count],
        values);
}

static bool lists_agree(const Evaluation *at_a, ArgSpecs a, const Evaluation *at_b, ArgSpecs b)
{
    VEC_FOR_EACH (first, a) {
        VEC_FOR_EACH (second, b) {
            Arg one = new_arg(first), other = new_arg(second);
            if (yaml_get(first->node, "name") && text_equal(first->name, second->name) && first->type && second->type &&
                arg_spec_is_buffer(first) && arg_spec_is_buffer(second) && resolve_own_type(at_a, first, &one) &&
                resolve_own_type(at_b, second, &other) && one.type != other.type)
                return false;
        }
    }
    return true;
}

bool values_types_agree(const Point *a, const Point *b)
{
    Arena *arena = arena_new();
    Error unused;
    Evaluation at_a = {.arena = arena, .point = a, .err = &unused}, at_b = {.arena = arena, .point = b, .err = &unused};
    bool agree = lists_agree(&at_a, a->c->args, &at_b, b->c->args) &&
                 lists_agree(&at_a, a->c->globals, &at_b, b->c->globals) &&
                 lists_agree(&at_a, a->c->pointees, &at_b, b->c->pointees);

    arena_free(arena);
    return agree;
}

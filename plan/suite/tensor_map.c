#include "plan/suite/tensor_map.h"

#include <inttypes.h>

enum { TENSOR_START_ALIGN = 16 };

struct TensorMapSpec {
    const Yaml *node;
    Formulas dims, strides, box, steps, lower, upper;
    Formula swizzle, interleave, l2_promotion;
    TensorMap map;
};

/* A number of bytes, or the word "none". */
static bool read_bytes(Arena *arena, const Case *c, const Yaml *map, const char *key, Formula *formula, Error *err)
{
    const Yaml *node = yaml_get(map, key);

    return (node && text_equal(node->text, "none")) || formula_parse(arena, node, key, c->names, formula, err);
}

static bool check_lengths(const TensorMapSpec *spec, Error *err)
{
    size_t rank = spec->dims.count;
    bool is_im2col = spec->lower.count || spec->upper.count;

    if (is_im2col && (rank > MAX_TENSOR_RANK || spec->box.count != 2 || spec->lower.count + 2 != rank ||
                      spec->upper.count + 2 != rank))
        return yaml_error(
            err, spec->node,
            "an im2col map needs 3 to %d dims, a box of [channels, pixels], and both corners with a number for "
            "each of the dims but the first and the last",
            MAX_TENSOR_RANK);
    if (!is_im2col && (!rank || rank > MAX_TENSOR_RANK || spec->box.count != rank))
        return yaml_error(err, spec->node,
                          "a tensor map needs 1 to %d dims and a box with as many sides, as in {dims: [width, height], "
                          "box: [64, 64]}",
                          MAX_TENSOR_RANK);
    if (spec->strides.count && spec->strides.count != rank - 1)
        return yaml_error(err, spec->node,
                          "strides takes the bytes for each of the dims but the first, so %zu numbers and not %zu",
                          rank - 1, spec->strides.count);
    return !spec->steps.count || spec->steps.count == rank ||
           yaml_error(err, spec->node, "element_strides takes a number for each of the %zu dims", rank);
}

bool tensor_map_read(Arena *arena, const Case *c, const Yaml *argument, const TensorMapSpec **spec, Error *err)
{
    static const char *const keys[] = {
        "dims",     "strides", "box", "element_strides", "swizzle",      "interleave", "l2_promotion",
        "oob_fill", "tf32",    "ftz", "lower_corner",    "upper_corner", NULL};
    static const char *const fills[] = {"zero", "nan", NULL};
    const Yaml *node = yaml_get(argument, "tensor_map");
    unsigned fill = 0;

    if (!node)
        return true;
    TensorMapSpec *made = ARENA_NEW(arena, TensorMapSpec);
    made->node = node;
    *spec = made;
    bool ok = yaml_check_keys(node, "a tensor map", keys, err) &&
              formulas_parse(arena, node, "dims", c->names, &made->dims, err) &&
              formulas_parse(arena, node, "strides", c->names, &made->strides, err) &&
              formulas_parse(arena, node, "box", c->names, &made->box, err) &&
              formulas_parse(arena, node, "element_strides", c->names, &made->steps, err) &&
              formulas_parse(arena, node, "lower_corner", c->names, &made->lower, err) &&
              formulas_parse(arena, node, "upper_corner", c->names, &made->upper, err) &&
              read_bytes(arena, c, node, "swizzle", &made->swizzle, err) &&
              read_bytes(arena, c, node, "interleave", &made->interleave, err) &&
              read_bytes(arena, c, node, "l2_promotion", &made->l2_promotion, err) &&
              yaml_get_choice(node, "oob_fill", fills, &fill, err) &&
              yaml_get_bool(node, "tf32", &made->map.is_tf32, err) &&
              yaml_get_bool(node, "ftz", &made->map.flushes, err) && check_lengths(made, err);
    made->map.rank = (unsigned)made->dims.count;
    made->map.fills_nan = fill;
    return ok;
}

/* Leaves `number` alone if the key was not given. */
static bool resolve_unsigned(const Formula *formula, const Point *point, unsigned *number, Error *err)
{
    uint64_t whole = *number;
    bool ok = formula_whole(formula, point->values, 0, UINT32_MAX, &whole, err);

    *number = (unsigned)whole;
    return ok;
}

static bool resolve_axes(const TensorMapSpec *spec, const Point *point, TensorMap *map, Error *err)
{
    Integer dense = tensor_map_element_bytes(map);

    for (unsigned i = 0; i < map->rank; i++) {
        TensorAxis *axis = &map->axes[i];
        *axis = (TensorAxis){.stride = (uint64_t)MIN(dense, INT64_MAX), .step = 1};
        if (!formula_whole(&spec->dims.items[i], point->values, 1, UINT32_MAX, &axis->size, err) ||
            (i && spec->strides.count &&
             !formula_whole(&spec->strides.items[i - 1], point->values, 0, INT64_MAX, &axis->stride, err)) ||
            ((!i || !spec->lower.count) && !resolve_unsigned(&spec->box.items[i], point, &axis->box, err)) ||
            (spec->steps.count && !resolve_unsigned(&spec->steps.items[i], point, &axis->step, err)))
            return false;
        dense = (Integer)axis->stride * axis->size;
    }
    return true;
}

static bool resolve_pixels(const TensorMapSpec *spec, const Point *point, TensorMap *map, Error *err)
{
    uint64_t pixels = 0;

    for (size_t i = 0; i < spec->lower.count; i++)
        if (!formula_signed(&spec->lower.items[i], point->values, &map->axes[i + 1].lower, err) ||
            !formula_signed(&spec->upper.items[i], point->values, &map->axes[i + 1].upper, err))
            return false;
    if (spec->lower.count && !formula_whole(&spec->box.items[1], point->values, 1, UINT32_MAX, &pixels, err))
        return false;
    map->pixels = (unsigned)pixels;
    return true;
}

bool tensor_map_resolve(const TensorMapSpec *spec, const Point *point, Arg *arg, Error *err)
{
    TensorMap *map = &arg->tensor_map;

    *map = spec->map;
    map->type = arg->type;
    if (arg->struct_bytes || arg->texture.rank)
        return yaml_error(err, spec->node, "'%s' is a tensor map, so it holds plain numbers, and takes no %s",
                          arg->name, arg->struct_bytes ? "fields" : "texture");
    if (!resolve_unsigned(&spec->swizzle, point, &map->swizzle, err) ||
        !resolve_unsigned(&spec->interleave, point, &map->interleave, err) ||
        !resolve_unsigned(&spec->l2_promotion, point, &map->l2_promotion, err) ||
        !resolve_axes(spec, point, map, err) || !resolve_pixels(spec, point, map, err))
        return false;
    if (!tensor_map_check(map, err))
        return yaml_error(err, spec->node, "in the tensor map '%s', %s", arg->name, err->text);
    if (tensor_map_span_bytes(map) > MAX_BUFFER_BYTES)
        return yaml_error(err, spec->node, "the tensor '%s' is over the limit of %" PRIu64 " bytes", arg->name,
                          MAX_BUFFER_BYTES);

    uint64_t needed = (uint64_t)tensor_map_span_bytes(map) / dtype_size(arg->type);
    const TensorAxis *outermost = &map->axes[map->rank - 1];
    Integer padded_bytes = MIN((Integer)outermost->size * outermost->stride, MAX_BUFFER_BYTES);
    arg->count = arg->count ? arg->count : MAX(needed, (uint64_t)padded_bytes / dtype_size(arg->type));
    if (arg->skip % TENSOR_START_ALIGN)
        return yaml_error(err, spec->node, "'%s' is a tensor map, so its offset must be a multiple of %d bytes",
                          arg->name, TENSOR_START_ALIGN);
    return arg->count >= needed ||
           yaml_error(err, spec->node,
                      "'%s' has %" PRIu64 " elements, but its tensor map's dims and strides reach %" PRIu64
                      "; make them agree",
                      arg->name, arg->count, needed);
}

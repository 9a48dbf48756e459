#include "workflows/init/arguments.h"

#include "common/data/dtype.h"
#include "compiler/toolchain/source_text.h"

#include <string.h>
#include <strings.h>

enum { MOST_NESTING = 8 };

typedef enum { PLACE_VALUE, PLACE_ELEMENT } Place; /* in what is passed by value, or in a buffer */

/* A number, one of CUDA's vectors, or a struct. */
typedef struct {
    DType type;
    unsigned lanes; /* 0 for a struct */
    bool is_flag, is_enum;
    DeclaredStruct record;
} Shape;

/* Besides those that dtype_parse knows. A vector's name is one of these, or of those, and a digit. */
static const struct {
    const char *name;
    DType type;
    unsigned lanes;
} types[] = {{"bool", DTYPE_U8, 1},
             {"void", DTYPE_U8, 16},
             {"char", DTYPE_I8, 1},
             {"signed char", DTYPE_I8, 1},
             {"uchar", DTYPE_U8, 1},
             {"ushort", DTYPE_U16, 1},
             {"uint", DTYPE_U32, 1},
             {"long", DTYPE_I64, 1},
             {"unsigned long", DTYPE_U64, 1},
             {"ulong", DTYPE_U64, 1},
             {"longlong", DTYPE_I64, 1},
             {"ulonglong", DTYPE_U64, 1},
             {"size_t", DTYPE_U64, 1},
             {"__half", DTYPE_F16, 1},
             {"__nv_bfloat16", DTYPE_BF16, 1},
             {"dim3", DTYPE_U32, 3},
             {"cuComplex", DTYPE_F32, 2},
             {"cuFloatComplex", DTYPE_F32, 2},
             {"cuDoubleComplex", DTYPE_F64, 2}};

static bool find_number(const char *name, Shape *shape)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            *shape = (Shape){.type = types[i].type, .lanes = types[i].lanes, .is_flag = text_equal(name, "bool")};
            return true;
        }
    }
    *shape = (Shape){.lanes = 1};
    return dtype_parse(name, &shape->type);
}

/* In Pair<double>, a member of the type T becomes a double. */
static void fill_in_template(Arena *arena, const char *type, DeclaredStruct *record)
{
    const char *open = strchr(type, '<'), *end = open ? source_skip_brackets(open) : NULL;
    Declarations given = end ? declarations_split(arena, "", open + 1, end - 1, false) : (Declarations){0};

    VEC_FOR_EACH (member, record->members) {
        for (size_t i = 0; i < MIN(given.count, record->template_parameters.count); i++) {
            if (text_equal(member->type, record->template_parameters.items[i].name)) {
                member->type = given.items[i].type;
                member->stars += given.items[i].stars;
            }
        }
    }
}

/* Follows the names that stand for other types, which may add to the declaration's stars. */
static bool find_shape(const ArgumentGuess *guess, Declaration *declared, Shape *shape)
{
    const char *code = guess->examined->code;

    for (int hops = 0; hops < MOST_NESTING && *declared->type; hops++) {
        const char *name = arena_copy(guess->arena, declared->type, strcspn(declared->type, "<"));
        Declaration meaning = {0};
        name = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
        size_t last = MAX(strlen(name), 1) - 1;
        if (find_number(name, shape))
            return true;
        if (name[last] >= '1' && name[last] <= '4' && find_number(arena_copy(guess->arena, name, last), shape)) {
            shape->lanes = (unsigned)(name[last] - '0');
            return true;
        }
        *shape = (Shape){0};
        if (declarations_of_struct(guess->arena, code, name, &shape->record)) {
            fill_in_template(guess->arena, declared->type, &shape->record);
            return true;
        }
        if (declarations_of_enum(guess->arena, code, name, &meaning)) {
            bool found = find_number(meaning.type, shape);
            shape->is_enum = true;
            return found;
        }
        meaning.type = examined_macro(guess->examined, name);
        if (!meaning.type && !declarations_of_alias(guess->arena, code, name, &meaning))
            return false;
        declared->type = meaning.type;
        declared->stars += meaning.stars;
    }
    return false;
}

/* By its name, since most integers are sizes. */
static const char *value_for(const char *name, const Shape *shape)
{
    static const struct {
        const char *part, *whole, *real;
    } rules[] = {{"offset", "0", "0"}, {"start", "0", "0"}, {"begin", "0", "0"},  {"pad", "0", "0"},
                 {"eps", "1", "1e-5"}, {"iter", "2", "2"},  {"step", "1", "0.5"}, {"radius", "1", "1"},
                 {"inc", "1", "1"},    {"seed", "1", "1"},  {"shift", "1", "1"},  {"bins", "16", "16"}};

    if (shape->is_enum)
        return "0";
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcasestr(name, rules[i].part))
            return dtype_is_float(shape->type) ? rules[i].real : rules[i].whole;
    return dtype_is_float(shape->type) ? "0.5" : dtype_size(shape->type) < sizeof(int) ? "1" : "n";
}

/* Small enough to serve as indices. */
static const char *fill_for(const Shape *shape)
{
    return dtype_is_float(shape->type)        ? "\"uniform(0, 1)\""
           : shape->is_flag || shape->is_enum ? "\"randint(0, 2)\""
                                              : "\"randint(0, 16)\"";
}

static bool describe(const ArgumentGuess *guess, Declaration declared, Place place, int depth, Text *out);

static bool add_fields(const ArgumentGuess *guess, const Shape *shape, Place place, int depth, Text *out)
{
    bool ok = depth < MOST_NESTING;

    text_add(out, ", fields: [");
    for (unsigned lane = 0; lane < shape->lanes; lane++)
        text_printf(out, "%s{name: %c, type: %s, %s: %s}", lane ? ", " : "", "xyzw"[lane % 4], dtype_names[shape->type],
                    place == PLACE_VALUE ? "value" : "fill",
                    place == PLACE_VALUE ? value_for("", shape) : fill_for(shape));
    VEC_FOR_EACH (member, shape->record.members) {
        text_add(out, member == shape->record.members.items ? "" : ", ");
        ok = ok && member->name && describe(guess, *member, place, depth + 1, out);
    }
    text_add(out, "]");
    /* CUDA aligns its vectors of two and four to their size. */
    if (shape->lanes && shape->lanes != 3)
        text_printf(out, ", align: %zu", MIN(shape->lanes * dtype_size(shape->type), 16));
    else if (shape->record.align)
        text_printf(out, ", align: %lu", shape->record.align);
    return ok;
}

static bool add_buffer(const ArgumentGuess *guess, const Declaration *declared, const Shape *shape, int depth,
                       Text *out)
{
    bool ok = declared->stars == 1 && !declared->length;

    if (shape->lanes)
        text_printf(out, ", type: %s, count: %s%s, fill: %s", dtype_names[shape->type],
                    shape->lanes > 1 ? arena_printf(guess->arena, "%u * ", shape->lanes) : "", guess->count,
                    fill_for(shape));
    else
        text_printf(out, ", count: %s", guess->count);
    ok = ok && (shape->lanes || add_fields(guess, shape, PLACE_ELEMENT, depth, out));
    text_add(out, declared->is_const ? "" : ", output: true");
    return ok;
}

static void add_texture(const ArgumentGuess *guess, Text *out)
{
    static const char *const counts[] = {"n", "n * n", "16 * 16 * 16"}, *const sizes[] = {"n", "n, n", "16, 16, 16"};
    unsigned which = guess->kernel->texture_dimensions - 1;

    text_printf(out, ", type: f32, count: %s, fill: \"uniform(0, 1)\", texture: {dims: [%s]}", counts[which],
                sizes[which]);
}

static bool describe(const ArgumentGuess *guess, Declaration declared, Place place, int depth, Text *out)
{
    Shape shape;
    bool ok = true;

    text_printf(out, "{name: %s", declared.name);
    if (text_equal(declared.type, "cudaTextureObject_t") && !declared.stars) {
        add_texture(guess, out);
    } else if (declared.is_reference || declared.length == UNKNOWN_LENGTH || !find_shape(guess, &declared, &shape)) {
        return false;
    } else if (declared.stars) {
        text_add(out, place == PLACE_ELEMENT ? ", pointer: true" : "");
        ok = add_buffer(guess, &declared, &shape, depth, out);
    } else if (shape.lanes != 1) {
        ok = add_fields(guess, &shape, place, depth, out);
    } else if (place == PLACE_VALUE && !declared.length) {
        text_printf(out, ", type: %s, value: %s", dtype_names[shape.type], value_for(declared.name, &shape));
    } else {
        text_printf(out, ", type: %s, fill: %s", dtype_names[shape.type], fill_for(&shape));
    }
    if (ok && declared.length)
        text_printf(out, ", length: %llu", (unsigned long long)declared.length);
    text_add(out, "}");
    return ok;
}

bool arguments_describe(const ArgumentGuess *guess, const Declaration *parameter, Text *out)
{
    return describe(guess, *parameter, PLACE_VALUE, 0, out);
}

static bool describe_structs(const ArgumentGuess *guess, const Declaration *array, const Shape *shape, Text *out)
{
    text_printf(out, "{name: %s, count: %llu", array->name, (unsigned long long)array->length);
    bool ok = array->length != UNKNOWN_LENGTH && add_fields(guess, shape, PLACE_ELEMENT, 0, out);
    text_add(out, "}");
    return ok;
}

bool arguments_describe_variable(const ArgumentGuess *guess, const Declaration *variable, Text *out)
{
    Declaration declared = *variable;
    Shape shape;

    declared.name = strchr(declared.name, ':') ? arena_printf(guess->arena, "\"%s\"", declared.name) : declared.name;
    if (!find_shape(guess, &(Declaration){.type = declared.type}, &shape))
        return describe(guess, declared, PLACE_VALUE, 0, out);
    if (declared.stars)
        return describe(guess, declared, PLACE_ELEMENT, 0, out);
    /* What the kernel may write starts from zeros, as it would in the program. */
    if (!declared.length && !variable->is_const && shape.lanes == 1)
        text_printf(out, "{name: %s, type: %s, count: 1, output: true}", declared.name, dtype_names[shape.type]);
    else if (!declared.length)
        return describe(guess, declared, PLACE_VALUE, 0, out);
    else if (shape.lanes)
        text_printf(out, "{name: %s, type: %s, count: %llu, fill: %s}", declared.name, dtype_names[shape.type],
                    (unsigned long long)(variable->bytes / dtype_size(shape.type)), fill_for(&shape));
    else
        return describe_structs(guess, &declared, &shape, out);
    return true;
}

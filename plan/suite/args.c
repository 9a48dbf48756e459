/* A buffer that a field or a variable points to moves to the case's `pointees`, and leaves a pointer in its place.
 * So does one that is passed as a tensor map, which is a pointer of 128 bytes. */
#include "plan/suite/args.h"

#include "common/base/suggest.h"
#include "plan/suite/shorthand.h"
#include "plan/suite/tensor_map.h"
#include "plan/suite/texture.h"

#include <float.h>
#include <string.h>

#define BUFFER_KEYS                                                                                                \
    "name", "type", "count", "value", "file", "fill", "output", "expect", "tolerance", "check", "fields", "align", \
        "same_as", "texture", "offset", "saved_at", "relocate", "varies", "tensor_map"

typedef enum { ROLE_ARGUMENT, ROLE_GLOBAL, ROLE_FIELD, ROLE_ELEMENT_FIELD /* in a buffer of structs */ } Role;

static const char *const check_names[CHECK_COUNT + 1] = {"each", "sum", "sorted", NULL};

static const char *const assume_names[ASSUME_COUNT + 1] = {"all", "alignment", "distinctness", NULL};

enum { MAX_ALIGN = 256 };

typedef struct {
    Arena *arena;
    Case *c;
    Error *err;
} Reader;

static bool read_arg(const Reader *reader, Role role, const char *prefix, ArgSpec *arg);

static bool check_keys(const Yaml *node, Role role, Error *err)
{
    static const char *const arg_keys[] = {BUFFER_KEYS, "assume", NULL};
    static const char *const global_keys[] = {BUFFER_KEYS, "pointer", "frozen", NULL};
    static const char *const field_keys[] = {BUFFER_KEYS, "pointer", "length", NULL};

    return role == ROLE_ARGUMENT ? yaml_check_keys(node, "an argument", arg_keys, err)
           : role == ROLE_GLOBAL ? yaml_check_keys(node, "a global", global_keys, err)
                                 : yaml_check_keys(node, "a field", field_keys, err);
}

/* Leaves `tolerance` alone if the map has none. */
static bool read_tolerance(const Yaml *map, Tolerance *tolerance, Error *err)
{
    static const char *const keys[] = {"rtol", "atol", "stol", NULL};
    const Yaml *node = yaml_get(map, "tolerance");

    if (!node)
        return true;
    *tolerance = (Tolerance){.given = node->keys.count > 0};
    return yaml_check_keys(node, "tolerance", keys, err) &&
           yaml_get_number(node, "rtol", 0, DBL_MAX, &tolerance->rtol, err) &&
           yaml_get_number(node, "atol", 0, DBL_MAX, &tolerance->atol, err) &&
           yaml_get_number(node, "stol", 0, DBL_MAX, &tolerance->stol, err);
}

static bool is_formula(const Yaml *node)
{
    return strncasecmp(node->text, "formula(", strlen("formula(")) == 0;
}

/* formula(EXPRESSION), in which i is the element's index, whatever else the case means by that name. */
static bool read_formula(Arena *arena, const Case *c, const Yaml *node, const char *key, Formula *formula, Error *err)
{
    Strings names = {0};

    VEC_FOR_EACH (name, c->names)
        VEC_PUSH(arena, names, text_equal(*name, "i") ? "" : *name);
    VEC_PUSH(arena, names, "i");
    return formula_parse(arena, yaml_new(arena, node, YAML_SCALAR, node->text + strlen("formula")), key, names, formula,
                         err);
}

static bool parse_fill(Arena *arena, const Case *c, ArgSpec *arg, Error *err)
{
    const char *name;

    if (!expr_parse_call(arena, arg->fill->text, c->names, &name, &arg->fill_args, err))
        return false;
    while (arg->fill_kind < FILL_KIND_COUNT && strcasecmp(name, fill_names[arg->fill_kind]) != 0)
        arg->fill_kind++;
    /* The name nearest to `random` would mislead: random bits hold NaNs. */
    if (arg->fill_kind == FILL_KIND_COUNT)
        return error_input(
            err, "unknown fill '%s'%s", name,
            strncasecmp(name, "rand", strlen("rand")) == 0
                ? "; for random values, write uniform(a, b), normal(mean, sd), randint(a, b) or random_bits"
                : suggest_from(name, fill_names).text);
    return arg->fill_args.count == fill_argument_count(arg->fill_kind) ||
           error_input(err, "%s takes %zu arguments, not %zu", name, fill_argument_count(arg->fill_kind),
                       arg->fill_args.count);
}

static bool read_fill(Arena *arena, const Case *c, ArgSpec *arg, Error *err)
{
    arg->fill = yaml_get(arg->node, "fill");
    if (arg->fill && is_formula(arg->fill))
        return read_formula(arena, c, arg->fill, "fill", &arg->fill_formula, err);
    return !arg->fill ||
           (yaml_check_scalar(arg->fill, "fill", err) &&
            (parse_fill(arena, c, arg, err) || formula_blame(&(Formula){.node = arg->fill, .key = "fill"}, err)));
}

static bool read_type(Arena *arena, Case *c, ArgSpec *arg, Error *err)
{
    arg->type = yaml_get(arg->node, "type");
    if (!arg->type)
        return true;
    for (size_t i = 0; i < c->named_axes; i++)
        c->axes.items[i].sets_type |=
            strstr(arg->type->text, arena_printf(arena, "${%s}", c->axes.items[i].name)) != NULL;
    return yaml_check_scalar(arg->type, "type", err);
}

static bool read_value(const Reader *reader, const Yaml *node, ArgSpec *arg)
{
    if (!formula_parse(reader->arena, node, "value", reader->c->names_and_loops, &arg->value, reader->err))
        return false;
    arg->loops = case_loops_read_by(reader->c, &arg->value);
    return true;
}

/* What looks like a path names a file, and anything else is an expression. */
static bool read_expect(const Reader *reader, ArgSpec *arg)
{
    if (!suite_by_target(yaml_get(arg->node, "expect"), "expect", arg->expect, reader->err))
        return false;
    for (SizeSet set = 0; set < SIZES_COUNT; set++) {
        const Yaml *node = arg->expect[set];
        if (!node || (!is_formula(node) && suite_names_file(reader->arena, reader->c->suite, node->text)))
            continue;
        arg->expect[set] = NULL;
        if (is_formula(node)
                ? !read_formula(reader->arena, reader->c, node, "expect", &arg->expect_formula[set], reader->err)
                : !formula_parse(reader->arena, node, "expect", reader->c->names, &arg->expected[set], reader->err))
            return false;
    }
    return true;
}

static bool read_keys(const Reader *reader, ArgSpec *arg)
{
    Arena *arena = reader->arena;
    Case *c = reader->c;
    Error *err = reader->err;
    const Yaml *node = arg->node;
    size_t at = yaml_find(node, "value");

    arg->is_null = at < node->keys.count && node->items.items[at]->kind == YAML_NULL && *node->items.items[at]->text;
    arg->same_as = yaml_get(node, "same_as");
    bool ok =
        read_type(arena, c, arg, err) && read_fill(arena, c, arg, err) &&
        formula_parse(arena, yaml_get(node, "count"), "count", c->names, &arg->count, err) &&
        formula_parse(arena, yaml_get(node, "length"), "length", c->names, &arg->length, err) &&
        formula_parse(arena, yaml_get(node, "offset"), "offset", c->names, &arg->offset, err) &&
        formula_parse(arena, yaml_get(node, "saved_at"), "saved_at", c->names, &arg->saved_at, err) &&
        yaml_get_bool(node, "relocate", &arg->relocates, err) && yaml_get_bool(node, "varies", &arg->is_free, err) &&
        read_value(reader, yaml_get(node, "value"), arg) &&
        suite_by_target(yaml_get(node, "file"), "file", arg->file, err) && read_expect(reader, arg) &&
        yaml_get_bool(node, "output", &arg->output, err) && yaml_get_bool(node, "frozen", &arg->frozen, err) &&
        yaml_get_choice(node, "check", check_names, &arg->check, err) &&
        yaml_get_choice(node, "assume", assume_names, &arg->assume, err) &&
        yaml_get_count(node, "align", 1, MAX_ALIGN, &arg->align, err) && read_tolerance(node, &arg->tolerance, err) &&
        (!arg->same_as || yaml_check_scalar(arg->same_as, "same_as", err)) &&
        texture_read(arena, c, node, &arg->texture, err) && tensor_map_read(arena, c, node, &arg->tensor_map, err);
    arg->output |= yaml_get(node, "expect") || yaml_get(node, "check");
    return ok && (!(arg->align & (arg->align - 1)) ||
                  yaml_error(err, node, "align takes a power of two, not %u", arg->align));
}

/* `keys` ends with NULL. */
static bool refuse_keys(const ArgSpec *arg, const char *const *keys, const char *why, Error *err)
{
    for (; *keys; keys++)
        if (yaml_get(arg->node, *keys))
            return yaml_error(err, arg->node, "'%s' %s, so it takes no '%s'", arg->name, why, *keys);
    return true;
}
#define REFUSE_KEYS(arg, why, err, ...) refuse_keys(arg, (const char *const[]){__VA_ARGS__, NULL}, why, err)

static bool check_type(const ArgSpec *arg, Error *err)
{
    return arg->type || yaml_error(err, arg->node, "'%s' has no type; add 'type: f32', say", arg->name);
}

static bool check_addresses(const ArgSpec *arg, bool is_buffer, Error *err)
{
    return (arg->same_as || REFUSE_KEYS(arg, "has no same_as to point into", err, "offset")) &&
           (!arg->offset.node || REFUSE_KEYS(arg, "only points into another buffer", err, "type", "count", "output",
                                             "expect", "check", "texture")) &&
           ((is_buffer && !arg->same_as && !arg->texture) ||
            REFUSE_KEYS(arg, "is no buffer of its own", err, "saved_at")) &&
           (yaml_get(arg->node, "file") || yaml_get(arg->node, "expect") ||
            REFUSE_KEYS(arg, "has no file to hold addresses", err, "relocate"));
}

/* An argument is a scalar, a struct or a buffer. A variable may be one that the case merely names or checks. */
static bool check_shape(const ArgSpec *arg, bool is_variable, Error *err)
{
    bool sized = arg_spec_is_buffer(arg);

    if (arg->value.node || arg->is_null) {
        if (sized || arg->fill || yaml_get(arg->node, "fields") || (arg->output && !is_variable))
            return yaml_error(err, arg->node,
                              "'%s' has a value, so it is a scalar, and takes no count, file, fill, "
                              "output or expect; for a buffer, drop the value",
                              arg->name);
        return arg->is_null || check_type(arg, err);
    }
    if (arg->same_as)
        return REFUSE_KEYS(arg, "shares another's buffer", err, "file", "fill", "fields");
    if (yaml_get(arg->node, "fields"))
        return REFUSE_KEYS(arg, "has fields, each with its own type and fill", err, "type", "fill", "texture") &&
               (sized || is_variable ||
                REFUSE_KEYS(arg, "is a struct passed by value (with a count it would be a buffer)", err, "output",
                            "expect", "check"));
    if (!sized && !(is_variable && (arg->type || !(arg->output || arg->fill))))
        return yaml_error(err, arg->node, "'%s' needs a value (a scalar), or a count or a file (a buffer)", arg->name);
    return !sized || check_type(arg, err);
}

static bool check_inline_field(const ArgSpec *arg, Role role, Error *err)
{
    if (!REFUSE_KEYS(arg, "lies within its struct", err, "check", "offset", "saved_at", "relocate") ||
        (role == ROLE_FIELD && !REFUSE_KEYS(arg, "lies within a struct passed by value", err, "output", "expect")))
        return false;
    if (yaml_get(arg->node, "fields"))
        return REFUSE_KEYS(arg, "has fields, each with its own keys", err, "type", "value", "fill", "file", "expect");
    if (arg->value.node || arg->is_null)
        return REFUSE_KEYS(arg, "has a value", err, "fill", "file") && (arg->is_null || check_type(arg, err));
    return check_type(arg, err);
}

static bool check_new_name(ArgSpecs earlier, const ArgSpec *arg, const char *key, Error *err)
{
    VEC_FOR_EACH (other, earlier)
        if (strcmp(other->name, arg->name) == 0 && !(other->pointee && !arg->pointee && other->node == arg->node))
            return yaml_error(err, arg->node, "duplicate name '%s' in %s, first given on line %u; rename one",
                              arg->name, key, other->node->line);
    return true;
}

/* `like` has what each item inherits. */
static bool read_list(const Reader *reader, const Yaml *list, const char *key, Role role, const ArgSpec *like,
                      ArgSpecs *args)
{
    const char *prefix = like->name ? arena_printf(reader->arena, "%s.", like->name) : "";

    if (list && (list->kind != YAML_LIST || list->items.count > MAX_ARGS || (like->name && !list->items.count)))
        return yaml_error(reader->err, list,
                          "%s takes a list of up to %d items such as '- {name: n, type: i32, value: 8}'", key,
                          MAX_ARGS);
    for (size_t i = 0; list && i < list->items.count; i++) {
        ArgSpec arg = {.node = list->items.items[i], .tolerance = like->tolerance};
        arg.name =
            role == ROLE_GLOBAL ? NULL : arena_printf(reader->arena, "%s%zu", like->name ? "field" : "arg", i + 1);
        if (!read_arg(reader, role, prefix, &arg) || !check_new_name(*args, &arg, key, reader->err))
            return false;
        VEC_PUSH(reader->arena, *args, arg);
    }
    return true;
}

static bool read_fields(const Reader *reader, Role role, ArgSpec *arg)
{
    if (!read_list(reader, yaml_get(arg->node, "fields"), "fields", role, arg, &arg->fields))
        return false;
    VEC_FOR_EACH (field, arg->fields)
        arg->loops |= field->loops;
    return true;
}

static bool check_constant(const ArgSpec *arg, Error *err)
{
    return !arg->loops || yaml_error(err, arg->node,
                                     "'%s' is set once, before the first launch, so it cannot depend on a loop; "
                                     "pass that value as an argument",
                                     arg->name);
}

static bool read_whole(const Reader *reader, bool is_variable, ArgSpec *arg)
{
    bool is_buffer = arg_spec_is_buffer(arg);

    return check_shape(arg, is_variable, reader->err) && check_addresses(arg, is_buffer && !is_variable, reader->err) &&
           read_fields(reader, is_buffer ? ROLE_ELEMENT_FIELD : ROLE_FIELD, arg) &&
           (!(is_buffer || is_variable) || check_constant(arg, reader->err));
}

static bool read_pointer(const Reader *reader, ArgSpec *arg)
{
    Case *c = reader->c;
    ArgSpec buffer = *arg;

    if (!arg_spec_is_buffer(arg))
        return yaml_error(reader->err, arg->node,
                          "'%s' is a pointer, so it needs its buffer's count or file, or 'same_as'", arg->name);
    if (!REFUSE_KEYS(arg, "is a pointer", reader->err, "length") || !read_whole(reader, false, &buffer) ||
        !check_new_name(c->pointees, &buffer, "this case", reader->err))
        return false;
    if (c->pointees.count == MAX_ARGS)
        return yaml_error(reader->err, arg->node, "a case has a limit of %d pointers in fields and globals", MAX_ARGS);
    VEC_PUSH(reader->arena, c->pointees, buffer);
    *arg = (ArgSpec){.node = arg->node, .name = arg->name, .align = arg->align, .pointee = c->pointees.count};
    return true;
}

static bool read_arg(const Reader *reader, Role role, const char *prefix, ArgSpec *arg)
{
    Error *err = reader->err;
    const Yaml *node = arg->node;
    bool is_pointer = false;

    if (!check_keys(arg->node, role, err) || !yaml_get_text(arg->node, "name", &arg->name, err))
        return false;
    if (!arg->name)
        return yaml_error(err, arg->node, "this global has no name; add the variable's, as 'name: ...'");
    arg->name = arena_printf(reader->arena, "%s%s", prefix, arg->name);
    if (!suite_check_name(node, arg->name, err) || !yaml_get_bool(node, "pointer", &is_pointer, err))
        return false;
    is_pointer |=
        yaml_get(node, "same_as") || yaml_get(node, "texture") || yaml_get(node, "tensor_map") ||
        (role == ROLE_FIELD && !yaml_get(node, "length") && (yaml_get(node, "count") || yaml_get(node, "file")));
    Placement placement = is_pointer || role == ROLE_ARGUMENT ? PLACED_APART
                          : role == ROLE_GLOBAL               ? PLACED_IN_VARIABLE
                                                              : PLACED_IN_STRUCT;
    arg->node = shorthand_spell_out(reader->arena, node, placement, err);
    if (!arg->node || !read_keys(reader, arg))
        return false;
    if ((role != ROLE_ARGUMENT || arg->tensor_map) && is_pointer && !arg->is_null)
        return read_pointer(reader, arg);
    if (role == ROLE_ARGUMENT || role == ROLE_GLOBAL)
        return read_whole(reader, role == ROLE_GLOBAL, arg);
    if (arg->count.node)
        return yaml_error(err, arg->node,
                          "'%s' could be an array or a pointer: write 'length' instead of 'count' for an "
                          "array within the struct, or add 'pointer: true'",
                          arg->name);
    return check_inline_field(arg, role, err) && read_fields(reader, role, arg);
}

/* The arguments and then the pointees; NULL past their end. */
static ArgSpec *buffer_at(const Case *c, size_t index)
{
    return index < c->args.count                       ? &c->args.items[index]
           : index - c->args.count < c->pointees.count ? &c->pointees.items[index - c->args.count]
                                                       : NULL;
}

static bool find_owner(const Reader *reader, ArgSpec *alias)
{
    const ArgSpec *owner = alias, *other;

    for (size_t hops = 0; owner->same_as; hops++) {
        const Yaml *named = owner->same_as;
        Strings names = {0};
        owner = NULL;
        for (size_t i = 0; !owner && (other = buffer_at(reader->c, i)); i++) {
            if (arg_spec_is_buffer(other) && other != alias)
                VEC_PUSH(reader->arena, names, other->name);
            owner = arg_spec_is_buffer(other) && text_equal(other->name, named->text) ? other : NULL;
        }
        if (!owner)
            return yaml_error(reader->err, named, "same_as names '%s', which is no buffer of this case%s", named->text,
                              suggest(named->text, names).text);
        if (owner->offset.node)
            return yaml_error(reader->err, named, "'%s' has an offset itself; name the buffer that it points into",
                              named->text);
        if (hops == 2 * MAX_ARGS || owner == alias)
            return yaml_error(reader->err, alias->same_as,
                              "same_as leads in a circle; give one of these buffers a count");
    }
    alias->owner = owner;
    return true;
}

/* Those that no argument is. */
static bool read_buffers(const Reader *reader, const ArgSpec *like)
{
    Case *c = reader->c;
    ArgSpecs buffers = {0};

    if (!read_list(reader, yaml_get(c->node, "buffers"), "buffers", ROLE_ARGUMENT, like, &buffers))
        return false;
    VEC_FOR_EACH (buffer, buffers) {
        if (!arg_spec_is_buffer(buffer) || !yaml_get(buffer->node, "name"))
            return yaml_error(reader->err, buffer->node, "an item of buffers needs a name, and a count or a file");
        if (!check_new_name(c->args, buffer, "this case", reader->err))
            return false;
        VEC_PUSH(reader->arena, c->pointees, *buffer);
    }
    return true;
}

bool args_read(Arena *arena, Case *c, Error *err)
{
    Reader reader = {arena, c, err};
    ArgSpec like = {0}, *arg;

    if (!read_tolerance(c->node, &like.tolerance, err) ||
        !read_list(&reader, yaml_get(c->node, "args"), "args", ROLE_ARGUMENT, &like, &c->args) ||
        !read_buffers(&reader, &like) ||
        !read_list(&reader, yaml_get(c->node, "globals"), "globals", ROLE_GLOBAL, &like, &c->globals))
        return false;
    VEC_FOR_EACH (pointee, c->pointees)
        if (pointee->output && !check_new_name(c->args, pointee, "this case", err))
            return false;
    for (size_t i = 0; (arg = buffer_at(c, i)); i++)
        if (arg->same_as && !find_owner(&reader, arg))
            return false;
    return true;
}

bool args_read_inline(Arena *arena, Case *c, const Yaml *node, ArgSpec *arg, Error *err)
{
    static const char *const keys[] = {"type", "value", "name", NULL};
    Reader reader = {arena, c, err};

    *arg = (ArgSpec){.node = node, .name = node->text, .untyped = node->kind == YAML_SCALAR};
    if (node->kind == YAML_NULL && *node->text)
        return (arg->is_null = true);
    if (node->kind != YAML_MAP)
        return read_value(&reader, node, arg);
    if (yaml_find(node, "value") == node->keys.count)
        return yaml_error(err, node,
                          "a launch's own argument is a scalar, such as {type: f32, value: 0.5}; put a buffer "
                          "among the case's args, and name it here");
    arg->name = yaml_get(node, "value") ? yaml_get(node, "value")->text : "null";
    return yaml_check_keys(node, "a launch's own argument", keys, err) && read_arg(&reader, ROLE_ARGUMENT, "", arg);
}

#include "plan/suite/t1.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/data/dtype.h"
#include "plan/suite/python_list.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const Yaml *kernel; /* the KernelSpecification */
    Yaml *c, *params, *args, *globals;
    Error *err;
} Converter;

static void put(Converter *to, Yaml *map, const char *key, const Yaml *value)
{
    if (value)
        yaml_put(to->arena, map, yaml_new(to->arena, value, YAML_SCALAR, key), value);
}

static void put_text(Converter *to, Yaml *map, const char *key, const char *text)
{
    put(to, map, key, yaml_new(to->arena, map, YAML_SCALAR, text));
}

/* "" if it is missing. */
static const char *text_at(const Yaml *map, const char *key)
{
    return yaml_get(map, key) ? yaml_get(map, key)->text : "";
}

static const Yaml *require(Converter *to, const Yaml *map, const char *key)
{
    if (!yaml_get(map, key))
        yaml_error(to->err, map, "this T1 entry lacks '%s'", key);
    return yaml_get(map, key);
}

/* If `*at` begins max(PARAM) or min(PARAM), gives that end of the param's values and moves past it. */
static const char *take_extreme(Converter *to, const char **at)
{
    bool is_max = text_starts_with(*at, "max(");
    size_t length = strcspn(*at, ")");
    const Yaml *values = (is_max || text_starts_with(*at, "min(")) && (*at)[length]
                             ? yaml_get(to->params, arena_copy(to->arena, *at + 4, length - 4))
                             : NULL;
    const char *extreme = NULL;

    for (size_t i = 0; values && i < values->items.count; i++)
        if (!extreme || (strtod(values->items.items[i]->text, NULL) > strtod(extreme, NULL)) == is_max)
            extreme = values->items.items[i]->text;
    *at += extreme ? length + 1 : 0;
    return extreme;
}

/* Likewise for ProblemSize[N]. */
static const char *take_problem_size(Converter *to, const char **at)
{
    static const char start[] = "ProblemSize[";
    YamlList sizes = yaml_as_list(to->arena, yaml_get(to->kernel, "ProblemSize"));
    char *end = NULL;
    size_t index = text_starts_with(*at, start) ? strtoul(*at + strlen(start), &end, 10) : SIZE_MAX;

    if (index >= sizes.count || !end || *end != ']')
        return NULL;
    *at = end + 1;
    return sizes.items[index]->text;
}

/* Replaces what a suite's expressions lack. */
static const Yaml *expression(Converter *to, const Yaml *node)
{
    Text text = {0};

    if (!node)
        return NULL;
    for (const char *at = node->text, *value; *at;) {
        if ((value = take_problem_size(to, &at)) || (value = take_extreme(to, &at)))
            text_printf(&text, "(%s)", value);
        else
            text_add_bytes(&text, at++, 1);
    }
    return yaml_new(to->arena, node, YAML_SCALAR, text_finish(&text, to->arena));
}

/* 64.0 is 64. */
static bool is_same_value(const char *a, const char *b)
{
    char *a_end, *b_end;

    return text_equal(a, b) || (strtod(a, &a_end) == strtod(b, &b_end) && *a && *b && !*a_end && !*b_end);
}

static bool add_param(Converter *to, const Yaml *param, Yaml *baseline)
{
    const Yaml *name = require(to, param, "Name"), *values = name ? require(to, param, "Values") : NULL;
    Strings texts = {0};

    if (!values)
        return false;
    if (yaml_get(to->params, name->text))
        return yaml_error(to->err, name, "there are two parameters '%s'; keep one", name->text);
    if (values->kind == YAML_SCALAR && !python_list_read(to->arena, values->text, &texts, to->err))
        return yaml_error(to->err, values, "in the values of %s: %s", name->text, to->err->text);
    VEC_FOR_EACH (item, values->items)
        VEC_PUSH(to->arena, texts, (*item)->text);
    Yaml *list = yaml_new(to->arena, values, YAML_LIST, "");
    VEC_FOR_EACH (text, texts)
        VEC_PUSH(to->arena, list->items, yaml_new(to->arena, values, YAML_SCALAR, *text));
    put(to, to->params, name->text, list);
    const Yaml *wanted = yaml_get(param, "Default");
    VEC_FOR_EACH (item, list->items)
        if (wanted && !yaml_get(baseline, name->text) && is_same_value((*item)->text, wanted->text))
            put(to, baseline, name->text, *item);
    if (wanted && !yaml_get(baseline, name->text))
        log_warning("the Default of %s, %s, is not among its Values, so the baseline takes another", name->text,
                    wanted->text);
    return true;
}

static bool add_space(Converter *to, const Yaml *space)
{
    YamlList params = yaml_as_list(to->arena, yaml_get(space, "TuningParameters"));
    YamlList conditions = yaml_as_list(to->arena, yaml_get(space, "Conditions"));
    Yaml *baseline = yaml_new(to->arena, space, YAML_MAP, ""), *constraints = yaml_new(to->arena, space, YAML_LIST, "");

    VEC_FOR_EACH (param, params)
        if (!add_param(to, *param, baseline))
            return false;
    VEC_FOR_EACH (condition, conditions) {
        if (!require(to, *condition, "Expression"))
            return false;
        VEC_PUSH(to->arena, constraints->items, expression(to, yaml_get(*condition, "Expression")));
    }
    put(to, to->c, "params", to->params);
    put(to, to->c, "baseline", baseline);
    put(to, to->c, "constraints", constraints);
    return require(to, space, "TuningParameters") != NULL;
}

/* Kernel Tuner divides ProblemSize by the GridDiv factors, or by the block, and ignores GlobalSize. */
static const char *grid_extent(Converter *to, size_t dimension, const char *global, const char *local)
{
    YamlList sizes = yaml_as_list(to->arena, yaml_get(to->kernel, "ProblemSize"));
    YamlList divisors =
        yaml_as_list(to->arena, yaml_get(to->kernel, arena_printf(to->arena, "GridDiv%c", "XYZ"[dimension])));
    Text product = {0};

    if (!yaml_get(to->kernel, "GridDivX") || !sizes.count)
        return text_equal(text_at(to->kernel, "GlobalSizeType"), "OpenCL")
                   ? arena_printf(to->arena, "cdiv(%s, %s)", global, local)
                   : global;
    VEC_FOR_EACH (divisor, divisors)
        text_printf(&product, "%s(%s)", product.length ? " * " : "", (*divisor)->text);
    return arena_printf(to->arena, "cdiv(%s, %s)", dimension < sizes.count ? sizes.items[dimension]->text : "1",
                        divisors.count ? text_finish(&product, to->arena) : local);
}

static bool add_launch(Converter *to)
{
    const Yaml *local = require(to, to->kernel, "LocalSize"),
               *global = local ? require(to, to->kernel, "GlobalSize") : NULL;

    if (!global || !require(to, local, "X") || !require(to, global, "X"))
        return false;
    Yaml *block = yaml_new(to->arena, local, YAML_LIST, ""), *grid = yaml_new(to->arena, global, YAML_LIST, "");
    for (size_t i = 0; i < 3; i++) {
        const char key[] = {"XYZ"[i], '\0'};
        const char *threads = *text_at(local, key) ? text_at(local, key) : "1";
        const char *blocks = grid_extent(to, i, *text_at(global, key) ? text_at(global, key) : "1", threads);
        VEC_PUSH(to->arena, block->items, expression(to, yaml_new(to->arena, local, YAML_SCALAR, threads)));
        VEC_PUSH(to->arena, grid->items, expression(to, yaml_new(to->arena, global, YAML_SCALAR, blocks)));
    }
    put(to, to->c, "block", block);
    put(to, to->c, "grid", grid);
    put(to, to->c, "shared_bytes", expression(to, yaml_get(to->kernel, "SharedMemory")));
    return true;
}

/* float4 is four floats, but int16 is one short. */
static bool read_type(Converter *to, const Yaml *node, DType *type, unsigned long *lanes)
{
    bool is_vector = text_starts_with(node->text, "half") || text_starts_with(node->text, "float") ||
                     text_starts_with(node->text, "double");
    size_t length = is_vector ? strcspn(node->text, "0123456789") : strlen(node->text);

    *lanes = node->text[length] ? strtoul(node->text + length, NULL, 10) : 1;
    return dtype_parse(text_equal(node->text, "bool") ? "u8" : arena_copy(to->arena, node->text, length), type) ||
           yaml_error(to->err, node, "kfarm has no argument type '%s'; write a suite for this kernel", node->text);
}

/* A reference's contents are not read, but its threshold is kept. */
static void add_check(Converter *to, const Yaml *argument, Yaml *arg)
{
    YamlList references = yaml_as_list(to->arena, yaml_get(to->kernel, "ReferenceArguments"));
    bool is_output = strstr(text_at(argument, "AccessType"), "Write") ||
                     strchr("1tT", *text_at(argument, "Output") ? *text_at(argument, "Output") : '0');

    VEC_FOR_EACH (reference, references) {
        if (!text_equal(text_at(*reference, "TargetName"), text_at(argument, "Name")))
            continue;
        Yaml *tolerance = yaml_new(to->arena, *reference, YAML_MAP, "");
        put(to, tolerance, strstr(text_at(*reference, "ValidationMethod"), "Relative") ? "rtol" : "atol",
            yaml_get(*reference, "ValidationThreshold"));
        put(to, arg, "tolerance", tolerance->keys.count ? tolerance : NULL);
        log_warning("'%s' is checked against the baseline, not against the T1 file's reference",
                    text_at(argument, "Name"));
        is_output = true;
    }
    if (is_output)
        put_text(to, arg, "output", "true");
}

static bool add_buffer(Converter *to, const Yaml *argument, DType type, unsigned long lanes, Yaml *arg)
{
    const Yaml *size = expression(to, require(to, argument, "Size"));
    const char *fill = text_at(argument, "FillType"), *value = text_at(argument, "FillValue");

    if (!size)
        return false;
    put_text(to, arg, "count", lanes > 1 ? arena_printf(to->arena, "%lu * (%s)", lanes, size->text) : size->text);
    if (text_equal(fill, "Random"))
        put_text(to, arg, "fill", dtype_is_float(type) ? "uniform(0, 1)" : "randint(0, 100)");
    else if (*fill && !text_equal(fill, "Constant"))
        return yaml_error(to->err, argument,
                          "kfarm cannot fill a buffer by '%s'; use Constant or Random, or a suite with a .npy file",
                          fill);
    else if (*value)
        put_text(to, arg, "fill", arena_printf(to->arena, "constant(%s)", value));
    add_check(to, argument, arg);
    return true;
}

static bool add_argument(Converter *to, const Yaml *argument)
{
    const char *memory = text_at(argument, "MemoryType");
    bool is_symbol = text_equal(memory, "Symbol");
    Yaml *arg = yaml_new(to->arena, argument, YAML_MAP, "");
    unsigned long lanes;
    DType type;

    if (!require(to, argument, "Type") || !read_type(to, yaml_get(argument, "Type"), &type, &lanes))
        return false;
    put(to, arg, "name", yaml_get(argument, "Name"));
    put_text(to, arg, "type", dtype_names[type]);
    if (text_equal(memory, "Scalar") && lanes == 1) {
        if (!require(to, argument, "FillValue"))
            return false;
        put(to, arg, "value", expression(to, yaml_get(argument, "FillValue")));
    } else if (!is_symbol && !text_equal(memory, "Vector")) {
        return yaml_error(to->err, argument,
                          "kfarm takes a Vector, a Symbol or a Scalar of one number, not this '%s' argument", memory);
    } else if (!add_buffer(to, argument, type, lanes, arg)) {
        return false;
    }
    /* Kernel Tuner both passes a constant buffer and copies it to the variable of its name. */
    if (is_symbol || text_equal(text_at(argument, "MemType"), "Constant"))
        VEC_PUSH(to->arena, to->globals->items, arg);
    if (!is_symbol)
        VEC_PUSH(to->arena, to->args->items, arg);
    return true;
}

static bool add_kernel(Converter *to)
{
    const Yaml *kernel = to->kernel;
    YamlList arguments = yaml_as_list(to->arena, yaml_get(kernel, "Arguments"));
    Yaml *tolerance = yaml_new(to->arena, kernel, YAML_MAP, "");

    if (!require(to, kernel, "Language") || !require(to, kernel, "KernelName") || !require(to, kernel, "KernelFile"))
        return false;
    if (strcasecmp(text_at(kernel, "Language"), "CUDA") != 0)
        return yaml_error(to->err, yaml_get(kernel, "Language"), "kfarm takes CUDA kernels, not %s",
                          text_at(kernel, "Language"));
    put(to, to->c, "name", yaml_get(kernel, "KernelName"));
    put(to, to->c, "source", yaml_get(kernel, "KernelFile"));
    put(to, to->c, "flags", yaml_get(kernel, "CompilerOptions"));
    put_text(to, to->c, "backend", "vendor");
    /* Kernel Tuner's own default. */
    put_text(to, tolerance, "rtol", "1e-5");
    put_text(to, tolerance, "atol", "1e-6");
    put(to, to->c, "tolerance", tolerance);
    VEC_FOR_EACH (argument, arguments)
        if (!add_argument(to, *argument))
            return false;
    put(to, to->c, "args", to->args);
    put(to, to->c, "globals", to->globals);
    return add_launch(to);
}

bool t1_recognise(const Yaml *root)
{
    return yaml_get(root, "ConfigurationSpace") || yaml_get(root, "KernelSpecification");
}

const Yaml *t1_to_suite(Arena *arena, const Yaml *root, Error *err)
{
    Converter to = {.arena = arena, .err = err};

    if (!require(&to, root, "ConfigurationSpace") || !(to.kernel = require(&to, root, "KernelSpecification")))
        return NULL;
    to.c = yaml_new(to.arena, to.kernel, YAML_MAP, "");
    to.params = yaml_new(to.arena, root, YAML_MAP, "");
    to.args = yaml_new(to.arena, to.kernel, YAML_LIST, "");
    to.globals = yaml_new(to.arena, to.kernel, YAML_LIST, "");
    if (!add_space(&to, yaml_get(root, "ConfigurationSpace")) || !add_kernel(&to))
        return NULL;
    Yaml *suite = yaml_new(to.arena, root, YAML_MAP, ""), *cases = yaml_new(to.arena, root, YAML_LIST, "");
    VEC_PUSH(arena, cases->items, to.c);
    put(&to, suite, "cases", cases);
    return suite;
}

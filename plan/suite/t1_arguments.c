/* A T1 file's Arguments and ReferenceArguments. */
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/data/dtype.h"
#include "plan/suite/t1_parts.h"

#include <string.h>
#include <strings.h>

/* KTT's, where a reference names no threshold. */
#define REFERENCE_THRESHOLD "1e-4"

typedef struct {
    YamlList references;
    bool names_outputs; /* some argument or reference says that it is one */
    Yaml *args, *globals;
} Arguments;

static bool is_word(const Yaml *map, const char *key, const char *word)
{
    return strcasecmp(t1_text(map, key), word) == 0;
}

/* Fails unless map[key] is missing or among the words. */
#define CHECK_WORD(t1, map, key, ...) \
    yaml_get_choice(map, key, (const char *const[]){__VA_ARGS__, NULL}, &(unsigned){0}, (t1)->err)

static bool check_entry(T1 *t1, const Yaml *entry)
{
    return T1_CHECK_MAP(t1, entry, "Name", "Type", "Size", "FillType", "FillValue", "DataSource", "AccessType",
                        "MemoryType", "MemType", "Output", "TargetName", "ValidationMethod", "ValidationThreshold") &&
           CHECK_WORD(t1, entry, "AccessType", "ReadOnly", "WriteOnly", "ReadWrite") &&
           CHECK_WORD(t1, entry, "FillType", "Constant", "Random", "Generator", "BinaryRaw", "BinaryHDF", "Script") &&
           CHECK_WORD(t1, entry, "ValidationMethod", "AbsoluteDifference", "SideBySideComparison",
                      "SideBySideRelativeComparison");
}

/* float4 is four floats, but int16 is one short. */
static bool read_type(T1 *t1, const Yaml *node, DType *type, unsigned long *lanes)
{
    bool is_vector = text_starts_with(node->text, "half") || text_starts_with(node->text, "float") ||
                     text_starts_with(node->text, "double");
    size_t length = is_vector ? strcspn(node->text, "0123456789") : strlen(node->text);

    *lanes = node->text[length] ? strtoul(node->text + length, NULL, 10) : 1;
    return (*lanes <= 16 &&
            dtype_parse(text_equal(node->text, "bool") ? "u8" : arena_copy(t1->arena, node->text, length), type)) ||
           yaml_error(t1->err, node, "T1 has no argument type '%s' that kfarm can fill; write a suite for this kernel",
                      node->text);
}

static bool is_marked_output(const Yaml *argument)
{
    return strcasestr(t1_text(argument, "AccessType"), "Write") || strtod(t1_text(argument, "Output"), NULL) != 0 ||
           is_word(argument, "Output", "true");
}

static bool has_data_source(const Yaml *entry)
{
    return is_word(entry, "FillType", "Generator") || is_word(entry, "FillType", "BinaryRaw");
}

/* Puts formula(...) under `formula_key`, or raw(...) under `file_key`. */
static bool add_data_source(T1 *t1, const Yaml *entry, const char *formula_key, const char *file_key, Yaml *arg)
{
    const Yaml *source = t1_require(t1, entry, "DataSource");
    bool is_formula = is_word(entry, "FillType", "Generator");

    if (!source)
        return false;
    const char *text = is_formula ? arena_printf(t1->arena, "formula(%s)", t1_expression(t1, source->text))
                                  : arena_printf(t1->arena, "raw(%s)", source->text);
    t1_put(t1, arg, is_formula ? formula_key : file_key, yaml_new(t1->arena, source, YAML_SCALAR, text));
    return true;
}

static bool add_reference(T1 *t1, const Yaml *reference, Yaml *arg)
{
    Yaml *tolerance = yaml_new(t1->arena, reference, YAML_MAP, "");
    const char *key = is_word(reference, "ValidationMethod", "SideBySideRelativeComparison") ? "rtol" : "atol";

    t1_put_text(t1, tolerance, key, REFERENCE_THRESHOLD);
    t1_put(t1, tolerance, key, yaml_get(reference, "ValidationThreshold"));
    t1_put(t1, arg, "tolerance", tolerance);
    t1_put_text(t1, arg, "output", "true");
    if (has_data_source(reference))
        return add_data_source(t1, reference, "expect", "expect", arg);
    if (is_word(reference, "FillType", "Constant") && yaml_get(reference, "FillValue"))
        t1_put(t1, arg, "expect", yaml_get(reference, "FillValue"));
    else
        log_warning("'%s' is checked against the baseline: kfarm cannot make the contents of its reference",
                    t1_text(reference, "TargetName"));
    return true;
}

static bool add_contents(T1 *t1, const Yaml *argument, DType type, Yaml *arg)
{
    const Yaml *given = yaml_get(argument, "FillValue");
    const char *value = given ? t1_expression(t1, given->text) : NULL, *fill;

    if (has_data_source(argument))
        return add_data_source(t1, argument, "fill", "file", arg);
    if (is_word(argument, "FillType", "Random") && !value)
        fill = dtype_is_float(type) ? "uniform(0, 1)" : "randint(0, 100)";
    else if (is_word(argument, "FillType", "Random"))
        fill = arena_printf(t1->arena,
                            dtype_is_float(type) ? "uniform(min(0, (%s)), max(0, (%s)))"
                                                 : "randint(min(0, int(%s)), max(0, int(%s)) + 1)",
                            value, value);
    else if (!yaml_get(argument, "FillType") || is_word(argument, "FillType", "Constant"))
        fill = arena_printf(t1->arena, "constant(%s)", value ? value : "0");
    else
        return yaml_error(t1->err, argument,
                          "kfarm cannot fill a buffer by '%s'; use Constant, Random, Generator or BinaryRaw",
                          t1_text(argument, "FillType"));
    t1_put(t1, arg, "fill", yaml_new(t1->arena, given ? given : argument, YAML_SCALAR, fill));
    return true;
}

static bool add_buffer(T1 *t1, const Arguments *all, const Yaml *argument, DType type, unsigned long lanes, Yaml *arg)
{
    const Yaml *size = t1_expression_at(t1, yaml_get(argument, "Size"));

    if (!is_word(argument, "FillType", "BinaryRaw") && !t1_require(t1, argument, "Size"))
        return false;
    if (size && size->kind == YAML_SCALAR)
        size = yaml_new(t1->arena, size, YAML_SCALAR, arena_printf(t1->arena, "%lu * int(%s)", lanes, size->text));
    t1_put(t1, arg, "count", size);
    /* To KTT, a vector with no AccessType is ReadWrite. */
    if (is_marked_output(argument) || (!all->names_outputs && !yaml_get(argument, "AccessType") &&
                                       !yaml_get(argument, "MemType") && is_word(argument, "MemoryType", "Vector")))
        t1_put_text(t1, arg, "output", "true");
    VEC_FOR_EACH (reference, all->references)
        if (text_equal(t1_text(*reference, "TargetName"), t1_text(argument, "Name")) &&
            !add_reference(t1, *reference, arg))
            return false;
    return add_contents(t1, argument, type, arg);
}

static bool add_argument(T1 *t1, const Arguments *all, const Yaml *argument)
{
    bool is_symbol = is_word(argument, "MemoryType", "Symbol");
    Yaml *arg = yaml_new(t1->arena, argument, YAML_MAP, "");
    unsigned long lanes;
    DType type;

    if (!t1_require(t1, argument, "Type") || !read_type(t1, yaml_get(argument, "Type"), &type, &lanes))
        return false;
    t1_put(t1, arg, "name", yaml_get(argument, "Name"));
    t1_put_text(t1, arg, "type", dtype_names[type]);
    if (is_word(argument, "MemoryType", "Scalar") && lanes == 1) {
        if (!t1_require(t1, argument, "FillValue"))
            return false;
        t1_put(t1, arg, "value", t1_expression_at(t1, yaml_get(argument, "FillValue")));
    } else if (!is_symbol && !is_word(argument, "MemoryType", "Vector")) {
        return yaml_error(t1->err, argument,
                          "kfarm takes a Vector, a Symbol or a Scalar of one number, not this '%s' argument",
                          t1_text(argument, "MemoryType"));
    } else if (!add_buffer(t1, all, argument, type, lanes, arg)) {
        return false;
    }
    /* Kernel Tuner both passes a constant buffer and copies it to the variable of its name. */
    if (is_symbol || is_word(argument, "MemType", "Constant"))
        VEC_PUSH(t1->arena, all->globals->items, arg);
    if (!is_symbol)
        VEC_PUSH(t1->arena, all->args->items, arg);
    return true;
}

static bool check_reference(T1 *t1, const Yaml *reference, YamlList arguments)
{
    const Yaml *target = check_entry(t1, reference) ? t1_require(t1, reference, "TargetName") : NULL;

    VEC_FOR_EACH (argument, arguments)
        if (target && text_equal(t1_text(*argument, "Name"), target->text) &&
            !is_word(*argument, "MemoryType", "Scalar"))
            return true;
    return target && yaml_error(t1->err, target, "the TargetName '%s' is no vector among the Arguments", target->text);
}

bool t1_add_arguments(T1 *t1)
{
    YamlList arguments = yaml_as_list(t1->arena, yaml_get(t1->kernel, "Arguments"));
    Arguments all = {.references = yaml_as_list(t1->arena, yaml_get(t1->kernel, "ReferenceArguments")),
                     .args = yaml_new(t1->arena, t1->kernel, YAML_LIST, ""),
                     .globals = yaml_new(t1->arena, t1->kernel, YAML_LIST, "")};

    all.names_outputs = all.references.count != 0;
    VEC_FOR_EACH (argument, arguments) {
        if (!check_entry(t1, *argument))
            return false;
        all.names_outputs |= is_marked_output(*argument);
    }
    VEC_FOR_EACH (reference, all.references)
        if (!check_reference(t1, *reference, arguments))
            return false;
    VEC_FOR_EACH (argument, arguments)
        if (!add_argument(t1, &all, *argument))
            return false;
    t1_put(t1, t1->c, "args", all.args);
    t1_put(t1, t1->c, "globals", all.globals);
    return true;
}

/* Kernel Tuner and KTT read some keys differently. Only Kernel Tuner has ProblemSize, so that key tells whose rules
 * give the launch. */
#include "plan/suite/t1.h"

#include "common/base/expr.h"
#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "plan/suite/t1_parts.h"

#include <string.h>
#include <strings.h>

static const char *const block_names[] = {"block_size_x", "block_size_y", "block_size_z"};
static const char *const grid_names[] = {"grid_size_x", "grid_size_y", "grid_size_z"};

/* Kernel Tuner's, for a block size that is not tuned. */
static const char *const block_defaults[] = {"256", "1", "1"};

static bool evaluate_values(T1 *t1, const Yaml *values, YamlList *items)
{
    ValueList list;

    if (!expr_list(t1->arena, t1_expression(t1, values->text), &list, t1->err))
        return false;
    VEC_FOR_EACH (value, list) {
        if (value->kind == VALUE_LIST)
            return error_input(t1->err, "a value is itself a list; give each of its parts a parameter");
        Yaml *item = yaml_new(t1->arena, values, YAML_SCALAR, value_literal(t1->arena, *value));
        item->quoted = value->kind == VALUE_TEXT;
        VEC_PUSH(t1->arena, *items, item);
    }
    return true;
}

/* Joined ranges often overlap. */
static YamlList without_repeats(Arena *arena, YamlList items)
{
    json_t *seen = json_object();
    YamlList kept = {0};

    VEC_FOR_EACH (item, items) {
        if (!json_object_get(seen, (*item)->text))
            VEC_PUSH(arena, kept, *item);
        json_set_bool(seen, (*item)->text, true);
    }
    json_decref(seen);
    return kept;
}

/* 64.0 is 64, and true is 1. */
static bool is_same_value(const char *a, const char *b)
{
    Value first, second;
    Error unused;

    return text_equal(a, b) || (expr_constant(a, &first, &unused) && expr_constant(b, &second, &unused) &&
                                value_real(first) == value_real(second));
}

static bool add_param(T1 *t1, const Yaml *param, Yaml *baseline)
{
    if (!T1_CHECK_MAP(t1, param, "Name", "Values", "Default") || !t1_require(t1, param, "Name") ||
        !t1_require(t1, param, "Values"))
        return false;
    const Yaml *name = yaml_get(param, "Name"), *values = yaml_get(param, "Values"),
               *wanted = yaml_get(param, "Default");
    Yaml *list = yaml_new(t1->arena, values, YAML_LIST, "");
    YamlList items = values->kind == YAML_LIST ? values->items : (YamlList){0};
    if (yaml_get(t1->params, name->text))
        return yaml_error(t1->err, name, "there are two parameters '%s'; keep one", name->text);
    if (values->kind != YAML_LIST && !evaluate_values(t1, values, &items))
        return yaml_error(t1->err, values, "in the values of %s: %s", name->text, t1->err->text);
    list->items = without_repeats(t1->arena, items);
    t1_put(t1, t1->params, name->text, list);
    VEC_FOR_EACH (item, list->items)
        if (wanted && !yaml_get(baseline, name->text) && is_same_value((*item)->text, wanted->text))
            t1_put(t1, baseline, name->text, *item);
    if (wanted && !yaml_get(baseline, name->text))
        log_warning("the Default of %s, %s, is not among its Values, so the baseline takes another", name->text,
                    wanted->text);
    return true;
}

static bool add_space(T1 *t1, const Yaml *space)
{
    YamlList params = yaml_as_list(t1->arena, yaml_get(space, "TuningParameters"));
    YamlList conditions = yaml_as_list(t1->arena, yaml_get(space, "Conditions"));
    Yaml *baseline = yaml_new(t1->arena, space, YAML_MAP, ""), *constraints = yaml_new(t1->arena, space, YAML_LIST, "");

    if (!T1_CHECK_MAP(t1, space, "TuningParameters", "Conditions") || !t1_require(t1, space, "TuningParameters"))
        return false;
    VEC_FOR_EACH (param, params)
        if (!add_param(t1, *param, baseline))
            return false;
    VEC_FOR_EACH (condition, conditions) {
        if (!t1_require(t1, *condition, "Expression"))
            return false;
        VEC_PUSH(t1->arena, constraints->items, t1_expression_at(t1, yaml_get(*condition, "Expression")));
    }
    t1_put(t1, t1->c, "params", t1->params);
    t1_put(t1, t1->c, "baseline", baseline);
    t1_put(t1, t1->c, "constraints", constraints);
    return true;
}

/* The expression, with `values` for the block sizes that are not tuned. */
static const char *with_block_sizes(T1 *t1, const char *python, const char *const *values)
{
    const char *text = t1_expression(t1, python);

    for (size_t i = 0; i < COUNT_OF(block_names); i++)
        if (!yaml_get(t1->params, block_names[i]))
            text = t1_replace_word(t1, text, block_names[i], arena_printf(t1->arena, "(%s)", values[i]));
    return text;
}

static const char *extent_at(const Yaml *extents, size_t dimension)
{
    const char key[] = {"XYZ"[dimension], '\0'};

    return yaml_get(extents, key) ? t1_text(extents, key) : "1";
}

/* Kernel Tuner divides ProblemSize by the GridDiv factors, or else by the block, and ignores GlobalSize. */
static const char *grid_extent(T1 *t1, size_t dimension, const char *threads)
{
    const char *global = extent_at(yaml_get(t1->kernel, "GlobalSize"), dimension);
    YamlList divisors =
        yaml_as_list(t1->arena, yaml_get(t1->kernel, arena_printf(t1->arena, "GridDiv%c", "XYZ"[dimension])));
    Strings factors = {0};

    if (!t1->problem_size.count)
        return strcasecmp(t1_text(t1->kernel, "GlobalSizeType"), "OpenCL") == 0
                   ? arena_printf(t1->arena, "cdiv(int(%s), %s)", global, threads)
                   : arena_printf(t1->arena, "int(%s)", global);
    VEC_FOR_EACH (divisor, divisors)
        VEC_PUSH(t1->arena, factors, arena_printf(t1->arena, "int(%s)", (*divisor)->text));
    return arena_printf(t1->arena, "cdiv(int(%s), %s)",
                        dimension < t1->problem_size.count ? t1->problem_size.items[dimension]->text : "1",
                        factors.count ? strings_join(t1->arena, factors, " * ") : threads);
}

/* A param or a compiler option of the same name comes first. */
static void define(T1 *t1, Yaml *defines, const char *name, const Yaml *value)
{
    YamlList options = yaml_as_list(t1->arena, yaml_get(t1->kernel, "CompilerOptions"));

    VEC_FOR_EACH (option, options)
        if (!text_equal(t1_replace_word(t1, (*option)->text, arena_printf(t1->arena, "D%s", name), ""),
                        (*option)->text))
            return;
    if (!yaml_get(t1->params, name))
        t1_put(t1, defines, name, value);
}

static bool add_launch(T1 *t1)
{
    const Yaml *local = t1_require(t1, t1->kernel, "LocalSize"),
               *global = local ? t1_require(t1, t1->kernel, "GlobalSize") : NULL;
    const char *threads[3];

    if (!global || !T1_CHECK_MAP(t1, local, "X", "Y", "Z") || !T1_CHECK_MAP(t1, global, "X", "Y", "Z") ||
        !t1_require(t1, local, "X") || !t1_require(t1, global, "X"))
        return false;
    Yaml *block = yaml_new(t1->arena, local, YAML_LIST, ""), *grid = yaml_new(t1->arena, global, YAML_LIST, "");
    Yaml *defines = yaml_new(t1->arena, t1->kernel, YAML_MAP, "");
    for (size_t i = 0; i < 3; i++)
        threads[i] =
            t1->problem_size.count && yaml_get(t1->params, block_names[i])
                ? block_names[i]
                : with_block_sizes(t1, arena_printf(t1->arena, "int(%s)", extent_at(local, i)), block_defaults);
    for (size_t i = 0; i < 3; i++) {
        const char *blocks = with_block_sizes(t1, grid_extent(t1, i, threads[i]), threads);
        VEC_PUSH(t1->arena, block->items, yaml_new(t1->arena, local, YAML_SCALAR, threads[i]));
        VEC_PUSH(t1->arena, grid->items, yaml_new(t1->arena, global, YAML_SCALAR, blocks));
        define(t1, defines, block_names[i], block->items.items[i]);
        define(t1, defines, grid_names[i], grid->items.items[i]);
    }
    define(t1, defines, "kernel_tuner", yaml_new(t1->arena, t1->kernel, YAML_SCALAR, "1"));
    t1_put(t1, t1->c, "block", block);
    t1_put(t1, t1->c, "grid", grid);
    t1_put(t1, t1->c, "defines", defines);
    t1_put(t1, t1->c, "shared_bytes", t1_expression_at(t1, yaml_get(t1->kernel, "SharedMemory")));
    return true;
}

/* Kernel Tuner also looks one folder up, and in the current one. */
static const Yaml *find_source(T1 *t1, const Yaml *file)
{
    const char *folder = path_folder(t1->arena, file->file), *here = path_real(t1->arena, file->text);
    const char *paths[] = {file->text, path_join(t1->arena, "..", file->text),
                           here ? path_relative(t1->arena, folder, here) : file->text};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (file_exists(path_join(t1->arena, folder, paths[i])))
            return yaml_new(t1->arena, file, YAML_SCALAR, paths[i]);
    return file;
}

/* KTT keeps a template's arguments apart from its name. */
static bool add_entry(T1 *t1, const Yaml *name)
{
    Strings types = {0};

    if (!yaml_get_strings(t1->arena, t1->kernel, "KernelTypeNames", &types, t1->err))
        return false;
    const char *entry =
        types.count ? arena_printf(t1->arena, "%s<%s>", name->text, strings_join(t1->arena, types, ", ")) : name->text;
    VEC_FOR_EACH (param, t1->params->keys)
        entry = t1_replace_word(t1, entry, (*param)->text, arena_printf(t1->arena, "${%s}", (*param)->text));
    t1_put(t1, t1->c, "name", name);
    t1_put(t1, t1->c, "entry", yaml_new(t1->arena, name, YAML_SCALAR, entry));
    return true;
}

static bool add_kernel(T1 *t1)
{
    const Yaml *kernel = t1->kernel;
    Yaml *tolerance = yaml_new(t1->arena, kernel, YAML_MAP, "");

    if (!t1_require(t1, kernel, "Language") || !t1_require(t1, kernel, "KernelName") ||
        !t1_require(t1, kernel, "KernelFile") ||
        !yaml_get_choice(kernel, "GlobalSizeType", (const char *const[]){"CUDA", "OpenCL", "Vulkan", NULL},
                         &(unsigned){0}, t1->err))
        return false;
    if (strcasecmp(t1_text(kernel, "Language"), "CUDA") != 0)
        return yaml_error(t1->err, yaml_get(kernel, "Language"), "kfarm takes CUDA kernels, not %s",
                          t1_text(kernel, "Language"));
    t1_put(t1, t1->c, "source", find_source(t1, yaml_get(kernel, "KernelFile")));
    t1_put(t1, t1->c, "flags", yaml_get(kernel, "CompilerOptions"));
    t1_put_text(t1, t1->c, "backend", "vendor");
    /* Kernel Tuner's own default. */
    t1_put_text(t1, tolerance, "rtol", "1e-5");
    t1_put_text(t1, tolerance, "atol", "1e-6");
    t1_put(t1, t1->c, "tolerance", tolerance);
    return add_entry(t1, yaml_get(kernel, "KernelName")) && t1_add_arguments(t1) && add_launch(t1);
}

bool t1_recognise(const Yaml *root)
{
    return yaml_get(root, "ConfigurationSpace") || yaml_get(root, "KernelSpecification");
}

const Yaml *t1_to_suite(Arena *arena, const Yaml *root, Error *err)
{
    T1 t1 = {.arena = arena, .err = err};

    if (!t1_require(&t1, root, "ConfigurationSpace") || !(t1.kernel = t1_require(&t1, root, "KernelSpecification")) ||
        !T1_CHECK_MAP(&t1, t1.kernel, "KernelName", "KernelTypeNames", "CompilerOptions", "GlobalSizeType",
                      "SharedMemory", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ", "Arguments",
                      "ReferenceArguments"))
        return NULL;
    t1.c = yaml_new(arena, t1.kernel, YAML_MAP, "");
    t1.params = yaml_new(arena, root, YAML_MAP, "");
    t1.problem_size = yaml_as_list(arena, yaml_get(t1.kernel, "ProblemSize"));
    if (!add_space(&t1, yaml_get(root, "ConfigurationSpace")) || !add_kernel(&t1))
        return NULL;
    Yaml *suite = yaml_new(arena, root, YAML_MAP, ""), *cases = yaml_new(arena, root, YAML_LIST, "");
    VEC_PUSH(arena, cases->items, t1.c);
    t1_put(&t1, suite, "cases", cases);
    return suite;
}

#include "plan/suite/formula.h"

#include <inttypes.h>

bool formula_blame(const Formula *formula, Error *err)
{
    return yaml_error(err, formula->node, "in %s '%.200s': %s", formula->key, formula->node->text, err->text);
}

bool formula_parse(Arena *arena, const Yaml *node, const char *key, Strings names, Formula *formula, Error *err)
{
    *formula = (Formula){.node = node, .key = key};
    if (!node)
        return true;
    if (!yaml_check_scalar(node, key, err))
        return false;
    formula->expr = expr_parse(arena, node->text, names, err);
    return formula->expr || formula_blame(formula, err);
}

bool formulas_parse(Arena *arena, const Yaml *map, const char *key, Strings names, Formulas *formulas, Error *err)
{
    YamlList items = yaml_as_list(arena, yaml_get(map, key));

    VEC_FOR_EACH (item, items) {
        Formula formula;
        if (!formula_parse(arena, *item, key, names, &formula, err))
            return false;
        VEC_PUSH(arena, *formulas, formula);
    }
    return true;
}

bool formula_evaluate(const Formula *formula, const Value *values, Value *result, Error *err)
{
    return expr_evaluate(formula->expr, values, result, err) || formula_blame(formula, err);
}

static bool evaluate_whole(const Formula *formula, const Value *values, int64_t low, uint64_t high, Integer *whole,
                           Error *err)
{
    Value value;

    if (!formula->node)
        return true;
    if (!formula_evaluate(formula, values, &value, err))
        return false;
    if (!value_whole(value, whole))
        error_input(err, "it comes to %s, which is not a whole number; round with // or cdiv(a, b)",
                    value_format(value).text);
    else if (*whole < low || *whole > high)
        error_input(err, "it comes to %s, but must be from %" PRId64 " to the limit of %" PRIu64,
                    value_format(value).text, low, high);
    else
        return true;
    return formula_blame(formula, err);
}

bool formula_whole(const Formula *formula, const Value *values, uint64_t low, uint64_t high, uint64_t *result,
                   Error *err)
{
    Integer whole = *result;
    bool ok = evaluate_whole(formula, values, (int64_t)low, high, &whole, err);

    *result = ok ? (uint64_t)whole : *result;
    return ok;
}

bool formula_signed(const Formula *formula, const Value *values, int32_t *result, Error *err)
{
    Integer whole = *result;
    bool ok = evaluate_whole(formula, values, INT32_MIN, INT32_MAX, &whole, err);

    *result = (int32_t)whole;
    return ok;
}

/* Evaluates parsed expressions, and holds the functions that they can call. */
#include "common/base/expr_tree.h"

#include <math.h>

/* Bounds the time and memory of one evaluation: each item that is made or visited is a step. */
enum { MAX_STEPS = 16 * EXPR_MAX_ITEMS };

typedef VEC(Value) Values;

struct ExprRun {
    const Value *values;
    Value loop_values[EXPR_MAX_LOOPS];
    Arena *arena; /* for lists; most expressions have none, so it is made on demand */
    size_t steps;
    Error *err;
};

static bool evaluate(ExprRun *run, const Expr *expr, Value *result);

static bool take_steps(ExprRun *run, size_t steps)
{
    return (run->steps += steps) <= MAX_STEPS ||
           error_input(run->err, "its lists take more than the limit of %d steps", MAX_STEPS);
}

static bool append(ExprRun *run, Values *list, Value value)
{
    if (list->count == EXPR_MAX_ITEMS)
        return error_input(run->err, "a list has over %d values, which is the limit", EXPR_MAX_ITEMS);
    if (!run->arena)
        run->arena = arena_new();
    VEC_PUSH(run->arena, *list, value);
    return take_steps(run, 1);
}

static Value list_of(Values values)
{
    return (Value){.kind = VALUE_LIST, .list = {values.items, values.count}};
}

/* For a list that is about to be walked. */
static bool check_list(ExprRun *run, Value value)
{
    return value.kind == VALUE_LIST ? take_steps(run, value.list.count)
                                    : error_input(run->err, "%s is no list; write one as [1, 2, 4] or range(1, 9)",
                                                  value_format(value).text);
}

static bool check_number(ExprRun *run, Value value)
{
    return value_apply(VALUE_ADD, value, value_of_integer(0), &value, run->err);
}

/* min, max, cdiv and pow. */
static bool fold(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    if (args.count == 1 && (args.items->kind != VALUE_LIST || !args.items->list.count))
        return error_input(run->err, "%s takes a list that is not empty, or two or more arguments", function->name);
    if (args.count == 1 && !check_list(run, *args.items))
        return false;
    args = args.count == 1 ? args.items->list : args;
    *result = args.items[0];
    for (size_t i = 1; i < args.count; i++)
        if (!value_apply(function->op, *result, args.items[i], result, run->err))
            return false;
    return true;
}

/* sum, any and all. */
static bool summarise(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    bool ok = check_list(run, *args.items);

    *result = value_of_integer(function->op == VALUE_BIT_AND);
    for (size_t i = 0; ok && i < args.items->list.count; i++) {
        Value item = args.items->list.items[i];
        ok = value_apply(function->op, *result, function->op == VALUE_ADD ? item : value_of_integer(value_truth(item)),
                         result, run->err);
    }
    return ok;
}

static bool length(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    (void)function;
    if (!check_list(run, *args.items))
        return false;
    *result = value_of_integer((Integer)args.items->list.count);
    return true;
}

static bool as_list(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    (void)function;
    *result = *args.items;
    return check_list(run, *result);
}

static bool absolute(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    return value_apply(function->op, *args.items, value_of_integer(signbit(value_real(*args.items)) ? -1 : 1), result,
                       run->err);
}

/* int, round, floor and ceil. */
static bool to_integer(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    Value value = args.items->kind == VALUE_REAL ? value_of_real(function->real(args.items->real)) : *args.items;

    *result = value_of_integer(0);
    return check_number(run, value) &&
           (value_whole(value, &result->integer) || error_input(run->err, "a number in it is too large"));
}

/* float, sqrt and log2. */
static bool to_real(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    double real = value_real(*args.items);

    *result = value_of_real(function->real ? function->real(real) : real);
    return check_number(run, *args.items) &&
           (isfinite(result->real) || !isfinite(real) || error_input(run->err, "it has no real value"));
}

/* range(END), range(START, END) or range(START, END, STEP) */
static bool range(ExprRun *run, const ExprFunction *function, ValueList args, Value *result)
{
    Integer bounds[] = {0, 0, 1};
    Values values = {0};

    for (size_t i = 0; i < MIN(args.count, COUNT_OF(bounds)); i++)
        if (!value_whole(args.items[i], &bounds[i + (args.count == 1)]))
            return error_input(run->err, "%s takes whole numbers, not %s", function->name,
                               value_format(args.items[i]).text);
    if (!bounds[2])
        return error_input(run->err, "%s takes no step of 0", function->name);
    for (Integer at = bounds[0]; bounds[2] > 0 ? at < bounds[1] : at > bounds[1]; at += bounds[2])
        if (!append(run, &values, value_of_integer(at)))
            return false;
    *result = list_of(values);
    return true;
}

const ExprFunction expr_functions[] = {
    {"min", 1, SIZE_MAX, fold, .op = VALUE_MIN},
    {"max", 1, SIZE_MAX, fold, .op = VALUE_MAX},
    {"cdiv", 2, 2, fold, .op = VALUE_CEILING_DIVIDE},
    {"pow", 2, 2, fold, .op = VALUE_POWER},
    {"abs", 1, 1, absolute, .op = VALUE_MULTIPLY},
    {"int", 1, 1, to_integer, .real = trunc},
    {"round", 1, 1, to_integer, .real = rint},
    {"floor", 1, 1, to_integer, .real = floor},
    {"ceil", 1, 1, to_integer, .real = ceil},
    {"float", 1, 1, to_real, .real = NULL},
    {"sqrt", 1, 1, to_real, .real = sqrt},
    {"log2", 1, 1, to_real, .real = log2},
    {"range", 1, 3, .apply = range},
    {"list", 1, 1, .apply = as_list},
    {"len", 1, 1, .apply = length},
    {"sum", 1, 1, summarise, .op = VALUE_ADD},
    {"any", 1, 1, summarise, .op = VALUE_BIT_OR},
    {"all", 1, 1, summarise, .op = VALUE_BIT_AND},
    {0},
};

static bool evaluate_items(ExprRun *run, const Expr *expr, Value *result)
{
    Values values = {0};

    VEC_FOR_EACH (item, expr->items)
        if (!evaluate(run, *item, result) || !append(run, &values, *result))
            return false;
    *result = list_of(values);
    return true;
}

/* A constraint runs millions of times, so few arguments need no allocation. */
static bool evaluate_call(ExprRun *run, const Expr *expr, Value *result)
{
    Value few[4], args = {.kind = VALUE_LIST, .list = {few, expr->items.count}};
    bool ok = expr->items.count <= COUNT_OF(few) || evaluate_items(run, expr, &args);

    for (size_t i = 0; ok && args.list.items == few && i < expr->items.count; i++)
        ok = evaluate(run, expr->items.items[i], &few[i]);
    return ok && expr->function->apply(run, expr->function, args.list, result);
}

static bool run_loop(ExprRun *run, const Expr *expr, Values *made)
{
    Value source, holds;

    if (!evaluate(run, expr->left, &source))
        return false;
    if (expr->kind == YIELD)
        return append(run, made, source);
    bool ok = check_list(run, source);
    for (size_t i = 0; ok && i < source.list.count; i++) {
        run->loop_values[expr->slot] = source.list.items[i];
        holds = value_of_integer(1);
        VEC_FOR_EACH (condition, expr->items)
            ok = ok && (!value_truth(holds) || evaluate(run, *condition, &holds));
        ok = ok && (!value_truth(holds) || run_loop(run, expr->right, made));
    }
    return ok;
}

static bool are_equal(ExprRun *run, Value a, Value b, bool *equal)
{
    bool ok = take_steps(run, a.kind == VALUE_LIST);

    if (a.kind != VALUE_LIST && b.kind != VALUE_LIST) {
        ok = value_apply(VALUE_EQUAL, a, b, &a, run->err);
        *equal = value_truth(a);
        return ok;
    }
    *equal = a.kind == b.kind && a.list.count == b.list.count;
    for (size_t i = 0; ok && *equal && i < a.list.count; i++)
        ok = take_steps(run, 1) && are_equal(run, a.list.items[i], b.list.items[i], equal);
    return ok;
}

static bool apply_to_lists(ExprRun *run, const Expr *expr, Value left, Value right, Value *result)
{
    Values joined = {0};
    bool holds = false, ok = true;

    if (expr->kind == BINARY && expr->op == VALUE_ADD) {
        ok = check_list(run, left) && check_list(run, right);
        for (size_t i = 0; ok && i < left.list.count + right.list.count; i++)
            ok = append(run, &joined, i < left.list.count ? left.list.items[i] : right.list.items[i - left.list.count]);
        *result = list_of(joined);
        return ok;
    }
    if (expr->kind != BINARY) {
        ok = check_list(run, right);
        for (size_t i = 0; ok && !holds && i < right.list.count; i++)
            ok = are_equal(run, left, right.list.items[i], &holds);
    } else if (expr->op == VALUE_EQUAL || expr->op == VALUE_UNEQUAL) {
        ok = are_equal(run, left, right, &holds);
    } else {
        return value_apply(expr->op, left, right, result, run->err);
    }
    *result = value_of_integer(holds == (expr->kind == BINARY ? expr->op == VALUE_EQUAL : expr->kind == IN));
    return ok;
}

static bool pick(ExprRun *run, Value list, Value index, Value *result)
{
    if (!check_list(run, list))
        return false;
    Integer count = (Integer)list.list.count;
    if (index.kind != VALUE_INTEGER || index.integer < -count || index.integer >= count)
        return error_input(run->err, "a list of %zu has no item %s", list.list.count, value_format(index).text);
    *result = list.list.items[index.integer + (index.integer < 0 ? count : 0)];
    return true;
}

static bool evaluate_operator(ExprRun *run, const Expr *expr, Value *result)
{
    Value right;

    if (!evaluate(run, expr->left, result))
        return false;
    if (expr->kind == AND || expr->kind == OR)
        return value_truth(*result) == (expr->kind == OR) || evaluate(run, expr->right, result);
    if (expr->kind == NOT) {
        *result = value_of_integer(!value_truth(*result));
        return true;
    }
    if (!evaluate(run, expr->right, &right))
        return false;
    if (expr->kind == INDEX)
        return pick(run, *result, right, result);
    if (expr->kind != BINARY || result->kind == VALUE_LIST || right.kind == VALUE_LIST)
        return apply_to_lists(run, expr, *result, right, result);
    return value_apply(expr->op, *result, right, result, run->err);
}

static bool evaluate(ExprRun *run, const Expr *expr, Value *result)
{
    Values made = {0};

    switch (expr->kind) {
    case CONSTANT:
        *result = expr->value;
        return true;
    case NAME:
    case LOOP_NAME:
        *result = (expr->kind == NAME ? run->values : run->loop_values)[expr->slot];
        return true;
    case CHOICE:
        return evaluate(run, expr->items.items[1], result) &&
               evaluate(run, expr->items.items[value_truth(*result) ? 0 : 2], result);
    case CALL:
        return evaluate_call(run, expr, result);
    case LIST:
        return evaluate_items(run, expr, result);
    case LOOP:
        if (!run_loop(run, expr, &made))
            return false;
        *result = list_of(made);
        return true;
    default:
        return evaluate_operator(run, expr, result);
    }
}

bool expr_evaluate(const Expr *expr, const Value *values, Value *result, Error *err)
{
    ExprRun run; /* Clearing its loops' values would take longer than most evaluations. */

    run.values = values;
    run.arena = NULL;
    run.steps = 0;
    run.err = err;
    bool ok = evaluate(&run, expr, result) &&
              (result->kind != VALUE_LIST ||
               error_input(err, "it is a list, where one value is needed; write a number as 1024 or 0.5"));
    arena_free(run.arena);
    return ok;
}

bool expr_constant(const char *text, Value *result, Error *err)
{
    Arena *arena = arena_new();
    const Expr *expr = expr_parse(arena, text, (Strings){0}, err);
    bool ok = expr && expr_evaluate(expr, &(Value){0}, result, err) &&
              (result->kind != VALUE_TEXT || error_input(err, "'%s' is not a number", result->text));

    arena_free(arena);
    return ok;
}

bool expr_list(Arena *arena, const char *text, ValueList *list, Error *err)
{
    ExprRun run = {.values = &(Value){0}, .arena = arena, .err = err};
    const Expr *expr = expr_parse(arena, text, (Strings){0}, err);
    Value result;

    if (!expr)
        return error_input(err, "'%.60s' is no list that kfarm can read: %s", text, err->text);
    if (!evaluate(&run, expr, &result) || !check_list(&run, result))
        return false;
    *list = result.list;
    return true;
}

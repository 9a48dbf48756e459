/* An expression that knows where in the suite it stands, so that its errors begin FILE:LINE:. */
#ifndef PLAN_SUITE_FORMULA_H
#define PLAN_SUITE_FORMULA_H

#include "common/base/expr.h"
#include "common/base/yaml.h"

/* With no node, the key was not given. */
typedef struct {
    const Yaml *node;
    const char *key;
    const Expr *expr;
} Formula;

typedef VEC(Formula) Formulas;

/* Appends map[key], which is one expression or a list of them. `map` may be NULL. */
bool formulas_parse(Arena *arena, const Yaml *map, const char *key, Strings names, Formulas *formulas, Error *err);

/* `node` may be NULL. */
bool formula_parse(Arena *arena, const Yaml *node, const char *key, Strings names, Formula *formula, Error *err);
bool formula_evaluate(const Formula *formula, const Value *values, Value *result, Error *err);

/* Leaves `result` alone if the key was not given. */
bool formula_whole(const Formula *formula, const Value *values, uint64_t low, uint64_t high, uint64_t *result,
                   Error *err);
bool formula_signed(const Formula *formula, const Value *values, int32_t *result, Error *err);

/* Puts the place and the expression before the cause that `err` holds. Gives false. */
bool formula_blame(const Formula *formula, Error *err);

#endif

/* Expressions over named values, which mean what they mean in Python. Parsed once and evaluated often.
 * Errors give the cause alone: the caller knows the file and line. */
#ifndef COMMON_BASE_EXPR_H
#define COMMON_BASE_EXPR_H

#include "common/base/value.h"
#include "common/base/vec.h"

enum { EXPR_MAX_DEPTH = 200, EXPR_MAX_ITEMS = 65000 /* in a list */ };

typedef struct Expr Expr;
typedef VEC(const Expr *) ExprList;

const Expr *expr_parse(Arena *arena, const char *text, Strings names, Error *err);

/* Parses NAME or NAME(EXPR, ...), whatever the name. */
bool expr_parse_call(Arena *arena, const char *text, Strings names, const char **name, ExprList *args, Error *err);

/* `values` stand beside the `names` that it was parsed with. The result is a number or text. */
bool expr_evaluate(const Expr *expr, const Value *values, Value *result, Error *err);

/* A number, or arithmetic on numbers. */
bool expr_constant(const char *text, Value *result, Error *err);

/* A list that uses no name, such as [2**i for i in range(4)] + [24]. */
bool expr_list(Arena *arena, const char *text, ValueList *list, Error *err);

/* Whether it reads the name at this position. */
bool expr_reads(const Expr *expr, size_t slot);

#endif

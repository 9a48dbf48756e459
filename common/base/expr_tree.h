/* A parsed expression, as expr.c hands it to expr_evaluate.c. */
#ifndef COMMON_BASE_EXPR_TREE_H
#define COMMON_BASE_EXPR_TREE_H

#include "common/base/expr.h"

enum { EXPR_MAX_LOOPS = 8 };

typedef struct ExprRun ExprRun;
typedef struct ExprFunction ExprFunction;

struct ExprFunction {
    const char *name;
    size_t fewest, most; /* arguments */
    bool (*apply)(ExprRun *run, const ExprFunction *function, ValueList args, Value *result);
    ValueOp op;             /* for those that differ only in an operator */
    double (*real)(double); /* or in a function of C's */
};

/* Ends with one that has no name. */
extern const ExprFunction expr_functions[];

struct Expr {
    enum {
        CONSTANT,
        NAME,
        LOOP_NAME,
        BINARY,
        NOT,
        AND,
        OR,
        IN,
        NOT_IN,
        INDEX,
        CHOICE, /* items[0] if items[1] else items[2] */
        CALL,
        LIST,
        LOOP,  /* for the name at `slot` in `left`, if all `items` hold: `right`, which is a LOOP or a YIELD */
        YIELD, /* adds `left` to the list that the loops are making */
    } kind;
    ValueOp op;
    unsigned depth;
    size_t slot;
    Value value;
    const ExprFunction *function;
    const Expr *left, *right;
    ExprList items;
};

#endif

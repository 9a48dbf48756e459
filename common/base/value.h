/* The values of expressions, and Python's arithmetic on them. Where Python's integers would pass 127 bits,
 * this refuses. */
#ifndef COMMON_BASE_VALUE_H
#define COMMON_BASE_VALUE_H

#include "common/base/arena.h"
#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

__extension__ typedef __int128 Integer;

typedef struct Value Value;

typedef struct {
    const Value *items;
    size_t count;
} ValueList;

struct Value {
    enum { VALUE_INTEGER, VALUE_REAL, VALUE_TEXT, VALUE_LIST } kind;
    union {
        Integer integer;
        double real;
        const char *text;
        ValueList list; /* only within an evaluation, and from expr_list */
    };
};

typedef enum {
    VALUE_ADD,
    VALUE_SUBTRACT,
    VALUE_MULTIPLY,
    VALUE_DIVIDE,
    VALUE_FLOOR_DIVIDE,
    VALUE_CEILING_DIVIDE,
    VALUE_MODULO,
    VALUE_POWER,
    VALUE_BIT_AND,
    VALUE_BIT_OR,
    VALUE_BIT_XOR,
    VALUE_SHIFT_LEFT,
    VALUE_SHIFT_RIGHT,
    VALUE_MIN,
    VALUE_MAX,
    VALUE_EQUAL,
    VALUE_UNEQUAL,
    VALUE_LESS,
    VALUE_LESS_EQUAL,
    VALUE_GREATER,
    VALUE_GREATER_EQUAL,
} ValueOp;

static inline Value value_of_integer(Integer integer)
{
    return (Value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline Value value_of_real(double real)
{
    return (Value){.kind = VALUE_REAL, .real = real};
}

bool value_apply(ValueOp op, Value a, Value b, Value *result, Error *err);
bool value_truth(Value value);
double value_real(Value value); /* NaN for text and lists */

/* 4.0 is whole; 4.5 and text are not. */
bool value_whole(Value value, Integer *whole);

typedef struct {
    char text[64];
} ValueText;

ValueText value_format(Value value);

/* As Python prints it, for a compiler to read: all the digits that count, and 2.0 is not 2. */
const char *value_literal(Arena *arena, Value value);

/* Reads one unsigned Python literal (12, 1_000, 0x100, 1e-5) and sets `end` behind it. */
bool value_scan(const char *text, Value *value, const char **end, Error *err);

#endif

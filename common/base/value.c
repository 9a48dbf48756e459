#include "common/base/value.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Symmetric, so that negation and division cannot overflow. */
#define INTEGER_LIMIT ((Integer)1 << 126)

double value_real(Value value)
{
    return value.kind == VALUE_INTEGER ? (double)value.integer : value.kind == VALUE_REAL ? value.real : NAN;
}

bool value_truth(Value value)
{
    if (value.kind == VALUE_LIST)
        return value.list.count != 0;
    return value.kind == VALUE_TEXT ? value.text[0] != '\0' : value_real(value) != 0;
}

bool value_whole(Value value, Integer *whole)
{
    if (value.kind == VALUE_INTEGER)
        *whole = value.integer;
    else if (value.kind == VALUE_REAL && value.real == floor(value.real) && fabs(value.real) < 0x1p126)
        *whole = (Integer)value.real;
    else
        return false;
    return true;
}

ValueText value_format(Value value)
{
    ValueText out;

    if (value.kind == VALUE_TEXT)
        snprintf(out.text, sizeof out.text, "%s", value.text);
    else if (value.kind == VALUE_INTEGER && value.integer >= INT64_MIN && value.integer <= (Integer)UINT64_MAX)
        snprintf(out.text, sizeof out.text, "%s%llu", value.integer < 0 ? "-" : "",
                 (unsigned long long)(value.integer < 0 ? -value.integer : value.integer));
    else
        snprintf(out.text, sizeof out.text, "%.15g", value_real(value));
    return out;
}

const char *value_literal(Arena *arena, Value value)
{
    ValueText out = value_format(value);

    if (value.kind != VALUE_REAL)
        return value.kind == VALUE_TEXT ? value.text : arena_strdup(arena, out.text);
    for (int digits = 16; digits <= 17 && strtod(out.text, NULL) != value.real; digits++)
        snprintf(out.text, sizeof out.text, "%.*g", digits, value.real);
    return arena_printf(arena, "%s%s", out.text, strpbrk(out.text, ".en") ? "" : ".0");
}

static bool too_large(Error *err)
{
    return error_input(err, "a number in it is too large");
}

static Integer floor_divide(Integer a, Integer b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static bool integer_power(Integer base, Integer exponent, Integer *power)
{
    *power = 1;
    for (; exponent > 0; exponent >>= 1) {
        if ((exponent & 1) && __builtin_mul_overflow(*power, base, power))
            return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return false;
    }
    return true;
}

static bool apply_to_integers(ValueOp op, Integer a, Integer b, Value *result, Error *err)
{
    Integer made = 0;
    bool fits = true;

    if (op == VALUE_ADD || op == VALUE_SUBTRACT)
        made = op == VALUE_ADD ? a + b : a - b;
    else if (op == VALUE_MULTIPLY)
        fits = !__builtin_mul_overflow(a, b, &made);
    else if (op == VALUE_POWER)
        fits = integer_power(a, b, &made);
    else if (op == VALUE_CEILING_DIVIDE)
        made = -floor_divide(-a, b);
    else
        made = op == VALUE_FLOOR_DIVIDE ? floor_divide(a, b) : a - floor_divide(a, b) * b;
    *result = value_of_integer(made);
    return (fits && made < INTEGER_LIMIT && made > -INTEGER_LIMIT) || too_large(err);
}

static bool apply_to_bits(ValueOp op, Value a, Value b, Value *result, Error *err)
{
    if (a.kind != VALUE_INTEGER || b.kind != VALUE_INTEGER)
        return error_input(err, "&, |, xor, << and >> take integers; divide with //, not /");
    if (op >= VALUE_SHIFT_LEFT && b.integer < 0)
        return error_input(err, "it shifts by a negative count");
    if (op >= VALUE_SHIFT_LEFT)
        return apply_to_integers(op == VALUE_SHIFT_LEFT ? VALUE_MULTIPLY : VALUE_FLOOR_DIVIDE, a.integer,
                                 (Integer)1 << MIN(b.integer, 126), result, err);
    *result = value_of_integer(op == VALUE_BIT_AND  ? a.integer & b.integer
                               : op == VALUE_BIT_OR ? a.integer | b.integer
                                                    : a.integer ^ b.integer);
    return result->integer > -INTEGER_LIMIT || too_large(err);
}

/* Takes the sign of the divisor. */
static double real_modulo(double a, double b)
{
    double rest = fmod(a, b);

    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double real_floor_divide(double a, double b)
{
    return round((a - real_modulo(a, b)) / b);
}

static bool apply_to_reals(ValueOp op, double a, double b, Value *result, Error *err)
{
    double made = op == VALUE_ADD              ? a + b
                  : op == VALUE_SUBTRACT       ? a - b
                  : op == VALUE_MULTIPLY       ? a * b
                  : op == VALUE_DIVIDE         ? a / b
                  : op == VALUE_POWER          ? pow(a, b)
                  : op == VALUE_MODULO         ? real_modulo(a, b)
                  : op == VALUE_CEILING_DIVIDE ? -real_floor_divide(-a, b)
                                               : real_floor_divide(a, b);

    *result = value_of_real(made);
    if (isfinite(made) || !isfinite(a) || !isfinite(b))
        return true;
    return isnan(made) ? error_input(err, "it has no real value") : too_large(err);
}

static bool compare(ValueOp op, Value a, Value b)
{
    bool exact = a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER;
    bool less = exact ? a.integer < b.integer : value_real(a) < value_real(b);
    bool greater = exact ? a.integer > b.integer : value_real(a) > value_real(b);
    bool equal = exact ? a.integer == b.integer : value_real(a) == value_real(b);

    if (a.kind == VALUE_TEXT && b.kind == VALUE_TEXT)
        equal = strcmp(a.text, b.text) == 0;
    if (op == VALUE_EQUAL || op == VALUE_UNEQUAL)
        return equal == (op == VALUE_EQUAL);
    if (op == VALUE_LESS || op == VALUE_LESS_EQUAL)
        return less || (equal && op == VALUE_LESS_EQUAL);
    return greater || (equal && op == VALUE_GREATER_EQUAL);
}

bool value_apply(ValueOp op, Value a, Value b, Value *result, Error *err)
{
    if (a.kind == VALUE_LIST || b.kind == VALUE_LIST)
        return error_input(err, "a list stands where a number should");
    if ((a.kind == VALUE_TEXT || b.kind == VALUE_TEXT) && op != VALUE_EQUAL && op != VALUE_UNEQUAL)
        return error_input(err, "'%s' is not a number", a.kind == VALUE_TEXT ? a.text : b.text);
    if (op >= VALUE_EQUAL) {
        *result = value_of_integer(compare(op, a, b));
        return true;
    }
    if (op == VALUE_MIN || op == VALUE_MAX) {
        *result = compare(op == VALUE_MIN ? VALUE_LESS : VALUE_GREATER, b, a) ? b : a;
        return true;
    }
    if (op >= VALUE_BIT_AND)
        return apply_to_bits(op, a, b, result, err);
    bool divides = op >= VALUE_DIVIDE && op <= VALUE_MODULO, inverts = op == VALUE_POWER && value_real(b) < 0;
    if ((divides && !value_truth(b)) || (inverts && !value_truth(a)))
        return error_input(err, "it divides by zero");
    if (a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER && op != VALUE_DIVIDE && !inverts)
        return apply_to_integers(op, a.integer, b.integer, result, err);
    return apply_to_reals(op, value_real(a), value_real(b), result, err);
}

static bool parse_integer(const char *digits, int base, Value *value, Error *err)
{
    Integer sum = 0;

    for (const char *c = digits; *c; c++) {
        int digit = isdigit((unsigned char)*c) ? *c - '0' : isalpha((unsigned char)*c) ? tolower(*c) - 'a' + 10 : 99;
        if (digit >= base)
            return error_input(err, "'%c' is not a digit in base %d", *c, base);
        if (sum >= INTEGER_LIMIT / base)
            return too_large(err);
        sum = sum * base + digit;
    }
    *value = value_of_integer(sum);
    return true;
}

static bool parse_literal(const char *word, Value *value, Error *err)
{
    int marker = word[0] == '0' ? tolower((unsigned char)word[1]) : 0;
    char *end;

    if ((marker == 'x' || marker == 'o' || marker == 'b') && word[2])
        return parse_integer(word + 2, marker == 'x' ? 16 : marker == 'o' ? 8 : 2, value, err);
    if (word[strspn(word, "0123456789")] == '\0') {
        if (word[0] == '0' && word[strspn(word, "0")])
            return error_input(err, "%s could be decimal or octal; drop the leading zero", word);
        return parse_integer(word, 10, value, err);
    }
    *value = value_of_real(strtod(word, &end));
    if (*end)
        return error_input(err, "'%s' is not a number%s", word,
                           end[strspn(end, "fFuUlL")] ? "" : "; leave out C's suffix");
    return isfinite(value->real) || too_large(err);
}

bool value_scan(const char *text, Value *value, const char **end, Error *err)
{
    char word[160] = "";
    size_t length = 0;
    bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';

    for (*end = text;; ++*end) {
        char c = **end;
        bool sign = (c == '-' || c == '+') && !hex && length && tolower((unsigned char)word[length - 1]) == 'e';
        if (!isalnum((unsigned char)c) && c != '.' && c != '_' && !sign)
            break;
        if (length + 1 == sizeof word)
            return too_large(err);
        if (c != '_')
            word[length++] = c;
    }
    return length ? parse_literal(word, value, err) : error_input(err, "a number is missing");
}

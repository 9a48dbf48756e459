#include "agent/run/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* An error this small beside the values looks like rounding, so a tolerance is worth suggesting. */
#define NEAR_MISS 1e-2

static bool floats_match(double got, double want, Tolerance tolerance)
{
    if (isnan(got) || isnan(want))
        return isnan(got) && isnan(want);
    return tolerance.given && isfinite(got) && isfinite(want) &&
           fabs(got - want) <= tolerance.atol + tolerance.rtol * fabs(want);
}

static void note_error(Mismatch *mismatch, double got, double want, Tolerance tolerance)
{
    double error = isfinite(got) && isfinite(want) ? fabs(got - want) : INFINITY;
    double size = isfinite(want) ? fabs(want) : 0;

    mismatch->atol_needed = fmax(mismatch->atol_needed, error - tolerance.rtol * size);
    mismatch->rtol_needed = fmax(mismatch->rtol_needed, error == 0 ? 0 : (error - tolerance.atol) / size);
}

void check_elements(const Arg *arg, uint64_t first, size_t count, const void *got, const void *want, Mismatch *mismatch)
{
    DType type = arg->type;
    bool is_float = dtype_is_float(type);

    for (size_t i = 0; i < count; i++) {
        uint64_t got_bits = dtype_load(type, got, i), want_bits = dtype_load(type, want, i);
        double want_real = is_float ? dtype_to_value(type, want_bits).real : NAN;
        if (isfinite(want_real))
            mismatch->largest_wanted = MAX(mismatch->largest_wanted, fabs(want_real));
        if (got_bits == want_bits)
            continue;
        double got_real = is_float ? dtype_to_value(type, got_bits).real : NAN;
        if (is_float && floats_match(got_real, want_real, arg->tolerance))
            continue;
        note_error(mismatch, got_real, want_real, arg->tolerance);
        if (mismatch->differing++ == 0) {
            mismatch->first_index = first + i;
            mismatch->first_got = got_bits;
            mismatch->first_want = want_bits;
        }
    }
}

bool check_is_near_miss(const Mismatch *mismatch)
{
    return mismatch->rtol_needed <= NEAR_MISS || mismatch->atol_needed <= NEAR_MISS * mismatch->largest_wanted;
}

/* With the fewest digits that still tell it from its neighbours. */
static void add_element(Text *text, DType type, uint64_t bits)
{
    Value value = dtype_to_value(type, bits);
    char digits[40];

    if (!dtype_is_float(type)) {
        text_add(text, value_format(value).text);
        return;
    }
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value.real);
        if (dtype_from_real(type, strtod(digits, NULL)) == bits)
            break;
    }
    text_add(text, digits);
}

/* To two digits, and upwards, so that the printed figure does pass. */
static double rounded_up(double value)
{
    double step = value > 0 ? pow(10, floor(log10(value)) - 1) : 0;

    return value > 0 ? (floor(value / step + 1e-6) + 1) * step : 0;
}

void check_describe(const Arg *arg, const Mismatch *mismatch, Text *text)
{
    Tolerance enough = arg->tolerance;

    if (arg->check == CHECK_SUM)
        text_printf(text, "the sum of %s: got ", arg->name);
    else
        text_printf(text, "%s[%" PRIu64 "]%s: got ", arg->name, mismatch->first_index,
                    arg->check == CHECK_SORTED ? ", once sorted" : "");
    add_element(text, arg->type, mismatch->first_got);
    text_add(text, ", wanted ");
    add_element(text, arg->type, mismatch->first_want);
    if (arg->check != CHECK_SUM)
        text_printf(text, "; %" PRIu64 " of %" PRIu64 " elements differ", mismatch->differing, arg->count);
    if (!check_is_near_miss(mismatch))
        return;
    if (mismatch->rtol_needed <= NEAR_MISS)
        enough.rtol = rounded_up(mismatch->rtol_needed);
    else
        enough.atol = rounded_up(mismatch->atol_needed);
    text_printf(text, "; it would pass with tolerance: {rtol: %.15g, atol: %.15g}", enough.rtol, enough.atol);
}

unsigned digest_unit(DType type)
{
    return dtype_size(type) < 4 ? 1 : (unsigned)dtype_size(type);
}

uint64_t digest_units(const void *bytes, uint64_t size, unsigned unit)
{
    DType type = unit == 1 ? DTYPE_U8 : unit == 4 ? DTYPE_U32 : DTYPE_U64;
    uint64_t sum = 0;

    for (uint64_t i = 0; i < size / unit; i++)
        sum += hash_mix(dtype_load(type, bytes, i) + (i + 1) * HASH_STEP);
    return sum;
}

#define COUNT_UNLIKE(Unit)                             \
    for (uint64_t i = 0; i < size / sizeof(Unit); i++) \
    unlike += memcmp((const Unit *)got + i, (const Unit *)want + i, sizeof(Unit)) != 0

uint64_t count_unlike_units(const void *got, const void *want, uint64_t size, unsigned unit)
{
    uint64_t unlike = 0;

    if (memcmp(got, want, size) == 0)
        return 0;
    if (unit == sizeof(uint8_t))
        COUNT_UNLIKE(uint8_t);
    else if (unit == sizeof(uint32_t))
        COUNT_UNLIKE(uint32_t);
    else
        COUNT_UNLIKE(uint64_t);
    return unlike;
}

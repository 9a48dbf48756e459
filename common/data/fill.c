#include "common/data/fill.h"

#include "common/base/hash.h"

#include <math.h>
#include <string.h>

const char *const fill_names[FILL_KIND_COUNT + 1] = {"zeros",  "constant", "iota",        "uniform",
                                                     "normal", "randint",  "random_bits", NULL};

size_t fill_argument_count(FillKind kind)
{
    return kind == FILL_CONSTANT ? 1 : kind == FILL_UNIFORM || kind == FILL_NORMAL || kind == FILL_RANDINT ? 2 : 0;
}

static bool make_randint(const Value *args, DType type, Fill *fill, Error *err)
{
    Integer low, end;
    uint64_t bits;

    if (!value_whole(args[0], &low) || !value_whole(args[1], &end))
        return error_input(err, "randint takes whole numbers");
    if (low >= end)
        return error_input(err, "randint(a, b) leaves b out, so b must be above a");
    DType limit = dtype_is_float(type) ? DTYPE_I64 : type;
    fill->bits = (uint64_t)low;
    fill->span = (uint64_t)(end - low);
    return dtype_from_value(limit, value_of_integer(low), &bits, err) &&
           dtype_from_value(limit, value_of_integer(end - 1), &bits, err);
}

static bool make_distribution(const Value *args, Fill *fill, Error *err)
{
    fill->a = value_real(args[0]);
    fill->b = value_real(args[1]);
    if (!isfinite(fill->b - fill->a))
        return error_input(err, "%s takes finite numbers", fill_names[fill->kind]);
    if (fill->kind == FILL_NORMAL)
        return fill->b >= 0 || error_input(err, "normal(mean, sd) needs an sd of 0 or more");
    return fill->a <= fill->b || error_input(err, "uniform(a, b) needs the lower end first");
}

/* The range of 8-bit floats is easily passed, which would fill a buffer with NaNs or infinities. */
static bool check_ends(const Value *args, DType type, Error *err)
{
    uint64_t bits;

    return !dtype_is_float(type) || dtype_size(type) > 1 ||
           (dtype_from_value(type, args[0], &bits, err) && dtype_from_value(type, args[1], &bits, err));
}

bool fill_make(FillKind kind, const Value *args, DType type, const char *buffer_name, Fill *fill, Error *err)
{
    *fill = (Fill){.kind = kind};
    for (const char *c = buffer_name; kind >= FILL_UNIFORM && *c; c++)
        fill->seed = hash_mix(fill->seed + HASH_STEP + (unsigned char)*c);
    if (kind == FILL_CONSTANT)
        return dtype_from_value(type, args[0], &fill->bits, err);
    if ((kind == FILL_UNIFORM || kind == FILL_RANDINT) && !check_ends(args, type, err))
        return false;
    if (kind == FILL_RANDINT)
        return make_randint(args, type, fill, err);
    return fill_argument_count(kind) == 0 || make_distribution(args, fill, err);
}

/* In [0, 1). */
static double unit(uint64_t random)
{
    return (double)(int64_t)(random >> 11) * 0x1p-53;
}

/* libm's log may differ in the last bit between hosts. This sums the series of 2 atanh((m - 1) / (m + 1)). */
static double portable_log(double x)
{
    int exponent;
    double mantissa = frexp(x, &exponent), z = (mantissa - 1) / (mantissa + 1), sum = 0;

    for (int term = 25; term >= 1; term -= 2)
        sum = sum * z * z + 1.0 / term;
    return 2 * z * sum + exponent * M_LN2;
}

/* The polar method. */
static double standard_normal(uint64_t random)
{
    for (;;) {
        double u = 2 * unit(hash_mix(random += HASH_STEP)) - 1, v = 2 * unit(hash_mix(random += HASH_STEP)) - 1;
        double square = u * u + v * v;
        if (square > 0 && square < 1)
            return u * sqrt(-2 * portable_log(square) / square);
    }
}

static uint64_t from_integer(DType type, uint64_t integer)
{
    return dtype_is_float(type) ? dtype_from_real(type, (double)(int64_t)integer) : integer;
}

static uint64_t random_at(const Fill *fill, uint64_t index)
{
    return hash_mix(fill->seed + index * HASH_STEP);
}

static double uniform_at(const Fill *fill, uint64_t index)
{
    return fill->a + (fill->b - fill->a) * unit(random_at(fill, index));
}

static uint64_t element(const Fill *fill, DType type, uint64_t index)
{
    uint64_t random = random_at(fill, index);

    switch (fill->kind) {
    case FILL_IOTA:
        return from_integer(type, index);
    case FILL_UNIFORM:
        return dtype_from_real(type, uniform_at(fill, index));
    case FILL_NORMAL:
        return dtype_from_real(type, fill->a + fill->b * standard_normal(random) + (dtype_is_float(type) ? 0 : 0.5));
    case FILL_RANDINT:
        return from_integer(type, fill->bits + (fill->span ? random % fill->span : random));
    case FILL_RANDOM_BITS:
        return random;
    default:
        return fill->bits;
    }
}

void fill_range(const Fill *fill, DType type, uint64_t first, size_t count, void *elements)
{
    if (fill->kind == FILL_ZEROS) {
        memset(elements, 0, count * dtype_size(type));
    } else if (fill->kind == FILL_UNIFORM && type == DTYPE_F32) {
        /* The commonest fill by far, and a GPU waits for it. */
        for (size_t i = 0; i < count; i++)
            ((float *)elements)[i] = (float)uniform_at(fill, first + i);
    } else {
        for (size_t i = 0; i < count; i++)
            dtype_store(type, elements, i, element(fill, type, first + i));
    }
}

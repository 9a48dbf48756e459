#include "common/data/dtype.h"

#include "common/base/memory.h"
#include "common/data/float_format.h"

#include <math.h>
#include <string.h>

const char *const dtype_names[DTYPE_COUNT + 1] = {"i8",  "u8",   "i16", "u16", "i32",  "u32",  "i64", "u64",
                                                  "f16", "bf16", "f32", "f64", "e4m3", "e5m2", NULL};

/* The first spelling is the one for C++ template arguments. */
static const struct {
    size_t size;
    bool is_signed;
    const char *spellings[10];
} types[DTYPE_COUNT] = {
    {1, true, {"signed char", "char", "int8_t", "int8"}},
    {1, false, {"unsigned char", "uchar", "uint8_t", "uint8", "bool"}},
    {2, true, {"short", "short int", "signed short", "int16_t", "int16"}},
    {2, false, {"unsigned short", "unsigned short int", "ushort", "uint16_t", "uint16"}},
    {4, true, {"int", "signed", "signed int", "int32_t", "int32"}},
    {4, false, {"unsigned", "unsigned int", "uint", "uint32_t", "uint32"}},
    {8,
     true,
     {"long long", "long", "long int", "long long int", "longlong", "int64_t", "int64", "ptrdiff_t", "ssize_t"}},
    {8,
     false,
     {"unsigned long long", "unsigned long", "unsigned long int", "unsigned long long int", "uint64_t", "uint64",
      "size_t", "ulong", "ulonglong"}},
    {2, true, {"__half", "half", "float16"}},
    {2, true, {"__nv_bfloat16", "nv_bfloat16", "bfloat16"}},
    {4, true, {"float", "float32"}},
    {8, true, {"double", "float64"}},
    {1, true, {"__nv_fp8_e4m3", "float8_e4m3fn"}},
    {1, true, {"__nv_fp8_e5m2", "float8_e5m2"}},
};

bool dtype_parse(const char *name, DType *type)
{
    for (*type = 0; *type < DTYPE_COUNT; ++*type) {
        if (strcasecmp(name, dtype_names[*type]) == 0)
            return true;
        for (const char *const *spelling = types[*type].spellings; *spelling; spelling++)
            if (strcasecmp(name, *spelling) == 0)
                return true;
    }
    return false;
}

const char *dtype_c_name(DType type)
{
    return types[type].spellings[0];
}

size_t dtype_size(DType type)
{
    return types[type].size;
}

bool dtype_is_signed(DType type)
{
    return types[type].is_signed;
}

bool dtype_is_float(DType type)
{
    return type >= DTYPE_F16;
}

bool dtype_is_of_numpy(DType type)
{
    return type != DTYPE_BF16 && type != DTYPE_E4M3 && type != DTYPE_E5M2;
}

static const FloatFormat *short_float(DType type)
{
    static const FloatFormat *const formats[DTYPE_COUNT] = {[DTYPE_F16] = &format_f16,
                                                            [DTYPE_BF16] = &format_bf16,
                                                            [DTYPE_E4M3] = &format_e4m3,
                                                            [DTYPE_E5M2] = &format_e5m2};

    return formats[type];
}

static uint64_t all_ones(DType type)
{
    return UINT64_MAX >> (64 - 8 * types[type].size);
}

static Integer highest(DType type)
{
    return all_ones(type) >> types[type].is_signed;
}

static Integer lowest(DType type)
{
    return types[type].is_signed ? -highest(type) - 1 : 0;
}

uint64_t dtype_from_real(DType type, double real)
{
    float single = (float)real;

    if (type == DTYPE_F32 || type == DTYPE_F64)
        return dtype_load(type, type == DTYPE_F32 ? (void *)&single : &real, 0);
    if (dtype_is_float(type))
        return format_narrow(short_float(type), real, ROUND_TIES_TO_EVEN, false);
    Integer whole = (Integer)fmin(fmax(floor(real), -0x1p65), 0x1p65);
    return (uint64_t)MIN(MAX(whole, lowest(type)), highest(type)) & all_ones(type);
}

bool dtype_from_value(DType type, Value value, uint64_t *bits, Error *err)
{
    Integer whole;

    if (value.kind == VALUE_TEXT)
        return error_input(err, "'%s' is not a number", value.text);
    if (dtype_is_float(type)) {
        *bits = dtype_from_real(type, value_real(value));
        return !isfinite(value_real(value)) || isfinite(value_real(dtype_to_value(type, *bits))) ||
               error_input(err, "%s is too large for %s", value_format(value).text, dtype_names[type]);
    }
    if (!value_whole(value, &whole))
        return error_input(err, "%s is not a whole number, as %s needs", value_format(value).text, dtype_names[type]);
    if (whole < lowest(type) || whole > highest(type))
        return error_input(err, "%s does not fit %s, which holds %s to %s", value_format(value).text, dtype_names[type],
                           value_format(value_of_integer(lowest(type))).text,
                           value_format(value_of_integer(highest(type))).text);
    *bits = (uint64_t)whole & all_ones(type);
    return true;
}

Value dtype_to_value(DType type, uint64_t bits)
{
    union {
        uint64_t bits;
        float single;
        double real;
    } view = {bits};

    if (type == DTYPE_F32 || type == DTYPE_F64)
        return value_of_real(type == DTYPE_F32 ? view.single : view.real);
    if (dtype_is_float(type))
        return value_of_real(format_value(short_float(type), bits));
    return value_of_integer(bits > highest(type) ? (Integer)bits - all_ones(type) - 1 : bits);
}

/* CUDA's hosts are all little-endian. */
uint64_t dtype_load(DType type, const void *elements, size_t index)
{
    uint64_t bits = 0;

    if (types[type].size == 4)
        memcpy(&bits, (const char *)elements + 4 * index, 4);
    else
        memcpy(&bits, (const char *)elements + types[type].size * index, types[type].size);
    return bits;
}

void dtype_store(DType type, void *elements, size_t index, uint64_t bits)
{
    if (types[type].size == 4)
        memcpy((char *)elements + 4 * index, &bits, 4);
    else
        memcpy((char *)elements + types[type].size * index, &bits, types[type].size);
}

/* Floating-point formats of 8 to 32 bits, to and from double. */
#ifndef COMMON_DATA_FLOAT_FORMAT_H
#define COMMON_DATA_FLOAT_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    unsigned exponent_bits, fraction_bits;
    bool lacks_infinity; /* e4m3: only all ones is a NaN */
} FloatFormat;

extern const FloatFormat format_e4m3, format_e5m2, format_f16, format_bf16, format_tf32, format_f32;

typedef enum { ROUND_TIES_TO_EVEN, ROUND_TIES_AWAY, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

unsigned format_bits(const FloatFormat *format);
uint32_t format_nan(const FloatFormat *format);

/* Exact. Bits above the format's own are ignored. */
double format_value(const FloatFormat *format, uint64_t bits);

/* With `finite`, nothing becomes or stays an infinity. */
uint32_t format_narrow(const FloatFormat *format, double value, Rounding rounding, bool finite);

/* A subnormal becomes a zero of its sign. */
uint32_t format_flush(const FloatFormat *format, uint32_t bits);

#endif

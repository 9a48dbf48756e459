// Floating-point functions. Those that are one instruction give CUDA's bits. The transcendental ones are built on the
// approximate instructions, so they need a tolerance against libdevice's, and exist in single precision only.
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846

#define KFARM_EXACT1(name)                                                \
    KFARM_INLINE float name##f(float x) { return __builtin_##name##f(x); } \
    KFARM_INLINE float name(float x) { return __builtin_##name##f(x); }    \
    KFARM_INLINE double name(double x) { return __builtin_##name(x); }
#define KFARM_EXACT2(name)                                                             \
    KFARM_INLINE float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
    KFARM_INLINE float name(float x, float y) { return __builtin_##name##f(x, y); }    \
    KFARM_INLINE double name(double x, double y) { return __builtin_##name(x, y); }    \
    KFARM_INLINE double name(float x, double y) { return __builtin_##name(x, y); }     \
    KFARM_INLINE double name(double x, float y) { return __builtin_##name(x, y); }
KFARM_EXACT1(fabs)
KFARM_EXACT1(sqrt)
KFARM_EXACT1(floor)
KFARM_EXACT1(ceil)
KFARM_EXACT1(trunc)
KFARM_EXACT1(rint)
KFARM_EXACT1(round)
KFARM_EXACT2(fmin)
KFARM_EXACT2(fmax)
KFARM_EXACT2(copysign)
KFARM_INLINE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
KFARM_INLINE float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
KFARM_INLINE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
KFARM_INLINE float abs(float x) { return fabs(x); }
KFARM_INLINE double abs(double x) { return fabs(x); }
#define KFARM_REAL_MIN_MAX(R, A, B)                     \
    KFARM_INLINE R min(A x, B y) { return fmin(x, y); } \
    KFARM_INLINE R max(A x, B y) { return fmax(x, y); }
KFARM_REAL_MIN_MAX(float, float, float)
KFARM_REAL_MIN_MAX(double, double, double)
KFARM_REAL_MIN_MAX(double, float, double)
KFARM_REAL_MIN_MAX(double, double, float)
template <class T> KFARM_INLINE bool isnan(T x) { return __builtin_isnan(x); }
template <class T> KFARM_INLINE bool isinf(T x) { return __builtin_isinf(x); }
template <class T> KFARM_INLINE bool isfinite(T x) { return __builtin_isfinite(x); }

#define KFARM_ROUNDED(mode, ptx)                                                          \
    KFARM_OP2(float, __fadd_##mode, "add." ptx ".f32", "f")                               \
    KFARM_OP2(float, __fsub_##mode, "sub." ptx ".f32", "f")                               \
    KFARM_OP2(float, __fmul_##mode, "mul." ptx ".f32", "f")                               \
    KFARM_OP2(float, __fdiv_##mode, "div." ptx ".f32", "f")                               \
    KFARM_OP3(float, __fmaf_##mode, "fma." ptx ".f32", "f")                               \
    KFARM_OP2(double, __dadd_##mode, "add." ptx ".f64", "d")                              \
    KFARM_OP2(double, __dmul_##mode, "mul." ptx ".f64", "d")                              \
    KFARM_OP1(float, __fsqrt_##mode, float, "sqrt." ptx ".f32", "f", "f")                 \
    KFARM_OP1(float, __frcp_##mode, float, "rcp." ptx ".f32", "f", "f")                   \
    KFARM_OP1(int, __float2int_##mode, float, "cvt." ptx "i.s32.f32", "r", "f")           \
    KFARM_OP1(unsigned, __float2uint_##mode, float, "cvt." ptx "i.u32.f32", "r", "f")     \
    KFARM_OP1(float, __int2float_##mode, int, "cvt." ptx ".f32.s32", "f", "r")            \
    KFARM_OP1(float, __uint2float_##mode, unsigned, "cvt." ptx ".f32.u32", "f", "r")      \
    KFARM_OP1(float, __double2float_##mode, double, "cvt." ptx ".f32.f64", "f", "d")
KFARM_ROUNDED(rn, "rn")
KFARM_ROUNDED(rz, "rz")
KFARM_ROUNDED(rd, "rm")
KFARM_ROUNDED(ru, "rp")
KFARM_OP1(float, __saturatef, float, "cvt.sat.f32.f32", "f", "f")
KFARM_OP2(float, __fdividef, "div.approx.f32", "f")
KFARM_OP1(float, rsqrtf, float, "rsqrt.approx.f32", "f", "f")
KFARM_OP1(float, exp2f, float, "ex2.approx.f32", "f", "f")
KFARM_OP1(float, __log2f, float, "lg2.approx.f32", "f", "f")
KFARM_OP1(float, __sinf, float, "sin.approx.f32", "f", "f")
KFARM_OP1(float, __cosf, float, "cos.approx.f32", "f", "f")
KFARM_INLINE double rsqrt(double x) { return 1 / sqrt(x); }
KFARM_INLINE float __expf(float x) { return exp2f(x * 1.44269504f); }
KFARM_INLINE float __logf(float x) { return __log2f(x) * 0.693147181f; }
KFARM_INLINE float __powf(float x, float y) { return exp2f(y * __log2f(x)); }

#ifdef KFARM_FAST_MATH
KFARM_INLINE float expf(float x) { return __expf(x); }
KFARM_INLINE float logf(float x) { return __logf(x); }
KFARM_INLINE float log2f(float x) { return __log2f(x); }
KFARM_INLINE float powf(float x, float y) { return __powf(x, y); }
KFARM_INLINE float sinf(float x) { return __sinf(x); }
KFARM_INLINE float cosf(float x) { return __cosf(x); }
#else
// The arguments are reduced in double precision, which is slower than libdevice's way but short and accurate.
KFARM_INLINE float kfarm_exp2(double x)
{
    const double whole = rint(fmin(fmax(x, -200.0), 200.0));
    const double scale = __longlong_as_double((long long)(whole + 1023) << 52);
    return (float)(exp2f((float)(x - whole)) * scale);
}

// log2(m) = 2 atanh((m - 1) / (m + 1)) / ln 2, with m within a factor of sqrt(2) of 1.
KFARM_INLINE double kfarm_log2(float x)
{
    if (!(x > 0 && x < INFINITY))
        return __log2f(x);
    const long long bits = __double_as_longlong(x), exponent = (bits - 0x3fe6a09e667f3bcd) >> 52;
    const double m = __longlong_as_double(bits - exponent * (1ll << 52)), z = (m - 1) / (m + 1);
    double sum = 0;
    for (int term = 13; term >= 1; term -= 2)
        sum = sum * z * z + 1.0 / term;
    return exponent + 2.8853900817779268 * z * sum;
}

// sin(x + quarter_turns * pi / 2). Past 1e9 the reduction would lose the answer, so it gives NaN.
KFARM_INLINE float kfarm_sin(float x, int quarter_turns)
{
    const double turns = rint(x * 0.63661977236758134);
    const double r = fma(turns, -6.123233995736766e-17, fma(turns, -1.5707963267948966, (double)x));
    const int quarter = (int)turns + quarter_turns, odd = !(quarter & 1);
    double sum = 1;
    for (int n = 12; n >= 2; n -= 2)
        sum = 1 - sum * r * r / ((n + odd) * (n + odd - 1));
    return fabsf(x) < 1e9f ? (float)((odd ? r : 1) * (quarter & 2 ? -sum : sum)) : NAN;
}

KFARM_INLINE float expf(float x) { return kfarm_exp2(x * 1.4426950408889634); }
KFARM_INLINE float log2f(float x) { return (float)kfarm_log2(x); }
KFARM_INLINE float logf(float x) { return (float)(kfarm_log2(x) * 0.69314718055994531); }
KFARM_INLINE float sinf(float x) { return kfarm_sin(x, 0); }
KFARM_INLINE float cosf(float x) { return kfarm_sin(x, 1); }
KFARM_INLINE float powf(float x, float y)
{
    if (y == 0 || x == 1 || (x == -1 && isinf(y)))
        return 1;
    const float size = kfarm_exp2(y * kfarm_log2(fabsf(x)));
    if (y != rintf(y))
        return x < 0 && isfinite(x) ? NAN : size;
    return y * 0.5f != rintf(y * 0.5f) ? copysignf(size, x) : size;
}
#endif

KFARM_INLINE float tanhf(float x)
{
    const float s = x * x;
    if (s < 0.3f)
        return x * (945 + s * (105 + s)) / (945 + s * (420 + 15 * s));
    return copysignf(1 - 2 / (expf(2 * fabsf(x)) + 1), x);
}

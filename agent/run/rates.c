#include "agent/run/rates.h"

#include <math.h>
#include <string.h>

/* The multiply-adds of one multiprocessor in a cycle, from NVIDIA's tables. Tensor cores are given for dense f16. */
static const struct {
    unsigned sm, fp16, fp32, fp64, tensor;
} lanes[] = {{50, 0, 128, 4, 0},      {52, 0, 128, 4, 0},     {60, 128, 64, 32, 0},     {61, 2, 128, 4, 0},
             {70, 128, 64, 32, 512},  {75, 128, 64, 2, 512},  {80, 256, 64, 32, 1024},  {86, 128, 128, 2, 512},
             {87, 256, 128, 2, 1024}, {89, 128, 128, 2, 512}, {90, 256, 128, 64, 2048}, {100, 128, 128, 64, 4096},
             {120, 128, 128, 2, 512}};

static size_t count_words(const char *text, const char *word)
{
    size_t count = 0;

    for (const char *at = text; (at = strstr(at, word)); at++)
        count++;
    return count;
}

/* How fast tensor cores multiply the first product's type, beside f16; 0 if the code has no product. */
static double tensor_speed(const char *ptx)
{
    static const struct {
        const char *type;
        double speed;
    } types[] = {{".e4m3", 2}, {".e5m2", 2}, {".s8", 2}, {".u8", 2}, {".tf32", 0.5}, {".f64", NAN}};
    const char *product = strstr(ptx, "mma_async.") ?: strstr(ptx, "mma.sync.");

    for (size_t i = 0; product && i < COUNT_OF(types); i++)
        if (memmem(product, strcspn(product, " \t\n"), types[i].type, strlen(types[i].type)))
            return types[i].speed;
    return product != NULL;
}

/* For the kind of arithmetic that the code has: tensor cores if any, and else the most common of fp32, fp64 and pairs
 * of halves. */
static double peak_tflop_per_s(const Peak *peak, const char *ptx)
{
    double speed = tensor_speed(ptx);
    size_t singles = count_words(ptx, ".f32");
    bool is_double = count_words(ptx, ".f64") > singles, is_half = count_words(ptx, "f16x2 ") > singles;

    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        double each = speed != 0  ? speed * lanes[i].tensor
                      : is_double ? lanes[i].fp64
                      : is_half   ? lanes[i].fp16
                                  : lanes[i].fp32;
        if (lanes[i].sm == peak->sm)
            return 2 * each * peak->sm_count * peak->cycles_per_ns / 1e3;
    }
    return NAN;
}

static void set_rounded(json_t *rates, const char *key, double value)
{
    enum { DIGITS = 4 };
    double scale = value > 0 ? pow(10, fmax(DIGITS - ceil(log10(value)), 0)) : 1;

    json_set_figure(rates, key, round(value * scale) / scale);
}

void rates_begin(const Launch *launch, const Peak *peak, const char *ptx, json_t *outcome)
{
    if (!(json_get_figure(outcome, "time_us") > 0))
        return;
    json_t *rates = json_object();
    json_set_figure(rates, "bytes", launch->bytes.is_given ? launch->bytes.amount : NAN);
    json_set_figure(rates, "flops", launch->flops.is_given ? launch->flops.amount : NAN);
    json_set_text(rates, "bytes_from", launch->bytes.is_given ? "suite" : NULL);
    json_set_text(rates, "flops_from", launch->flops.is_given ? "suite" : NULL);
    set_rounded(rates, "peak_gb_per_s", peak->bytes_per_ns);
    set_rounded(rates, "peak_tflop_per_s", peak_tflop_per_s(peak, ptx));
    json_object_set_new(outcome, "rates", rates);
}

static double settle_work(json_t *rates, const json_t *counted, const char *key, const char *origin_key)
{
    if (isnan(json_get_figure(rates, key)) && !isnan(json_get_figure(counted, key))) {
        json_set_figure(rates, key, round(json_get_figure(counted, key)));
        json_set_text(rates, origin_key, "simulator");
    }
    return json_get_figure(rates, key);
}

void rates_complete(const json_t *counted, json_t *outcome)
{
    json_t *rates = json_object_get(outcome, "rates");

    if (!rates)
        return;
    double ns = 1e3 * json_get_figure(outcome, "time_us");
    double gb_per_s = settle_work(rates, counted, "bytes", "bytes_from") / ns;
    double tflop_per_s = settle_work(rates, counted, "flops", "flops_from") / ns / 1e3;
    set_rounded(rates, "gb_per_s", gb_per_s);
    set_rounded(rates, "tflop_per_s", tflop_per_s);
    set_rounded(rates, "share_of_peak",
                fmax(gb_per_s / json_get_figure(rates, "peak_gb_per_s"),
                     tflop_per_s / json_get_figure(rates, "peak_tflop_per_s")));
    if (isnan(gb_per_s) && isnan(tflop_per_s))
        json_object_del(outcome, "rates");
}

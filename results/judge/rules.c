#include "results/judge/rules.h"

#include "common/base/statistics.h"
#include "common/data/status.h"
#include "results/judge/provenance.h"

#include <math.h>

#define ANY_OCCUPANCY 1e-6

/* A time is suspected at this share of the smallest effect: a GPU's drift between two runs can hide the rest. */
#define SUSPECT_SHARE 0.5

const char *const metric_names[METRIC_COUNT + 1] = {
    "status",       "registers", "spill_stores", "spill_loads", "stack_bytes",
    "shared_bytes", "occupancy", "compile_ms",   "time_us",     NULL};

typedef VEC(double) Samples;

Rules rules_default(void)
{
    return (Rules){.step = {1, 8, 1, 1, 1, 1, ANY_OCCUPANCY, 1000, 0.02},
                   .compile_factor = 2,
                   .false_alarm_rate = 0.01,
                   .timed_pairs = 1};
}

Rules rules_exact(void)
{
    Rules rules = rules_default();

    rules.step[METRIC_REGISTERS] = 1;
    return rules;
}

static bool read_step(const Yaml *map, const char *key, double least, double unit, double *step, Error *err)
{
    const Yaml *node = yaml_get(map, key);
    double value = 0;
    bool is_on = true;

    if (!node || (yaml_parse_bool(node->text, &is_on) && is_on))
        return true;
    if (is_on && !yaml_get_number(map, key, least, 1e9, &value, err))
        return false;
    *step = is_on ? value * unit : INFINITY;
    return true;
}

bool rules_read(const Yaml *config, Rules *rules, Error *err)
{
    static const char *const keys[] = {
        "registers",       "spill_bytes",  "stack_bytes",    "shared_bytes",     "occupancy",
        "compile_seconds", "time_percent", "compile_factor", "false_alarm_rate", NULL};
    const Yaml *map = yaml_get(config, "thresholds");
    double *step = rules->step;

    *rules = rules_default();
    bool ok = !map || (yaml_check_keys(map, "thresholds", keys, err) &&
                       read_step(map, "registers", 1, 1, &step[METRIC_REGISTERS], err) &&
                       read_step(map, "spill_bytes", 1, 1, &step[METRIC_SPILL_STORES], err) &&
                       read_step(map, "stack_bytes", 1, 1, &step[METRIC_STACK_BYTES], err) &&
                       read_step(map, "shared_bytes", 1, 1, &step[METRIC_SHARED_BYTES], err) &&
                       read_step(map, "occupancy", ANY_OCCUPANCY, 1, &step[METRIC_OCCUPANCY], err) &&
                       read_step(map, "compile_seconds", 0, 1000, &step[METRIC_COMPILE_MS], err) &&
                       read_step(map, "time_percent", 0.01, 0.01, &step[METRIC_TIME_US], err) &&
                       yaml_get_number(map, "compile_factor", 1.01, 1e6, &rules->compile_factor, err) &&
                       yaml_get_number(map, "false_alarm_rate", 1e-12, 1, &rules->false_alarm_rate, err));
    step[METRIC_SPILL_LOADS] = step[METRIC_SPILL_STORES];
    return ok;
}

const char *rules_describe(Arena *arena, const Rules *rules, Metric metric, Move move)
{
    static const char *const words[METRIC_COUNT][2] = {
        {"a mended failure", "a new failure"},
        [METRIC_SPILL_STORES] = {"a smaller spill", "a new or larger spill"},
        {"a smaller spill", "a new or larger spill"},
        {"a smaller stack", "a new or larger stack"},
        {"less shared memory", "more shared memory"},
        {"a gained occupancy step", "a lost occupancy step"}};
    bool worse = move == MOVE_WORSE;
    double step = rules->step[metric];

    if (metric == METRIC_REGISTERS)
        return arena_printf(arena, "%g %s register%s", step, worse ? "more" : "fewer", step == 1 ? "" : "s");
    if (metric == METRIC_TIME_US)
        return arena_printf(arena, "%g%% %s, beyond the noise", step * 100, worse ? "slower" : "faster");
    if (metric == METRIC_COMPILE_MS && rules->compile_factor == 2 && step == 1000)
        return worse ? "a compile twice as long and a second more" : "a compile half as long and a second less";
    if (metric == METRIC_COMPILE_MS)
        return arena_printf(arena, "a compile %g times as %s and %g s %s", rules->compile_factor,
                            worse ? "long" : "quick", step / 1000, worse ? "more" : "less");
    return words[metric][worse];
}

bool rules_failed(const json_t *result)
{
    Status status = STATUS_NOT_RUN;

    return status_parse(json_get_text(result, "status"), &status) && status_is_failure(status) &&
           !json_get_bool(result, "expected");
}

/* A failure is mended only by going at least as far: a wrong kernel that is now merely compiled proves nothing. */
static Finding judge_status(const json_t *old, const json_t *new)
{
    bool now_unproven = result_has_status(new, STATUS_COMPILED) && json_get_text(old, "device");
    bool now_unchecked = result_has_status(new, STATUS_UNCHECKED) && result_has_status(old, STATUS_WRONG);

    if (rules_failed(new))
        return (Finding){.move = results_agree(old, new, "status") ? MOVE_NONE : MOVE_WORSE};
    if (now_unproven || json_get_bool(new, "expected"))
        return (Finding){.move = now_unproven ? MOVE_UNKNOWN : MOVE_NONE};
    return (Finding){.move = rules_failed(old) && !now_unchecked ? MOVE_BETTER : MOVE_NONE};
}

static Move move_of(double worsening, double step)
{
    return worsening >= step ? MOVE_WORSE : -worsening >= step ? MOVE_BETTER : worsening > 0 ? MOVE_SLIGHT : MOVE_NONE;
}

static Finding judge_resource(const Rules *rules, Metric metric, const json_t *old, const json_t *new)
{
    double rise = json_get_figure(new, metric_names[metric]) - json_get_figure(old, metric_names[metric]);

    if (!results_agree(old, new, "resources_from"))
        return (Finding){MOVE_UNLIKE, "resources: one run has ptxas's figures and the other estimates"};
    return (Finding){.move = move_of(metric == METRIC_OCCUPANCY ? -rise : rise, rules->step[metric])};
}

static Finding judge_compile_time(const Rules *rules, const json_t *old, const json_t *new)
{
    double before = json_get_figure(old, "compile_ms"), now = json_get_figure(new, "compile_ms");
    double less = fmin(before, now);

    if (fmax(before, now) < fmax(rules->compile_factor * less, less + rules->step[METRIC_COMPILE_MS]))
        return (Finding){.move = MOVE_NONE};
    if (!results_agree(old, new, "host"))
        return (Finding){MOVE_UNLIKE, "compile times: the hosts differ"};
    return (Finding){.move = now > before ? MOVE_WORSE : MOVE_BETTER};
}

static const char *why_times_differ_in_kind(const json_t *old, const json_t *new)
{
    if (!results_agree(old, new, "time_from"))
        return "times: one run has measurements and the other estimates";
    if (!text_equal(json_get_text(new, "time_from"), "gpu"))
        return "times: they are the model's estimates";
    if (!results_agree(old, new, "device"))
        return "times: the devices differ";
    if (!results_agree(old, new, "sizes") || !results_agree(old, new, "timing"))
        return "times: the sizes or the timing modes differ";
    return NULL;
}

static void add_samples(Samples *samples, const json_t *list)
{
    JSON_FOR_EACH (sample, list) {
        if (json_is_array(sample))
            add_samples(samples, sample);
        else
            VEC_PUSH(NULL, *samples, json_number_value(sample));
    }
}

static double median_of(const json_t *list)
{
    Samples samples = {0};

    add_samples(&samples, list);
    double median = samples.count ? statistics_quantile(samples.items, samples.count, 0.5) : NAN;
    VEC_FREE(samples);
    return median;
}

static bool is_beyond_noise(const Rules *rules, const json_t *old_samples, const json_t *new_samples)
{
    Samples old = {0}, new = {0};

    add_samples(&old, old_samples);
    add_samples(&new, new_samples);
    double p = old.count && new.count ? statistics_rank_test(old.items, old.count, new.items, new.count) : 1;
    VEC_FREE(old);
    VEC_FREE(new);
    return p * (double)MAX(rules->timed_pairs, 1) < rules->false_alarm_rate;
}

static double ratio_quantile(const json_t *old_rounds, const json_t *new_rounds, double fraction)
{
    Samples ratios = {0};

    JSON_FOR_EACH (round, new_rounds) {
        double ratio = median_of(round) / median_of(json_array_get(old_rounds, round_index));
        if (isfinite(ratio))
            VEC_PUSH(NULL, ratios, ratio);
    }
    double quantile = ratios.count ? statistics_quantile(ratios.items, ratios.count, fraction) : NAN;
    VEC_FREE(ratios);
    return quantile;
}

double rules_time_ratio(const json_t *old_rounds, const json_t *new_rounds)
{
    return ratio_quantile(old_rounds, new_rounds, 0.5);
}

/* The samples of one round share its luck, so three rounds in four must agree as well. */
static Move judge_rounds(const Rules *rules, const json_t *old, const json_t *new)
{
    Move move = move_of(rules_time_ratio(old, new) - 1, rules->step[METRIC_TIME_US]);
    bool agree = move == MOVE_WORSE ? ratio_quantile(old, new, 0.25) > 1 : ratio_quantile(old, new, 0.75) < 1;

    return (move == MOVE_WORSE || move == MOVE_BETTER) && agree && is_beyond_noise(rules, old, new) ? move
                                                                                                    : MOVE_SLIGHT;
}

static Finding judge_stored_times(const Rules *rules, const json_t *old, const json_t *new)
{
    Move move =
        move_of(json_get_figure(new, "time_us") / json_get_figure(old, "time_us") - 1, rules->step[METRIC_TIME_US]);
    bool moved = move == MOVE_WORSE || move == MOVE_BETTER;

    if (results_share_code(old, new) && results_agree(old, new, "driver"))
        return (Finding){MOVE_NONE, moved ? "times: they moved, but the code and the driver are the same" : NULL};
    if (moved && !is_beyond_noise(rules, json_object_get(old, "samples_us"), json_object_get(new, "samples_us")))
        return (Finding){MOVE_SLIGHT, "times: they moved, but the samples are too few or too noisy to tell"};
    return (Finding){.move = moved ? move : MOVE_SLIGHT};
}

/* The old driver cannot be had again. It is the cause if the very GPU now runs the old binary slower too. */
static Move judge_driver(const Rules *rules, const json_t *old, const json_t *new, const json_t *old_rounds)
{
    const json_t *then = json_object_get(old, "samples_us");
    Move move = move_of(median_of(old_rounds) / median_of(then) - 1, rules->step[METRIC_TIME_US]);

    return !results_agree(old, new, "driver") && results_agree(old, new, "device_uuid") &&
                   move == judge_stored_times(rules, old, new).move && is_beyond_noise(rules, then, old_rounds)
               ? move
               : MOVE_SLIGHT;
}

static Finding judge_time(const Rules *rules, const json_t *old, const json_t *new)
{
    static const char disturbed[] = "times: another process was on the GPU";
    const json_t *again = json_object_get(new, "remeasured"), *old_rounds = json_object_get(again, "old");

    if (why_times_differ_in_kind(old, new))
        return (Finding){MOVE_UNLIKE, why_times_differ_in_kind(old, new)};
    if (again) {
        Move move = judge_rounds(rules, old_rounds, json_object_get(again, "new"));
        return (Finding){.move = move == MOVE_SLIGHT ? judge_driver(rules, old, new, old_rounds) : move};
    }
    if (json_get_bool(old, "disturbed") || json_get_bool(new, "disturbed"))
        return (Finding){json_get_bool(new, "disturbed") ? MOVE_UNKNOWN : MOVE_UNLIKE, disturbed};
    return judge_stored_times(rules, old, new);
}

bool rules_suspects_time(const Rules *rules, const json_t *old, const json_t *new)
{
    double effect = json_get_figure(new, "time_us") / json_get_figure(old, "time_us") - 1;
    bool was_disturbed = json_get_bool(old, "disturbed") || json_get_bool(new, "disturbed");

    return isfinite(effect) && isfinite(rules->step[METRIC_TIME_US]) && !why_times_differ_in_kind(old, new) &&
           !(results_share_code(old, new) && results_agree(old, new, "driver")) &&
           (was_disturbed || fabs(effect) >= SUSPECT_SHARE * rules->step[METRIC_TIME_US]);
}

Finding rules_judge(const Rules *rules, Metric metric, const json_t *old, const json_t *new)
{
    const char *name = metric_names[metric], *doubt = json_get_text(json_object_get(new, "unsettled"), name);

    if (doubt)
        return (Finding){MOVE_UNKNOWN, doubt};
    if (metric == METRIC_STATUS)
        return isfinite(rules->step[metric]) ? judge_status(old, new) : (Finding){.move = MOVE_NONE};
    if (isnan(json_get_figure(old, name)) || isnan(json_get_figure(new, name)))
        return (Finding){.move = isnan(json_get_figure(old, name)) ? MOVE_UNLIKE : MOVE_UNKNOWN};
    return metric == METRIC_TIME_US      ? judge_time(rules, old, new)
           : metric == METRIC_COMPILE_MS ? judge_compile_time(rules, old, new)
                                         : judge_resource(rules, metric, old, new);
}

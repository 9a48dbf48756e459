#include "results/judge/time_rule.h"

#include "common/base/statistics.h"
#include "results/judge/provenance.h"

#include <math.h>

/* A time is suspected at this share of the smallest effect: a GPU's drift between two runs can hide the rest. */
#define SUSPECT_SHARE 0.5

/* A move of so many times the smallest effect is never put down to noise. */
#define LARGE_MOVE_STEPS 5

/* Two sets of so many samples, which lie so many of their own widths apart, need no test. */
enum { FEWEST_SAMPLES_APART = 3, WIDTHS_APART = 3 };

static const char too_few[] = "times: they moved, but the samples are too few or too noisy to tell";

static bool is_measured(const Result *result)
{
    return text_equal(result->time_from, "gpu");
}

static const char *why_times_differ_in_kind(const Result *old, const Result *new)
{
    if (!results_agree(old, new, RESULT_TIME_FROM))
        return "times: one run has measurements and the other estimates";
    if (!is_measured(new))
        return "times: they are the model's estimates";
    if (!results_agree(old, new, RESULT_DEVICE))
        return "times: the devices differ";
    if (!results_agree(old, new, RESULT_SIZES) || !results_agree(old, new, RESULT_TIMING))
        return "times: the sizes or the timing modes differ";
    return NULL;
}

static bool is_doubtful(const Result *result)
{
    return result->disturbed || result->throttled;
}

static bool is_same_work(const Result *old, const Result *new)
{
    return results_share_code(old, new) && results_agree(old, new, RESULT_DRIVER);
}

static void add_samples(ResultAmounts *samples, const json_t *list)
{
    JSON_FOR_EACH (sample, list) {
        if (json_is_array(sample))
            add_samples(samples, sample);
        else
            VEC_PUSH(NULL, *samples, json_number_value(sample));
    }
}

/* Of one round or of several. */
static ResultAmounts samples_of(const json_t *list)
{
    ResultAmounts samples = {0};

    add_samples(&samples, list);
    return samples;
}

/* Takes the samples. */
static double quantile_of(ResultAmounts samples, double fraction)
{
    double quantile = samples.count ? statistics_quantile(samples.items, samples.count, fraction) : NAN;

    VEC_FREE(samples);
    return quantile;
}

static bool lie_far_apart(ResultAmounts a, ResultAmounts b)
{
    if (MIN(a.count, b.count) < FEWEST_SAMPLES_APART)
        return false;
    double a_low = statistics_quantile(a.items, a.count, 0), a_high = statistics_quantile(a.items, a.count, 1);
    double b_low = statistics_quantile(b.items, b.count, 0), b_high = statistics_quantile(b.items, b.count, 1);
    return fmax(b_low - a_high, a_low - b_high) > WIDTHS_APART * fmax(a_high - a_low, b_high - b_low);
}

/* What the rank test gives when no two samples overlap. */
static double least_p(size_t a, size_t b)
{
    return erfc(sqrt(3.0 * (double)a * (double)b / (double)(a + b + 1)) / M_SQRT2);
}

/* Judges a move of the median by `effect`, on these samples, which it takes. A rise that the test could not have
 * confirmed whatever the samples were is a gap, and no sign that all is well. */
static Finding weigh(const Rules *rules, double effect, ResultAmounts old, ResultAmounts new)
{
    double step = rules->step[METRIC_TIME_US], threshold = rules->false_alarm_rate / (double)MAX(rules->timed_pairs, 1);
    bool is_large = fabs(effect) >= LARGE_MOVE_STEPS * step;
    Finding finding = {.move = rules_move(effect, step)};

    if (finding.move != MOVE_WORSE && finding.move != MOVE_BETTER)
        finding.move = MOVE_SLIGHT;
    else if (statistics_rank_test(old.items, old.count, new.items, new.count) >= threshold &&
             !(is_large && lie_far_apart(old, new)))
        finding = (Finding){
            effect > 0 && (is_large || least_p(old.count, new.count) >= threshold) ? MOVE_GAP : MOVE_SLIGHT, too_few};
    VEC_FREE(old);
    VEC_FREE(new);
    return finding;
}

static double ratio_quantile(const json_t *rounds, double fraction)
{
    ResultAmounts ratios = {0};

    JSON_FOR_EACH (round, json_object_get(rounds, "new")) {
        const json_t *old = json_array_get(json_object_get(rounds, "old"), round_index);
        double ratio = quantile_of(samples_of(round), 0.5) / quantile_of(samples_of(old), 0.5);
        if (isfinite(ratio))
            VEC_PUSH(NULL, ratios, ratio);
    }
    return quantile_of(ratios, fraction);
}

double time_rule_ratio(const json_t *rounds)
{
    return ratio_quantile(rounds, 0.5);
}

/* The samples of one round share its luck, so three rounds in four must agree as well. */
static Finding judge_rounds(const Rules *rules, const json_t *rounds)
{
    double effect = time_rule_ratio(rounds) - 1;
    bool agree = effect > 0 ? ratio_quantile(rounds, 0.25) > 1 : ratio_quantile(rounds, 0.75) < 1;

    if (isnan(effect))
        return (Finding){MOVE_GAP, too_few};
    Finding finding = weigh(rules, agree ? effect : 0, samples_of(json_object_get(rounds, "old")),
                            samples_of(json_object_get(rounds, "new")));
    return finding.move == MOVE_SLIGHT ? (Finding){.move = MOVE_SLIGHT} : finding;
}

static Finding judge_stored_times(const Rules *rules, const Result *old, const Result *new)
{
    double effect = new->time_us / old->time_us - 1;
    bool moved = fabs(effect) >= rules->step[METRIC_TIME_US];

    if (is_same_work(old, new))
        return (Finding){MOVE_NONE, moved ? "times: they moved, but the code and the driver are the same" : NULL};
    return moved ? weigh(rules, effect, result_samples(old), result_samples(new)) : (Finding){.move = MOVE_SLIGHT};
}

/* The old driver cannot be had again. It is the cause if the very GPU now runs the old binary slower too. */
static Move judge_driver(const Rules *rules, const Result *old, const Result *new, const json_t *old_rounds)
{
    if (results_agree(old, new, RESULT_DRIVER) || !results_agree(old, new, RESULT_DEVICE_UUID))
        return MOVE_SLIGHT;
    double effect = quantile_of(samples_of(old_rounds), 0.5) / quantile_of(result_samples(old), 0.5) - 1;
    Move move = weigh(rules, effect, result_samples(old), samples_of(old_rounds)).move;
    return move != MOVE_GAP && move == judge_stored_times(rules, old, new).move ? move : MOVE_SLIGHT;
}

Finding time_rule_judge(const Rules *rules, const Result *old, const Result *new, const json_t *rounds)
{
    if (isnan(new->time_us))
        return is_measured(old) && !status_is_failure(new->status)
                   ? (Finding){MOVE_GAP, "times: it was timed on a GPU before, and not now"}
                   : (Finding){.move = MOVE_UNKNOWN};
    const char *why = why_times_differ_in_kind(old, new);
    if (why)
        return (Finding){is_measured(old) ? MOVE_GAP : MOVE_UNLIKE, why};
    if (rounds) {
        Finding finding = judge_rounds(rules, rounds);
        return finding.move == MOVE_SLIGHT
                   ? (Finding){.move = judge_driver(rules, old, new, json_object_get(rounds, "old"))}
                   : finding;
    }
    if (is_doubtful(old) || is_doubtful(new))
        return (Finding){!is_same_work(old, new) ? MOVE_GAP
                         : is_doubtful(new)      ? MOVE_UNKNOWN
                                                 : MOVE_UNLIKE,
                         old->disturbed || new->disturbed ? "times: another process was on the GPU"
                                                          : "times: the GPU was throttled"};
    return judge_stored_times(rules, old, new);
}

bool time_rule_suspects(const Rules *rules, const Result *old, const Result *new)
{
    double effect = result_figure(new, RESULT_TIME_US) / result_figure(old, RESULT_TIME_US) - 1;

    return old && new &&isfinite(effect) && isfinite(rules->step[METRIC_TIME_US]) &&
           !why_times_differ_in_kind(old, new) && !is_same_work(old, new) &&
           (is_doubtful(old) || is_doubtful(new) || fabs(effect) >= SUSPECT_SHARE * rules->step[METRIC_TIME_US]);
}

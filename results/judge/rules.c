#include "results/judge/rules.h"

#include "results/judge/provenance.h"
#include "results/judge/time_rule.h"
#include "results/judge/verdict.h"

#include <math.h>

/* No kernel has more, so a larger threshold could never be reached. */
enum { MOST_REGISTERS = 255, MOST_LOCAL_BYTES = 512 << 10, MOST_SHARED_BYTES = 256 << 10 };

const char *const metric_names[METRIC_COUNT + 1] = {
#define X(id, name, ...) name,
    METRICS(X)
#undef X
};

const ResultField metric_fields[METRIC_COUNT] = {
#define X(id, name, field, step) RESULT_##field,
    METRICS(X)
#undef X
};

Rules rules_default(void)
{
#define X(id, name, field, step) step,
    return (Rules){.step = {METRICS(X)}, .compile_factor = 2, .false_alarm_rate = 0.01, .timed_pairs = 1};
#undef X
}

Rules rules_exact(void)
{
    Rules rules = rules_default();

    rules.step[METRIC_REGISTERS] = 1;
    return rules;
}

static bool read_step(const Yaml *map, const char *key, double least, double most, double unit, double *step,
                      Error *err)
{
    const Yaml *node = yaml_get(map, key);
    double value = 0;
    bool is_on = true;

    if (!node || (yaml_parse_bool(node->text, &is_on) && is_on))
        return true;
    if (is_on && !yaml_get_number(map, key, least, most, &value, err))
        return false;
    *step = is_on ? value * unit : INFINITY;
    return true;
}

/* Occupancy is a share of 1 and never falls to 0, so a percentage would turn the rule off without a word. */
static bool check_occupancy(const Yaml *map, Error *err)
{
    const Yaml *node = yaml_get(map, "occupancy");
    double value = 0;
    Error unused;

    return !yaml_get_number(map, "occupancy", 1, INFINITY, &value, &unused) || value < 1 ||
           yaml_error(
               err, node,
               "occupancy is a fraction below 1, so it can never fall by %g; for %g%%, write %g, or `off` for no rule",
               value, value, value / 100);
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
                       read_step(map, "registers", 1, MOST_REGISTERS, 1, &step[METRIC_REGISTERS], err) &&
                       read_step(map, "spill_bytes", 1, MOST_LOCAL_BYTES, 1, &step[METRIC_SPILL_STORES], err) &&
                       read_step(map, "stack_bytes", 1, MOST_LOCAL_BYTES, 1, &step[METRIC_STACK_BYTES], err) &&
                       read_step(map, "shared_bytes", 1, MOST_SHARED_BYTES, 1, &step[METRIC_SHARED_BYTES], err) &&
                       check_occupancy(map, err) &&
                       read_step(map, "occupancy", ANY_OCCUPANCY, 1, 1, &step[METRIC_OCCUPANCY], err) &&
                       read_step(map, "compile_seconds", 0, 1e6, 1000, &step[METRIC_COMPILE_MS], err) &&
                       read_step(map, "time_percent", 0.01, 1e6, 0.01, &step[METRIC_TIME_US], err) &&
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
        {"a gained occupancy step", "a lost occupancy step"},
        [METRIC_PTXAS_NOTES] = {"a performance note of ptxas is gone", "a new performance note of ptxas"},
        [METRIC_CHECK] = {NULL, "a lost check of its outputs"},
        [METRIC_VARIANT] = {NULL, "its case changed, and no one earlier variant is its predecessor"}};
    bool worse = move == MOVE_WORSE;
    double step = rules->step[metric];

    if (metric == METRIC_REGISTERS)
        return arena_printf(arena, "%s registers, by the threshold of %g or more", worse ? "more" : "fewer", step);
    if (metric == METRIC_TIME_US)
        return arena_printf(arena, "%s, beyond the noise and the threshold of %g%%", worse ? "slower" : "faster",
                            step * 100);
    if (metric == METRIC_COMPILE_MS)
        return arena_printf(arena, "a %s compile, beyond the thresholds of a factor of %g and %g s",
                            worse ? "longer" : "shorter", rules->compile_factor, step / 1000);
    return words[metric][worse];
}

Move rules_move(double worsening, double step)
{
    return worsening >= step ? MOVE_WORSE : -worsening >= step ? MOVE_BETTER : worsening > 0 ? MOVE_SLIGHT : MOVE_NONE;
}

/* The simulator lacks some instructions and is slow, so those two failures say nothing against what a GPU ran. */
static Finding judge_status(const Result *old, const Result *new)
{
    bool lost_gpu = result_ran_on_gpu(old) && result_ran_on_simulator(new);
    bool is_excused = lost_gpu && (new->status == STATUS_UNSUPPORTED || new->status == STATUS_TIMEOUT);

    if (result_failed(new) && !is_excused && !(old && result_failed(old) && old->status == new->status))
        return (Finding){.move = MOVE_WORSE};
    if (lost_gpu)
        return (Finding){MOVE_GAP, RULES_LOST_GPU};
    if (new->status == STATUS_COMPILED && old && old->device)
        return (Finding){MOVE_GAP, "outputs: it was launched before, and now only compiled"};
    bool is_mended = old && result_failed(old) && !status_is_failure(new->status) &&
                     !(old->status == STATUS_WRONG && new->status == STATUS_UNCHECKED);
    return (Finding){.move = is_mended ? MOVE_BETTER : MOVE_NONE};
}

typedef enum { CHECKED_BY_NOTHING, CHECKED_BY_BASELINE, CHECKED_INDEPENDENTLY } Strength;

static Strength strength_of(const Result *result)
{
    return !result || !result->checked_against               ? CHECKED_BY_NOTHING
           : text_equal(result->checked_against, "baseline") ? CHECKED_BY_BASELINE
                                                             : CHECKED_INDEPENDENTLY;
}

bool rules_is_mended(const Result *failure, const Result *good, const Result *new, const SecondLook *look)
{
    if (new->expected)
        return true;
    if ((failure->device && !new->device) || (result_ran_on_gpu(failure) && !result_ran_on_gpu(new)))
        return false;
    /* A GPU has no checkers, and other sizes. */
    if (result_ran_on_simulator(failure) && result_ran_on_gpu(new) && results_agree(failure, new, RESULT_CODE_HASH) &&
        (failure->status == STATUS_FAULT ||
         (failure->status == STATUS_WRONG && !results_agree(failure, new, RESULT_SIZES))))
        return false;
    if (failure->status != STATUS_WRONG || strength_of(new) >= MAX(strength_of(failure), CHECKED_BY_BASELINE))
        return true;
    /* What only the last good outputs showed to be wrong is mended by giving them again. */
    return strength_of(failure) < CHECKED_INDEPENDENTLY &&
           (look->outputs_agree || (new->digest &&results_agree(good, new, RESULT_DIGEST)));
}

bool rules_outputs_changed(const Result *old, const Result *new)
{
    return new && !status_is_failure(new->status) && strength_of(new) < CHECKED_INDEPENDENTLY &&old &&
           !result_failed(old) && old->digest &&new->digest && !results_agree(old, new, RESULT_DIGEST);
}

/* A variant that has become its case's baseline has nothing to be checked against, and has lost nothing. */
static Finding judge_check(const Result *old, const Result *new)
{
    bool became_baseline = strength_of(old) == CHECKED_BY_BASELINE && text_equal(new->variant, new->baseline);

    if (!new->checked_against &&new->status != STATUS_UNCHECKED)
        return (Finding){.move = MOVE_UNKNOWN};
    return (Finding){.move = strength_of(new) < strength_of(old) && !became_baseline ? MOVE_WORSE : MOVE_NONE};
}

static bool has_all(const json_t *list, const json_t *items)
{
    JSON_FOR_EACH (item, items) {
        bool is_there = false;
        JSON_FOR_EACH (other, list)
            is_there |= json_equal(item, other);
        if (!is_there)
            return false;
    }
    return true;
}

static Finding judge_notes(const Result *old, const Result *new)
{
    json_t *before = result_get(old, RESULT_PTXAS_NOTES), *now = result_get(new, RESULT_PTXAS_NOTES);
    Move move = !json_is_array(before)  ? MOVE_UNLIKE
                : !json_is_array(now)   ? MOVE_UNKNOWN
                : !has_all(before, now) ? MOVE_WORSE
                : !has_all(now, before) ? MOVE_BETTER
                                        : MOVE_NONE;

    json_decref(before);
    json_decref(now);
    return (Finding){.move = move};
}

/* Occupancy follows from the other figures and a block, which an import does not know. */
static Finding judge_resource(const Rules *rules, Metric metric, const Result *old, const Result *new)
{
    ResultField field = metric_fields[metric];
    double now = result_figure(new, field);

    if (isnan(now) && (metric == METRIC_OCCUPANCY || (status_is_failure(new->status) && isnan(new->registers))))
        return (Finding){.move = MOVE_UNKNOWN};
    if (!results_agree(old, new, RESULT_RESOURCES_FROM))
        return (Finding){MOVE_GAP, "resources: one run has ptxas's figures and the other estimates"};
    if (isnan(now))
        return (Finding){MOVE_GAP, metric == METRIC_STACK_BYTES ? "resources: the size of the stack is no longer known"
                                                                : "resources: a figure that was known is unknown now"};
    return (Finding){
        .move = rules_move((now - result_figure(old, field)) * result_fields[field].worse, rules->step[metric])};
}

/* A build from the cache has no time. If it is the standard's own build, that says enough. */
static Finding judge_compile_time(const Rules *rules, const Result *old, const Result *new)
{
    double before = old->compile_ms, now = new->compile_ms, less = fmin(before, now);

    if (isnan(now))
        return (Finding){.move = results_share_source(old, new) && results_share_toolchain(old, new) ? MOVE_SLIGHT
                                                                                                     : MOVE_UNKNOWN};
    if (fmax(before, now) < fmax(rules->compile_factor * less, less + rules->step[METRIC_COMPILE_MS]))
        return (Finding){.move = MOVE_NONE};
    if (!results_agree(old, new, RESULT_HOST))
        return (Finding){MOVE_UNLIKE, "compile times: the hosts differ"};
    return (Finding){.move = now > before ? MOVE_WORSE : MOVE_BETTER};
}

Finding rules_judge(const Rules *rules, Metric metric, const Result *old, const Result *new, const SecondLook *look)
{
    if (!isfinite(rules->step[metric]) || metric == METRIC_VARIANT)
        return (Finding){.move = MOVE_NONE};
    if (look && look->unsettled[metric])
        return (Finding){MOVE_UNKNOWN, look->unsettled[metric]};
    if (metric == METRIC_STATUS)
        return judge_status(old, new);
    if (metric == METRIC_CHECK)
        return judge_check(old, new);
    if (metric == METRIC_PTXAS_NOTES)
        return judge_notes(old, new);
    if (!old || isnan(result_figure(old, metric_fields[metric])))
        return (Finding){.move = MOVE_UNLIKE};
    return metric == METRIC_TIME_US      ? time_rule_judge(rules, old, new, look ? look->rounds : NULL)
           : metric == METRIC_COMPILE_MS ? judge_compile_time(rules, old, new)
                                         : judge_resource(rules, metric, old, new);
}

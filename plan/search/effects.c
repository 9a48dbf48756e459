#include "plan/search/effects.h"

#include <math.h>

enum { SWEEPS = 50 };
#define SHRINKAGE 0.5 /* in trials: a value that was seldom tried is drawn towards no effect */

typedef struct {
    double effect, sum, trials;
} Term;

typedef struct {
    const Level *point;
    double residual;
} Sample;

typedef VEC(Sample) Samples;

/* A cost that can be zero, such as spills, has one added. */
static Samples gather(Arena *arena, const Trials *trials)
{
    Samples samples = {0};
    double shift = 0, sum = 0;

    VEC_FOR_EACH (costs, trials->costs)
        shift = costs->of[0] <= 0 ? 1 : shift;
    for (size_t i = 0; i < trials->costs.count; i++) {
        double value = log(trials->costs.items[i].of[0] + shift);
        if (!isfinite(value))
            continue;
        VEC_PUSH(arena, samples, (Sample){points_at(&trials->points, i), value});
        sum += value;
    }
    VEC_FOR_EACH (sample, samples)
        sample->residual -= sum / (double)samples.count;
    return samples;
}

/* Fits one axis to what the others leave unexplained. */
static void refit(Samples samples, size_t axis, Term *terms, size_t levels)
{
    for (size_t level = 0; level < levels; level++)
        terms[level].sum = terms[level].trials = 0;
    VEC_FOR_EACH (sample, samples) {
        Term *term = &terms[sample->point[axis]];
        sample->residual += term->effect;
        term->sum += sample->residual;
        term->trials++;
    }
    for (size_t level = 0; level < levels; level++)
        terms[level].effect = terms[level].sum / (terms[level].trials + SHRINKAGE);
    VEC_FOR_EACH (sample, samples)
        sample->residual -= terms[sample->point[axis]].effect;
}

static void add_effect(Arena *arena, const DomainAxis *axis, const Term *terms, Effects *effects)
{
    const Term *best = NULL, *worst = NULL;

    for (const Term *term = terms; term < terms + axis->labels.count; term++) {
        if (term->trials && (!best || term->effect < best->effect))
            best = term;
        if (term->trials && (!worst || term->effect >= worst->effect))
            worst = term;
    }
    if (best && worst && best != worst)
        VEC_PUSH(arena, *effects,
                 (Effect){axis->name, axis->labels.items[best - terms], axis->labels.items[worst - terms],
                          exp(worst->effect - best->effect)});
}

static int by_falling_ratio(const void *a, const void *b)
{
    double first = ((const Effect *)a)->ratio, second = ((const Effect *)b)->ratio;

    return (first < second) - (first > second);
}

Effects effects_estimate(Arena *arena, const Domain *domain, const Trials *trials)
{
    Samples samples = gather(arena, trials);
    Term **terms = ARENA_ARRAY(arena, Term *, domain->axes.count);
    Effects effects = {0};

    for (size_t axis = 0; axis < domain->axes.count; axis++)
        terms[axis] = ARENA_ARRAY(arena, Term, domain->axes.items[axis].labels.count);
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (size_t axis = 0; axis < domain->axes.count; axis++)
            refit(samples, axis, terms[axis], domain->axes.items[axis].labels.count);
    for (size_t axis = 0; axis < domain->axes.count; axis++)
        add_effect(arena, &domain->axes.items[axis], terms[axis], &effects);
    if (effects.count)
        qsort(effects.items, effects.count, sizeof(Effect), by_falling_ratio);
    return effects;
}

json_t *effects_json(Effects effects)
{
    json_t *array = json_array();

    VEC_FOR_EACH (effect, effects)
        json_array_append_new(array, json_pack("{sosososo}", "axis", json_text(effect->axis), "best",
                                               json_text(effect->best), "worst", json_text(effect->worst),
                                               "estimated_ratio", json_figure(effect->ratio)));
    return array;
}

#include "plan/search/model.h"

#include "plan/search/forecast.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_TRIALS = 10, /* before these, chance does better */
    FEWEST_FINISHED = 4,
    MOST_FITTED = 160,     /* trials that the weights are learnt from */
    MOST_REMEMBERED = 320, /* trials that a forecast starts with */
    MOST_ADDED = 128,      /* and those that it takes on before it is made anew */
    FEWEST_BETWEEN_FITS = 5,
    MOST_SCORED_WHOLE = 24000,
    SAMPLES = 1500,
    MUTATIONS = 3000,
    PARENTS = 8,
    TRIALS_PER_SAMPLING = 8,
    STALLED_TRIALS = 6,
    PROPOSALS_PER_MODEST = 4,
};

#define BOLD_MARGIN 1.0 /* in deviations of the scores */

struct Model {
    Arena *arena;
    const Domain *domain;
    const Trials *trials;
    Random *random;
    Likeness *likeness;
    PointSet samples, candidates;
    Forecast *forecast;
    size_t members[MOST_REMEMBERED + MOST_ADDED], member_count; /* the trials that the forecast knows */
    size_t seen;                                                /* trials that it has been offered */
    size_t next_fit, next_forecast;                             /* in finished trials, and in all trials */
};

Model *model_new(const Domain *domain, const Trials *trials, Random *random)
{
    Arena *arena = arena_new();
    Model *model = ARENA_NEW(arena, Model);

    *model = (Model){.arena = arena,
                     .domain = domain,
                     .trials = trials,
                     .random = random,
                     .likeness = likeness_new(arena, domain),
                     .samples.width = domain->axes.count,
                     .candidates.width = domain->axes.count};
    return model;
}

void model_free(Model *model)
{
    if (!model)
        return;
    forecast_free(model->forecast);
    points_clear(&model->samples);
    points_clear(&model->candidates);
    arena_free(model->arena);
}

void model_refresh(Model *model)
{
    model->next_forecast = 0;
}

static bool scores_whole_domain(const Model *model)
{
    return model->domain->is_listed && model->domain->rows.count <= MOST_SCORED_WHOLE;
}

static const PointSet *candidates_of(const Model *model)
{
    return scores_whole_domain(model) ? &model->domain->rows : &model->candidates;
}

/* The place in the ranking of the `pick`th of `picks` finished trials: the best half, then an even spread. */
static size_t spread_out(const Model *model, size_t pick, size_t picks)
{
    size_t best = picks / 2;

    return pick < best ? pick : best + (pick - best) * (model->trials->finished - best) / (picks - best);
}

static void fit(Model *model, const double *scores, const size_t *ranking)
{
    size_t finished = model->trials->finished, count = MIN(finished, MOST_FITTED);
    PointSet points = {.width = model->domain->axes.count};
    double chosen[MOST_FITTED];

    for (size_t i = 0; i < count; i++) {
        size_t trial = ranking[spread_out(model, i, count)];
        points_add(&points, points_at(&model->trials->points, trial));
        chosen[i] = scores[trial];
    }
    likeness_fit(model->likeness, &points, chosen);
    points_clear(&points);
    model->next_fit = finished + MAX(FEWEST_BETWEEN_FITS, finished / 4);
}

/* The sample is drawn again only with each fit, since under tight rules it is the dear part. */
static void gather_candidates(Model *model, const size_t *ranking, bool sample_again)
{
    const Domain *domain = model->domain;
    Level point[MAX_SEARCH_AXES];

    points_clear(&model->candidates);
    if (sample_again) {
        points_clear(&model->samples);
        for (size_t i = 0; i < SAMPLES && domain_sample(domain, model->random, point); i++)
            points_add(&model->samples, point);
    }
    for (size_t i = 0; i < model->samples.count; i++)
        points_add(&model->candidates, points_at(&model->samples, i));
    for (size_t i = 0; i < MUTATIONS; i++) {
        size_t place = random_below(model->random, 1 + i % MIN(PARENTS, model->trials->finished));
        memcpy(point, points_at(&model->trials->points, ranking[place]), domain->axes.count * sizeof *point);
        if (domain_mutate(domain, model->random, point))
            points_add(&model->candidates, point);
    }
}

static void remember(Model *model, size_t trial)
{
    model->members[model->member_count++] = trial;
    forecast_add_trial(model->forecast, points_at(&model->trials->points, trial));
}

static void start_forecast(Model *model, const double *scores)
{
    const Trials *trials = model->trials;
    size_t count = trials->points.count, under_way = MIN(count - trials->finished, MOST_REMEMBERED / 2);
    size_t picks = MIN(trials->finished, MOST_REMEMBERED - under_way), *ranking = trials_order(scores, count);
    bool fits = trials->finished >= model->next_fit;

    forecast_free(model->forecast);
    if (fits)
        fit(model, scores, ranking);
    if (!scores_whole_domain(model))
        gather_candidates(model, ranking, fits);
    model->forecast = forecast_new(model->likeness, candidates_of(model), COUNT_OF(model->members));
    for (size_t i = 0; i < count; i++)
        forecast_exclude(model->forecast, points_at(&trials->points, i));
    model->member_count = 0;
    for (size_t i = 0; i < picks; i++)
        remember(model, ranking[spread_out(model, i, picks)]);
    for (size_t i = count - under_way; i < count; i++)
        remember(model, ranking[i]);
    model->seen = count;
    model->next_forecast = count + (scores_whole_domain(model) ? MOST_ADDED : TRIALS_PER_SAMPLING);
    free(ranking);
}

/* Axes that do not matter give a large domain endless near-copies of the best trial, each with a slight promise.
 * So there, once the best has stood for a while, most proposals must promise much. */
static double choose_margin(const Model *model, const double *scores)
{
    size_t count = model->trials->points.count, *ranking = trials_order(scores, count);
    bool has_stalled = ranking[0] + STALLED_TRIALS < model->trials->finished;

    free(ranking);
    return !scores_whole_domain(model) && has_stalled && count % PROPOSALS_PER_MODEST ? BOLD_MARGIN : 0;
}

bool model_propose(Model *model, Level *point)
{
    const Trials *trials = model->trials;

    if (trials->points.count < FEWEST_TRIALS || trials->finished < FEWEST_FINISHED)
        return false;
    double *scores = trials_scores(trials, model->random), known[COUNT_OF(model->members)];

    if (trials->finished >= model->next_fit || trials->points.count >= model->next_forecast)
        start_forecast(model, scores);
    while (model->seen < trials->points.count)
        remember(model, model->seen++);
    for (size_t i = 0; i < model->member_count; i++)
        known[i] = scores[model->members[i]];
    size_t chosen = forecast_choose(model->forecast, known, choose_margin(model, scores));
    free(scores);
    if (chosen < candidates_of(model)->count)
        memcpy(point, points_at(candidates_of(model), chosen), model->domain->axes.count * sizeof *point);
    return chosen < candidates_of(model)->count;
}

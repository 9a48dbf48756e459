#include "results/judge/standing.h"

#include "results/judge/verdict.h"

static const Result *unless_held(const Result *last)
{
    return result_tried(last) ? last : NULL;
}

static Standing standing_of(const Result *last)
{
    Standing standing = {.last = last};

    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        standing.good[metric] = unless_held(last);
    return standing;
}

Standings standings_of_run(Arena *arena, Results results)
{
    Standings standings = {ARENA_ARRAY(arena, Standing, results.count), results.count, results.count};

    for (size_t i = 0; i < results.count; i++)
        standings.items[i] = standing_of(&results.items[i]);
    return standings;
}

static int by_id(const void *a, const void *b)
{
    int64_t first = ((const Result *)a)->id, second = ((const Result *)b)->id;

    return (first > second) - (first < second);
}

static const Result *find(Results sorted, const json_t *id)
{
    Result wanted = {.id = json_integer_value(id)};

    return bsearch(&wanted, sorted.items, sorted.count, sizeof wanted, by_id);
}

void standings_add_page(Arena *arena, Standings *standings, const json_t *page)
{
    Results results = results_from_json(arena, json_object_get(page, "results"));

    qsort(results.items, results.count, sizeof *results.items, by_id);
    JSON_FOR_EACH (row, json_object_get(page, "rows")) {
        Standing standing = standing_of(find(results, json_object_get(row, "result")));
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            const json_t *held = json_object_get(json_object_get(row, "held"), metric_names[metric]);
            const json_t *open = json_object_get(json_object_get(row, "open"), metric_names[metric]);
            const Result *shown_by = open ? find(results, json_object_get(open, "result")) : NULL;
            if (held)
                standing.good[metric] = find(results, held);
            if (shown_by)
                standing.open[metric] = (OpenRegression){json_object_get(open, "change"), shown_by};
        }
        if (standing.last)
            VEC_PUSH(arena, *standings, standing);
    }
}

static json_t *id_of(const Result *result)
{
    return result ? json_integer(result->id) : json_null();
}

json_t *standing_row(const Standing *standing, const Result *replaced)
{
    json_t *held = json_object(), *open = json_object();

    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const OpenRegression *regression = &standing->open[metric];
        if (standing->good[metric] != unless_held(standing->last))
            json_object_set_new(held, metric_names[metric], id_of(standing->good[metric]));
        if (regression->change)
            json_object_set_new(open, metric_names[metric],
                                json_pack("{sOso}", "change", regression->change, "result", id_of(regression->result)));
    }
    return json_pack("{sosososo}", "result", id_of(standing->last), "replaces", id_of(replaced), "held", held, "open",
                     open);
}

bool standing_has_past(const Standing *standing)
{
    for (Metric metric = 0; standing && metric < METRIC_COUNT; metric++)
        if (standing->good[metric] || standing->open[metric].change)
            return true;
    return standing && result_tried(standing->last);
}

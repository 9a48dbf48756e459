#include "plan/search/search.h"

#include "plan/search/model.h"

#include <math.h>

enum { SAMPLING_ATTEMPTS = 1000 };

const char *const strategy_names[STRATEGY_COUNT + 1] = {"model", "random", "exhaustive", NULL};

struct Search {
    const Domain *domain;
    Strategy strategy;
    Trials trials;
    Random random;
    Model *model;
    uint32_t *rows; /* of a listed domain, shuffled as far as `next_row` */
    size_t next_row;
};

Search *search_new(const Domain *domain, Strategy strategy, size_t objectives, uint64_t seed)
{
    Search *search = memory_new(1, sizeof *search);

    *search = (Search){.domain = domain,
                       .strategy = strategy,
                       .trials = {.points.width = domain->axes.count, .objectives = objectives},
                       .random = {hash_mix(seed)},
                       .rows = memory_new(domain->rows.count, sizeof *search->rows)};
    for (size_t i = 0; i < domain->rows.count; i++)
        search->rows[i] = (uint32_t)i;
    if (strategy == STRATEGY_MODEL)
        search->model = model_new(domain, &search->trials, &search->random);
    return search;
}

void search_free(Search *search)
{
    if (!search)
        return;
    model_free(search->model);
    points_clear(&search->trials.points);
    VEC_FREE(search->trials.costs);
    free(search->rows);
    free(search);
}

void search_from_edges(Search *search)
{
    const Domain *domain = search->domain;
    double *nearness = memory_new(domain->rows.count, sizeof *nearness);

    for (size_t i = 0; i < domain->axes.count; i++) {
        const DomainAxis *axis = &domain->axes.items[i];
        size_t levels = axis->numbers ? axis->labels.count : 0, *order = trials_order(axis->numbers, levels);
        double *distances = memory_new(levels, sizeof *distances);
        for (size_t rank = 0; rank < levels; rank++)
            distances[order[rank]] = fabs(((double)rank + 0.5) / (double)levels - 0.5);
        for (size_t row = 0; levels && row < domain->rows.count; row++)
            nearness[row] -= distances[points_at(&domain->rows, row)[i]];
        free(distances);
        free(order);
    }
    size_t *order = trials_order(nearness, domain->rows.count);
    for (size_t i = 0; i < domain->rows.count; i++)
        search->rows[i] = (uint32_t)order[i];
    search->strategy = STRATEGY_EXHAUSTIVE;
    free(order);
    free(nearness);
}

static Costs all_costs(double cost)
{
    Costs costs;

    for (size_t i = 0; i < MAX_OBJECTIVES; i++)
        costs.of[i] = cost;
    return costs;
}

bool search_insist(Search *search, const Level *point)
{
    if (!points_add(&search->trials.points, point))
        return false;
    VEC_PUSH(NULL, search->trials.costs, all_costs(NAN));
    return true;
}

static bool propose_row(Search *search)
{
    const PointSet *rows = &search->domain->rows;

    while (search->next_row < rows->count) {
        size_t next = search->next_row++;
        size_t pick =
            next + (search->strategy == STRATEGY_EXHAUSTIVE ? 0 : random_below(&search->random, rows->count - next));
        uint32_t row = search->rows[pick];
        search->rows[pick] = search->rows[next];
        if (search_insist(search, points_at(rows, row)))
            return true;
    }
    return false;
}

static bool propose_sample(Search *search)
{
    Level point[MAX_SEARCH_AXES];

    for (int i = 0; i < SAMPLING_ATTEMPTS && domain_sample(search->domain, &search->random, point); i++)
        if (search_insist(search, point))
            return true;
    return false;
}

bool search_propose(Search *search)
{
    Level point[MAX_SEARCH_AXES];

    if (search->strategy == STRATEGY_MODEL && model_propose(search->model, point))
        return search_insist(search, point);
    return search->domain->is_listed ? propose_row(search) : propose_sample(search);
}

void search_tell(Search *search, size_t trial, const Costs *costs)
{
    Costs *known = &search->trials.costs.items[trial];

    search->trials.finished += isnan(known->of[0]) != 0;
    *known = costs ? *costs : all_costs(INFINITY);
}

const Trials *search_trials(const Search *search)
{
    return &search->trials;
}

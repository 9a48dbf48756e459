#include "tests/unit.h"

#include "plan/search/effects.h"
#include "plan/search/search.h"

#include <math.h>

enum { LEVELS = 10, FAILING_LEVEL = 8 };

static const char *labels[LEVELS] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
static const double numbers[LEVELS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

static bool ends_sum_to_nine(void *context, size_t rule, const Level *point)
{
    (void)rule;
    return point[0] + point[((const Domain *)context)->axes.count - 1] == 9;
}

static Domain *new_domain(Arena *arena, size_t axes)
{
    Domain *domain = ARENA_NEW(arena, Domain);
    Rule rule = {0};

    *domain = (Domain){.holds = ends_sum_to_nine, .context = domain};
    for (size_t i = 0; i < axes; i++)
        VEC_PUSH(arena, domain->axes, (DomainAxis){"axis", {labels, LEVELS, LEVELS}, numbers, 0});
    rule.reads[0] = rule.reads[axes - 1] = true;
    VEC_PUSH(arena, domain->rules, rule);
    domain_try_listing(domain, 2000);
    return domain;
}

/* Lowest, at 1, where the first three levels are 3, 6 and 2. */
static double bowl(const Level *point)
{
    return 1 + 4 * abs(point[0] - 3) + abs(point[1] - 6) + abs(point[2] - 2) / 2.0;
}

/* Gives the lowest cost. */
static double spend(Search *search, size_t budget, size_t batch)
{
    const Trials *trials = search_trials(search);
    double lowest = INFINITY;

    for (size_t told = 0; trials->points.count < budget && search_propose(search);) {
        for (bool full = trials->points.count % batch == 0; full && told < trials->points.count; told++) {
            const Level *point = points_at(&trials->points, told);
            assert_int_equal(point[0] + point[trials->points.width - 1], 9);
            search_tell(search, told, point[1] >= FAILING_LEVEL ? NULL : &(Costs){{bowl(point)}});
            lowest = fmin(lowest, trials->costs.items[told].of[0]);
        }
    }
    return lowest;
}

TEST(every_strategy_tries_each_point_of_a_small_domain_once)
{
    Arena *arena = arena_new();
    Domain *domain = new_domain(arena, 3);

    assert_true(domain->is_listed);
    for (Strategy strategy = 0; strategy < STRATEGY_COUNT; strategy++) {
        Search *search = search_new(domain, strategy, 1, 0);
        spend(search, SIZE_MAX, 3);
        assert_int_equal(search_trials(search)->costs.count, LEVELS * LEVELS);
        search_free(search);
    }
    points_clear(&domain->rows);
    arena_free(arena);
}

/* One point in a thousand is best, so chance would find it in one search of sixteen. */
TEST(the_model_finds_the_best_in_batches_whether_listed_or_sampled)
{
    for (size_t axes = 4; axes <= 10; axes += 6) {
        Arena *arena = arena_new();
        Domain *domain = new_domain(arena, axes);
        assert_int_equal(domain->is_listed, axes == 4);
        for (uint64_t seed = 0; seed < 2; seed++) {
            Search *search = search_new(domain, STRATEGY_MODEL, 1, seed);
            assert_true(spend(search, 64, 4) == 1);
            search_free(search);
        }
        points_clear(&domain->rows);
        arena_free(arena);
    }
}

TEST(effects_name_the_axis_that_matters_and_its_best_value)
{
    Arena *arena = arena_new();
    Domain *domain = new_domain(arena, 3);
    Search *search = search_new(domain, STRATEGY_EXHAUSTIVE, 1, 0);
    const Trials *trials = search_trials(search);

    for (size_t i = 0; search_propose(search); i++)
        search_tell(search, i, &(Costs){{points_at(&trials->points, i)[1] == 6 ? 1 : 2}});
    Effects effects = effects_estimate(arena, domain, trials);
    assert_string_equal(effects.items[0].best, "6");
    assert_true(fabs(effects.items[0].ratio - 2) < 0.1 && effects.items[1].ratio < 1.001);
    search_free(search);
    points_clear(&domain->rows);
    arena_free(arena);
}

TEST(the_front_holds_what_nothing_beats_on_every_objective)
{
    Costs costs[] = {{{1, 5}}, {{2, 5}}, {{3, 1}}, {{INFINITY, INFINITY}}, {{NAN, NAN}}};
    Trials trials = {.costs = {costs, COUNT_OF(costs), COUNT_OF(costs)}, .objectives = 2};

    for (size_t i = 0; i < COUNT_OF(costs); i++)
        assert_int_equal(trials_on_front(&trials, i), i == 0 || i == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_strategy_tries_each_point_of_a_small_domain_once),
        cmocka_unit_test(the_model_finds_the_best_in_batches_whether_listed_or_sampled),
        cmocka_unit_test(effects_name_the_axis_that_matters_and_its_best_value),
        cmocka_unit_test(the_front_holds_what_nothing_beats_on_every_objective),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

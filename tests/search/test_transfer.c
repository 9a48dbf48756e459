#include "tests/unit.h"

#include "plan/search/transfer.h"

#include <math.h>

enum { AXES = 3, LEVELS = 5, SHAPES = 4, TRIALS = 13, BATCH = 2 };

static const char *labels[LEVELS] = {"16", "1", "2", "4", "8"};
static const double numbers[LEVELS] = {16, 1, 2, 4, 8};

/* The best first two values halve with the size. The third has no order, and its last value always fails. */
static double time_of(const Level *point, double size)
{
    double off = pow(log2(numbers[point[0]] / size), 2) + pow(log2(numbers[point[1]] / size), 2);

    return point[2] == LEVELS - 1 ? INFINITY : size * (1 + 0.1 * off) * (point[2] == 1 ? 1 : 1.3);
}

static void try(Arena *arena, ShapeLessons *shape, const Level *point)
{
    VEC_PUSH(arena, shape->lessons,
             (Lesson){arena_copy(arena, point, AXES * sizeof *point), time_of(point, shape->sizes.items[0])});
}

static void later_shapes_find_their_own_best_in_a_tenth_of_the_trials(void **state)
{
    Arena *arena = arena_new();
    Domain domain = {0};
    Shapes shapes = {0};

    (void)state;
    for (size_t i = 0; i < AXES; i++)
        VEC_PUSH(arena, domain.axes, (DomainAxis){"axis", {labels, LEVELS, LEVELS}, i < 2 ? numbers : NULL, 0});
    domain_try_listing(&domain, 1000);
    for (unsigned size = 1 << SHAPES; size > 1; size /= 2) {
        ShapeLessons own = {0};
        double best = INFINITY;
        VEC_PUSH(arena, own.sizes, size);
        for (size_t i = 0; i < (shapes.count ? 1 : domain.rows.count); i++)
            try(arena, &own, points_at(&domain.rows, i));
        while (own.lessons.count < TRIALS) {
            PointSet chosen = {.width = AXES};
            transfer_choose(&domain, shapes, &own, BATCH, &chosen);
            assert_int_equal(chosen.count, BATCH);
            for (size_t i = 0; i < chosen.count; i++) {
                assert_int_not_equal(points_at(&chosen, i)[2], LEVELS - 1);
                try(arena, &own, points_at(&chosen, i));
            }
            points_clear(&chosen);
        }
        VEC_FOR_EACH (lesson, own.lessons)
            best = fmin(best, lesson->time);
        assert_true(best == size);
        VEC_PUSH(arena, shapes, own);
    }
    points_clear(&domain.rows);
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(later_shapes_find_their_own_best_in_a_tenth_of_the_trials)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

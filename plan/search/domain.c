#include "plan/search/domain.h"

#include <string.h>

/* Efforts, in levels tried. A random descent that is stuck does better to start again than to go on. */
enum {
    LISTING_STEPS_PER_POINT = 200,
    MOST_LISTING_STEPS = 40000000,
    FIRST_RESTART_STEPS = 256,
    LAST_RESTART_STEPS = 1 << 21,
    REPAIR_STEPS = 200
};
enum { REPAIRS = 4 };

typedef struct {
    const Domain *domain;
    size_t order[MAX_SEARCH_AXES], depth_count; /* the free axes */
    size_t *rule_depths;                        /* how many of those each rule needs */
    Level point[MAX_SEARCH_AXES];
    Random *random; /* NULL tries the levels in order */
    int64_t steps_left;
    PointSet *all; /* if given, it gets every point, up to `most` and one */
    size_t most;
} Solver;

static size_t unplaced_axes(const Solver *solver, const Rule *rule, const bool *placed)
{
    size_t count = 0;

    for (size_t axis = 0; axis < solver->domain->axes.count; axis++)
        count += rule->reads[axis] && !placed[axis];
    return count;
}

/* With no rule, all that are left. */
static void place_axes(Solver *solver, const Rule *rule, bool *placed)
{
    for (size_t axis = 0; axis < solver->domain->axes.count; axis++) {
        if (!placed[axis] && (!rule || rule->reads[axis])) {
            placed[axis] = true;
            solver->order[solver->depth_count++] = axis;
        }
    }
}

/* The rule that needs the fewest further axes comes next, so that a dead end shows early. */
static void order_axes(Solver *solver)
{
    const Domain *domain = solver->domain;
    bool placed[MAX_SEARCH_AXES] = {0};

    for (size_t axis = 0; axis < domain->axes.count; axis++)
        placed[axis] = solver->point[axis] != ANY_LEVEL;
    for (const Rule *next = domain->rules.items; next;) {
        size_t fewest = SIZE_MAX;
        next = NULL;
        VEC_FOR_EACH (rule, domain->rules) {
            size_t count = unplaced_axes(solver, rule, placed);
            if (count && count < fewest) {
                fewest = count;
                next = rule;
            }
        }
        if (next)
            place_axes(solver, next, placed);
    }
    place_axes(solver, NULL, placed);
    for (size_t rule = 0; rule < domain->rules.count; rule++)
        for (size_t depth = 0; depth < solver->depth_count; depth++)
            if (domain->rules.items[rule].reads[solver->order[depth]])
                solver->rule_depths[rule] = depth + 1;
}

static bool descend(Solver *solver, size_t depth)
{
    const Domain *domain = solver->domain;

    for (size_t rule = 0; rule < domain->rules.count; rule++)
        if (solver->rule_depths[rule] == depth && !domain->holds(domain->context, rule, solver->point))
            return false;
    if (depth == solver->depth_count)
        return !solver->all || (points_add(solver->all, solver->point) && solver->all->count > solver->most);
    size_t axis = solver->order[depth], count = domain->axes.items[axis].labels.count;
    size_t start = solver->random ? random_below(solver->random, count) : 0;
    for (size_t i = 0; i < count && solver->steps_left-- > 0; i++) {
        solver->point[axis] = (Level)((start + i) % count);
        if (descend(solver, depth + 1))
            return true;
    }
    return false;
}

/* Fills in each ANY_LEVEL of `point`, or leaves it as it was. */
static bool solve(Solver *solver, Level *point)
{
    size_t bytes = solver->domain->axes.count * sizeof *point;

    memcpy(solver->point, point, bytes);
    solver->rule_depths = memory_new(solver->domain->rules.count, sizeof *solver->rule_depths);
    order_axes(solver);
    bool found = descend(solver, 0);
    if (found)
        memcpy(point, solver->point, bytes);
    free(solver->rule_depths);
    return found;
}

static void free_all_axes(const Domain *domain, Level *point)
{
    for (size_t axis = 0; axis < domain->axes.count; axis++)
        point[axis] = ANY_LEVEL;
}

void domain_try_listing(Domain *domain, size_t most)
{
    Solver solver = {.domain = domain,
                     .steps_left = (int64_t)MIN(most * LISTING_STEPS_PER_POINT, MOST_LISTING_STEPS),
                     .all = &domain->rows,
                     .most = most};
    Level point[MAX_SEARCH_AXES];

    free_all_axes(domain, point);
    domain->rows = (PointSet){.width = domain->axes.count};
    domain->is_listed = !solve(&solver, point) && solver.steps_left > 0;
    if (!domain->is_listed)
        points_clear(&domain->rows);
}

double domain_product(const Domain *domain)
{
    double product = 1;

    VEC_FOR_EACH (axis, domain->axes)
        product *= (double)axis->labels.count;
    return product;
}

bool domain_allows(const Domain *domain, const Level *point)
{
    Level copy[MAX_SEARCH_AXES];

    memcpy(copy, point, domain->axes.count * sizeof *point);
    return solve(&(Solver){.domain = domain, .steps_left = LAST_RESTART_STEPS}, copy);
}

bool domain_first(const Domain *domain, Level *point)
{
    for (size_t axis = 0; axis < domain->axes.count; axis++) {
        if (point[axis] != ANY_LEVEL)
            continue;
        for (point[axis] = 0; !domain_allows(domain, point);)
            if (++point[axis] == domain->axes.items[axis].labels.count)
                return false;
    }
    return true;
}

bool domain_sample(const Domain *domain, Random *random, Level *point)
{
    if (domain->is_listed) {
        if (domain->rows.count)
            memcpy(point, points_at(&domain->rows, random_below(random, domain->rows.count)),
                   domain->axes.count * sizeof *point);
        return domain->rows.count > 0;
    }
    free_all_axes(domain, point);
    for (int64_t steps = FIRST_RESTART_STEPS; steps <= LAST_RESTART_STEPS; steps += steps / 4)
        if (solve(&(Solver){.domain = domain, .random = random, .steps_left = steps}, point))
            return true;
    return false;
}

/* One with several values; if there is a rule, one that it reads. */
static size_t random_axis(const Domain *domain, const Rule *rule, Random *random)
{
    size_t axis = 0, seen = 0;

    for (size_t i = 0; i < domain->axes.count; i++)
        if (domain->axes.items[i].labels.count > 1 && (!rule || rule->reads[i]) && random_below(random, ++seen) == 0)
            axis = i;
    return axis;
}

static const Rule *first_broken_rule(const Domain *domain, const Level *point)
{
    for (size_t rule = 0; rule < domain->rules.count; rule++)
        if (!domain->holds(domain->context, rule, point))
            return &domain->rules.items[rule];
    return NULL;
}

bool domain_mutate(const Domain *domain, Random *random, Level *point)
{
    for (size_t moves = 1 + random_below(random, 2); moves > 0; moves--) {
        size_t axis = random_axis(domain, NULL, random), count = domain->axes.items[axis].labels.count;
        point[axis] = (Level)((point[axis] + 1 + random_below(random, count - 1)) % count);
    }
    if (domain->is_listed)
        return points_have(&domain->rows, point);
    const Rule *broken = first_broken_rule(domain, point);
    for (int repair = 0; broken && repair < REPAIRS; repair++) {
        point[random_axis(domain, repair < REPAIRS / 2 ? broken : NULL, random)] = ANY_LEVEL;
        if (solve(&(Solver){.domain = domain, .random = random, .steps_left = REPAIR_STEPS}, point))
            return true;
    }
    return !broken;
}

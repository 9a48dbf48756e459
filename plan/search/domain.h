/* What a search may try: the product of some axes, less what rules exclude. It knows nothing of kernels or times.
 * A small domain is listed. In a large one, points are found by backtracking, with each rule checked as soon as the
 * axes that it reads are set, so that tight rules over a huge product cost little. */
#ifndef PLAN_SEARCH_DOMAIN_H
#define PLAN_SEARCH_DOMAIN_H

#include "plan/search/points.h"

typedef struct {
    const char *name;
    Strings labels;        /* one for each level */
    const double *numbers; /* likewise, or NULL if the values have no order */
    double step;           /* for a measured figure, whose levels are a scale: the distance between two; else 0 */
} DomainAxis;

typedef struct {
    bool reads[MAX_SEARCH_AXES];
} Rule;

typedef struct {
    VEC(DomainAxis) axes;
    VEC(Rule) rules;
    /* Only the axes that the rule reads are set. */
    bool (*holds)(void *context, size_t rule, const Level *point);
    void *context;
    bool is_listed; /* `rows` holds every allowed point */
    PointSet rows;
} Domain;

/* Lists the points, unless there are more than `most` or the rules make that too slow. */
void domain_try_listing(Domain *domain, size_t most);

/* Before the rules. */
double domain_product(const Domain *domain);

/* Whether the rules allow it, with some level for each ANY_LEVEL. */
bool domain_allows(const Domain *domain, const Level *point);

/* Gives each ANY_LEVEL of `point` the lowest level that the rules allow, from the first axis on. */
bool domain_first(const Domain *domain, Level *point);

/* These give false when a fair effort finds nothing. */
bool domain_sample(const Domain *domain, Random *random, Level *point);

/* Moves `point` along one or two axes, and along a few more if the rules demand it. */
bool domain_mutate(const Domain *domain, Random *random, Level *point);

#endif

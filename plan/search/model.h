/* The default strategy: a Gaussian process over the trials' ranks proposes the point of highest expected improvement.
 * Its cost has a ceiling whatever the budget and the domain: it learns from a bounded choice of the trials, and where
 * the domain is too large to score whole, it scores a sample and the surroundings of the best trials. */
#ifndef PLAN_SEARCH_MODEL_H
#define PLAN_SEARCH_MODEL_H

#include "plan/search/domain.h"
#include "plan/search/trials.h"

typedef struct Model Model;

/* All three are borrowed. */
Model *model_new(const Domain *domain, const Trials *trials, Random *random);
void model_free(Model *model);

/* After the domain's rows have changed, or the trials in any way but by growing or finishing. */
void model_refresh(Model *model);

/* A point that is not among the trials. False if it knows of none, or has too few trials to learn from. */
bool model_propose(Model *model, Level *point);

#endif

#include "plan/search/replay.h"

#include <math.h>

bool replay_batch(const Recording *recording, Search *search, size_t budget, size_t batch)
{
    const Trials *trials = search_trials(search);
    size_t first = trials->points.count;

    while (trials->points.count < MIN(budget, first + batch) && search_propose(search))
        ;
    for (size_t i = first; i < trials->points.count; i++) {
        size_t row = points_find(&recording->domain.rows, points_at(&trials->points, i));
        Costs costs = {{recording->times_ms.items[row]}};
        search_tell(search, i, isnan(costs.of[0]) ? NULL : &costs);
    }
    return trials->points.count > first;
}

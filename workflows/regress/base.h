/* What a night is compared against: the last good results, a pinned run, or the run of a merge base. */
#ifndef WORKFLOWS_REGRESS_BASE_H
#define WORKFLOWS_REGRESS_BASE_H

#include "workflows/regress/config.h"
#include "workflows/runs/client.h"

typedef struct {
    const char *line; /* nights follow each other within it */
    int64_t pinned;   /* 0 for the last good results */
} Base;

/* Goes by the config's `against` or `merge_base`; `folder` is in the git checkout. */
bool base_choose(Client *client, const NightlyConfig *config, const char *folder, Base *base, Error *err);

#endif

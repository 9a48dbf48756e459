#include "workflows/runs/request.h"

#include <math.h>

static const char *setting(const char *given, const char *variable)
{
    const char *value = given ? given : getenv(variable);

    return value && *value ? value : NULL;
}

Place place_choose(const char *farm, const char *db)
{
    const char *path = setting(db, "KFARM_DB");

    return (Place){db && !farm ? NULL : setting(farm, "KFARM_FARM"), path ? path : "kfarm.db"};
}

Place place_scratch(Place place)
{
    return (Place){place.farm, ":memory:"};
}

RunRequest request_defaults(Arena *arena)
{
    return (RunRequest){.arena = arena,
                        .place = place_choose(NULL, NULL),
                        .job = DEFAULT_JOB_OPTIONS,
                        .on = ON_AUTO,
                        .wait_seconds = NAN};
}

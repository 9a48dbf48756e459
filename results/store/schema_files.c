#include "common/base/embed.h"
#include "results/store/schema.h"

EMBED_FILE(format_2, "results/store/migrations/2.sql");
EMBED_FILE(format_3_results, "results/store/migrations/3-results.sql");
EMBED_FILE(format_3_verdicts, "results/store/migrations/3-verdicts.sql");

EMBED_FILE(views_of_runs, "results/store/views/runs.sql");
EMBED_FILE(views_of_nights, "results/store/views/nights.sql");
EMBED_FILE(views_of_history, "results/store/views/history.sql");

const Migration schema_migrations[] = {{2, format_2}, {3, format_3_results}, {3, format_3_verdicts}, {0}};

const char *const schema_views[] = {views_of_runs, views_of_nights, views_of_history, NULL};

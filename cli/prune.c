#include "results/store/prune.h"

#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"

#include <inttypes.h>

enum { DEFAULT_DAYS = 90, MOST_DAYS = 36500 };

static int prune(const Options *options, Error *err)
{
    unsigned days = DEFAULT_DAYS;
    bool dry_run = option_text(options, OPTION_DRY_RUN) != NULL;
    Db *db = option_count(options, OPTION_KEEP_DAYS, 0, MOST_DAYS, &days, err)
                 ? db_open(request_place(options).db, false, err)
                 : NULL;
    json_t *chosen = db ? prune_choose(db, days, err) : NULL;
    bool ok = chosen && (dry_run || prune_remove(db, err));

    if (ok && option_text(options, OPTION_JSON))
        output_json(chosen);
    else if (ok)
        printf("%" PRId64 " runs are over %u days old. %s the samples of %" PRId64 " results, and %" PRId64
               " files of code (%.1f MB).\n",
               json_get_int(chosen, "runs"), days, dry_run ? "Would remove" : "Removed",
               json_get_int(chosen, "samples"), json_get_int(chosen, "artefacts"),
               json_get_figure(chosen, "artefact_bytes") / 1e6);
    json_decref(chosen);
    db_close(db);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_prune = {
    .name = "prune",
    .operands = "",
    .summary = "Remove old runs' samples, code and sources. Their figures, and so the trends, stay.",
    .example = "kfarm prune --keep-days 30",
    .options = "keep-days dry-run db json",
    .run = prune,
};

#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "common/base/signals.h"
#include "results/store/db.h"

static int backup(const Options *options, Error *err)
{
    const char *copy = options->operands.items[0];

    signals_catch();
    if (!db_backup(request_place(options).db, copy, err))
        return EXIT_WITH_ERROR;
    json_t *answer = json_pack("{so}", "backup", json_text(copy));
    if (option_text(options, OPTION_JSON))
        output_json(answer);
    else
        output_safely(stdout, arena_printf(options->arena, "Copied %s to %s.\n", request_place(options).db, copy));
    json_decref(answer);
    return EXIT_FINE;
}

const Command command_backup = {
    .name = "backup",
    .operands = "FILE",
    .summary = "Copy the database to a new file, even while runs write to it.",
    .example = "kfarm backup monday.db --db farm/kfarm.db",
    .options = "db json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = backup,
};

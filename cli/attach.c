#include "cli/command.h"
#include "common/base/signals.h"
#include "workflows/runs/follow.h"

static int attach(const Options *options, Error *err)
{
    Client *client = client_open(options, err);
    int64_t run = client ? client_find_run(client, options->operands.items[0], err) : 0;

    signals_catch();
    int status = run ? follow_and_report(client, options, run, false, NULL, err) : EXIT_WITH_ERROR;
    client_close(client);
    return status;
}

const Command command_attach = {
    .name = "attach",
    .operands = "RUN",
    .summary = "Follow a run to its end and show it, as `run` does.",
    .example = "kfarm attach 12 --farm http://farm.example:7421",
    .options = "db farm json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = attach,
};

#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "workflows/runs/client.h"

#include <inttypes.h>

static int remove_run(const Options *options, Error *err)
{
    Client *client = client_open(request_place(options), err);
    int64_t run = client ? client_find_run(client, options->operands.items[0], err) : 0;
    json_t *summary = run ? client_post(client, client_run_path(run, "remove").text, NULL, err) : NULL;

    if (summary && option_text(options, OPTION_JSON))
        output_json(summary);
    else if (summary)
        printf("Removed run %" PRId64 " of %s, with its %" PRId64 " result%s.\n", run,
               json_get_string(summary, "started_at"), json_get_int(summary, "done"),
               json_get_int(summary, "done") == 1 ? "" : "s");
    json_decref(summary);
    client_close(client);
    return summary ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_remove = {
    .name = "remove",
    .operands = "RUN",
    .summary = "Delete a run that was stored by mistake, with its results. This cannot be undone.",
    .example = "kfarm remove 12",
    .options = "db farm json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = remove_run,
};

#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "workflows/runs/client.h"

#include <inttypes.h>

static int cancel(const Options *options, Error *err)
{
    Client *client = client_open(request_place(options), err);
    int64_t run = client ? client_find_run(client, options->operands.items[0], err) : 0;
    json_t *summary = run ? client_post(client, client_run_path(run, "cancel").text, NULL, err) : NULL;

    json_object_del(summary, "stop");
    if (summary && option_text(options, OPTION_JSON))
        output_json(summary);
    else if (summary && json_get_text(summary, "finished_at"))
        printf("Run %" PRId64 " had ended already.\n", run);
    else if (summary)
        printf("Run %" PRId64 " is cancelled. It keeps its %" PRId64 " results, and the rest become not-run.\n", run,
               json_get_int(summary, "done"));
    json_decref(summary);
    client_close(client);
    return summary ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_cancel = {
    .name = "cancel",
    .operands = "RUN",
    .summary = "End a run early, keeping the results that it has.",
    .example = "kfarm cancel 12",
    .options = "db farm json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = cancel,
};

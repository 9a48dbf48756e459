#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "workflows/runs/client.h"

#include <inttypes.h>

static const char *describe(Arena *arena, const json_t *item)
{
    if (json_get_text(item, "reason"))
        return arena_printf(arena, "the gap \"%s\"", json_get_string(item, "reason"));
    return arena_printf(arena, "the %s of %s/%s on %s", json_get_string(item, "metric"), json_get_string(item, "suite"),
                        json_get_string(item, "case"), json_get_string(item, "arch"));
}

static int accept_changes(const Options *options, Error *err)
{
    const char *note = option_text(options, OPTION_NOTE);
    Client *client = (note && *note) || error_input(err, "say why with --note TEXT; the reports will show it")
                         ? client_open(request_place(options), err)
                         : NULL;
    json_t *answer =
        client
            ? client_post(client, "acceptances",
                          json_pack("{soso}", "changes", json_strings(options->operands), "note", json_text(note)), err)
            : NULL;

    if (answer && option_text(options, OPTION_JSON))
        output_json(answer);
    JSON_FOR_EACH (item, option_text(options, OPTION_JSON) ? NULL : json_object_get(answer, "accepted"))
        output_safely(stdout, arena_printf(options->arena, "Accepted %s, as in run %" PRId64 "\n",
                                           describe(options->arena, item), json_get_int(item, "run")));
    json_decref(answer);
    client_close(client);
    return answer ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_accept = {
    .name = "accept",
    .operands = "CHANGE...",
    .summary = "Stop a known regression, or a figure that cannot be compared, from failing each night. Give its id.",
    .example = "kfarm accept 3fa1c09be2d4 --note 'the price of the new tiling'",
    .options = "note db farm json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = accept_changes,
};

#include "cli/tables/import.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "workflows/import/import.h"
#include "workflows/runs/follow.h"

static bool print_stored(Place place, int64_t run, Error *err)
{
    Client *client = client_open(place, err);
    json_t *stored = client ? follow_snapshot(client, run, err) : NULL;

    if (stored)
        output_json(stored);
    json_decref(stored);
    client_close(client);
    return stored != NULL;
}

static int import(const Options *options, Error *err)
{
    ImportRequest request = {.arena = options->arena,
                             .place = request_place(options),
                             .files = options->operands,
                             .command = options->command_line,
                             .label = option_text(options, OPTION_LABEL),
                             .commit = option_text(options, OPTION_COMMIT),
                             .branch = option_text(options, OPTION_BRANCH),
                             .date = option_text(options, OPTION_DATE),
                             .suite = option_text(options, OPTION_SUITE),
                             .case_name = option_text(options, OPTION_CASE),
                             .toolchain = option_text(options, OPTION_TOOLCHAIN),
                             .arch = option_text(options, OPTION_ARCH)};

    json_t *imported = import_files(&request, err);
    int64_t run = json_get_int(imported, "run");
    bool ok = imported != NULL;
    if (ok && option_text(options, OPTION_JSON))
        ok = print_stored(request.place, run, err);
    else if (ok)
        import_print_summary(options->arena, run, json_get_string(imported, "started_at"),
                             json_object_get(imported, "results"));
    int status = !ok ? EXIT_WITH_ERROR : json_get_bool(imported, "build_failed") ? EXIT_VARIANT_FAILED : EXIT_FINE;
    json_decref(imported);
    return status;
}

const Command command_import = {
    .name = "import",
    .operands = "FILE...",
    .summary = "Store the figures of an existing build, from its log or binaries; or load an exported run.",
    .example = "kfarm import build/ --label nightly --date 2026-01-31",
    .options = "label date toolchain commit branch suite case arch db farm json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = import,
};

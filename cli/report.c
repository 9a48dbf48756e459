#include "cli/command.h"
#include "cli/request.h"
#include "common/base/path.h"
#include "results/dashboard/assets.h"
#include "workflows/report/static.h"

#include <stdio.h>

enum { DEFAULT_RUNS = 10, MOST_RUNS = 100 };

static int write_report(const Options *options, Error *err)
{
    const char *folder = option_text(options, OPTION_OUTPUT);
    unsigned runs = DEFAULT_RUNS;
    size_t files = option_count(options, OPTION_RUNS, 1, MOST_RUNS, &runs, err)
                       ? static_report_write(options->arena, request_place(options), folder, runs, err)
                       : 0;

    if (!files)
        return EXIT_WITH_ERROR;
    printf("Wrote %zu files; open %s\n", files, path_join(options->arena, folder, ASSET_PAGE));
    return EXIT_FINE;
}

const Command command_report = {
    .name = "report",
    .operands = "",
    .summary = "Write the dashboard into the folder that -o names, as files that open from disk.",
    .example = "kfarm report -o public --runs 5",
    .options = "db farm output runs",
    .run = write_report,
};

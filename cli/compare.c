#include "workflows/regress/compare.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/verdict.h"

static int compare(const Options *options, Error *err)
{
    CompareRequest request = {.base = options->operands.items[0],
                              .newer = options->operands.items[1],
                              .blames = !option_text(options, OPTION_NO_BLAME)};
    json_t *report = verdict_check_options(options, err) && request_read(options, &request.run, err)
                         ? compare_runs(&request, err)
                         : NULL;
    int status = report ? verdict_tell(options, report) : EXIT_WITH_ERROR;

    json_decref(report);
    return status;
}

const Command command_compare = {
    .name = "compare",
    .operands = "BASE NEW",
    .summary = "Say what got worse or better between two runs, each named by id, label or commit, and what caused it.",
    .example = "kfarm compare yesterday latest --format markdown",
    .options = "format no-blame config db farm tag wait json",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = compare,
};

#include "workflows/reduce/reduce.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"

#include <inttypes.h>

#define DEFAULT_SECONDS 540.0

/* A status, or a count. */
static const char *spell(Arena *arena, const json_t *showing, const char *side)
{
    return json_get_text(showing, side) ? json_get_text(showing, side)
                                        : arena_printf(arena, "%" PRId64, json_get_int(showing, side));
}

static const char *describe(Arena *arena, const json_t *showing)
{
    return arena_printf(arena, "%" PRId64 " lines, from %s to %s", json_get_int(showing, "lines"),
                        spell(arena, showing, "old"), spell(arena, showing, "new"));
}

static void print_figures(Arena *arena, const json_t *figures, const char *variant, const char *folder)
{
    output_safely(
        stdout, arena_printf(arena, "%s, %s:\n  original: %s\n  reduced:  %s%s\nSee it with %s/check.sh\n", variant,
                             json_get_string(figures, "metric"), describe(arena, json_object_get(figures, "original")),
                             describe(arena, json_object_get(figures, "reduced")),
                             json_get_bool(figures, "finished") ? "" : " (stopped early; more --time may get further)",
                             folder));
}

static int reduce(const Options *options, Error *err)
{
    ReduceRequest request = {
        .metric = METRIC_REGISTERS, .folder = option_text(options, OPTION_OUTPUT), .seconds = DEFAULT_SECONDS};
    const char *variant = NULL;
    bool ok = request_read(options, &request.run, err) &&
              option_choice(options, OPTION_METRIC, metric_names, &request.metric, err) &&
              option_seconds(options, OPTION_TIME, &request.seconds, err);
    json_t *figures = ok ? reduce_change(&request, &variant, err) : NULL;

    if (!figures)
        return EXIT_WITH_ERROR;
    if (option_text(options, OPTION_JSON))
        output_json(figures);
    else
        print_figures(options->arena, figures, variant, request.folder);
    json_decref(figures);
    return EXIT_FINE;
}

const Command command_reduce = {
    .name = "reduce",
    .operands = "SUITE",
    .summary =
        "Shrink a kernel for as long as a change between two toolchains stays, and write a folder for a bug report.",
    .example = "kfarm reduce suite.yaml --case gemm --toolchain cuda-12.6 --toolchain cuda-12.9 -o report",
    .options = "metric toolchain config case set arch output time jobs timeout json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = reduce,
};

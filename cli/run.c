#include "cli/tables/run.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "cli/tables/progress.h"
#include "plan/suite/sources.h"
#include "workflows/runs/run.h"

#include <inttypes.h>

static int detach(const Options *options, const RunRequest *request, Error *err)
{
    const char *summary;
    int64_t run = run_detach(request, &summary, err);

    if (!run)
        return EXIT_WITH_ERROR;
    json_t *answer = json_pack("{sIsos[]}", "run", (json_int_t)run, "label", json_text(request->label), "results");
    fprintf(stderr, "Run %" PRId64 " is under way, %s; `kfarm attach %" PRId64 "` follows it\n", run, summary, run);
    if (option_text(options, OPTION_JSON))
        output_json(answer);
    else
        printf("%" PRId64 "\n", run);
    json_decref(answer);
    return EXIT_FINE;
}

/* Takes the run, which is NULL after an error. */
static int tell(const Options *options, json_t *ended)
{
    if (!ended)
        return EXIT_WITH_ERROR;
    report_warnings(ended);
    if (option_text(options, OPTION_JSON))
        output_json(ended);
    else
        report_run(options->arena, ended, sources_is_kernel(options->operands.items[0]));
    int status = exit_status_of(verdict_read(ended));
    json_decref(ended);
    return status;
}

static bool check_kernel_options(const Options *options, Error *err)
{
    VEC_FOR_EACH (path, options->operands)
        if (!sources_is_kernel(*path) && (option_text(options, OPTION_FLAGS) || option_text(options, OPTION_BLOCK)))
            return error_input(err, "--flags and --block are for a kernel with no suite; write them in %s", *path);
    return true;
}

static int run(const Options *options, Error *err)
{
    RunRequest request;

    if (!check_kernel_options(options, err) || !request_read(options, &request, err))
        return EXIT_WITH_ERROR;
    return option_text(options, OPTION_DETACH) ? detach(options, &request, err)
                                               : tell(options, run_suites(&request, err));
}

static int attach(const Options *options, Error *err)
{
    return tell(options,
                run_attach(request_place(options), options->operands.items[0], progress_new(options->arena), err));
}

const Command command_run = {
    .name = "run",
    .operands = "SUITE... | KERNEL.cu...",
    .summary = "Build, run and check every variant, and store the run. A kernel with no suite is only compiled.",
    .example = "kfarm run suite.yaml --on sim --set TILE=16",
    .options = "on sizes arch toolchain backend checks device no-estimate counters case set jobs timeout label commit "
               "branch db "
               "farm tag priority "
               "flags block wait detach config json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};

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

#include "cli/command.h"
#include "cli/tables/output.h"
#include "common/base/signals.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

#include <inttypes.h>

static int detach(const Options *options, int64_t run, const char *summary)
{
    json_t *answer = json_pack("{sIsos[]}", "run", (json_int_t)run, "label",
                               json_text(option_text(options, OPTION_LABEL)), "results");

    fprintf(stderr, "Run %" PRId64 " goes on %s; `kfarm attach %" PRId64 "` follows it\n", run, summary, run);
    if (option_text(options, OPTION_JSON))
        output_json(answer);
    else
        printf("%" PRId64 "\n", run);
    json_decref(answer);
    return EXIT_FINE;
}

static bool check_kernel_options(const Options *options, Error *err)
{
    VEC_FOR_EACH (path, options->operands)
        if (!sources_is_kernel(*path) && (option_text(options, OPTION_FLAGS) || option_text(options, OPTION_BLOCK)))
            return error_input(err, "--flags and --block are for a kernel with no suite; write them in %s", *path);
    return true;
}

static int run_suites(const Options *options, Error *err)
{
    bool is_local = !client_farm_url(options), detached = option_text(options, OPTION_DETACH) != NULL;
    DeviceChoice on = ON_AUTO;
    Client *client = NULL;
    const char *summary = NULL;
    uint64_t variants;
    int64_t run = 0;
    int status = EXIT_WITH_ERROR;
    Plan plan = {0};

    if (!check_kernel_options(options, err) || !submit_prepare(options, &plan, err) ||
        !option_choice(options, OPTION_ON, device_choice_names, &on, err))
        goto out;
    if (detached && is_local) {
        error_input(err, "--detach needs --farm: a local run ends with its command");
        goto out;
    }
    signals_catch();
    client = client_start(options, NULL, device_choice_names[on], err);
    if (client && targets_choose(client, options, on, &plan, &summary, err) && plan_validate(&plan, &variants, err))
        run = submit_plan(client, options, &plan, err);
    if (run)
        status =
            detached ? detach(options, run, summary) : follow_and_report(client, options, run, is_local, summary, err);
out:
    client_close(client);
    inputs_free(plan.inputs);
    return status;
}

const Command command_run = {
    .name = "run",
    .operands = "SUITE... | KERNEL.cu...",
    .summary = "Build, run and check every variant, and store the run. A kernel with no suite is only compiled.",
    .example = "kfarm run suite.yaml --on sim --set TILE=16",
    .options = "on sizes arch toolchain backend checks device no-estimate case set jobs timeout label commit branch db "
               "farm tag priority "
               "flags block wait detach config json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_suites,
};

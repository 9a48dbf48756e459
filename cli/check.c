#include "cli/command.h"
#include "cli/tables/output.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

#include <inttypes.h>

/* Both sets of sizes unless --sizes names one, with their data files. It ends with plan->sizes as the set to count. */
static bool validate(const Options *options, Plan *plan, Error *err)
{
    Plan launched = *plan;
    uint64_t variants;

    VEC_PUSH(options->arena, launched.targets, (Needs){.on = TARGET_SIM});
    launched.sizes = SIZES_SIM;
    if (!option_text(options, OPTION_SIZES) && !plan_validate(&launched, &variants, err))
        return false;
    launched.sizes = SIZES_GPU;
    return option_choice(options, OPTION_SIZES, size_set_names, &launched.sizes, err) &&
           plan_validate(&launched, &variants, err);
}

/* Only a compiler knows a kernel's parameters, so each case's baseline is built; `run` then finds it in the cache. */
static bool probe(const Options *options, Plan *plan, Error *err)
{
    const char *summary;
    Client *client = client_start(options, ":memory:", device_choice_names[ON_NONE], err);
    int64_t run = client && targets_choose(client, options, ON_NONE, plan, &summary, err)
                      ? submit_plan(client, options, plan, err)
                      : 0;
    json_t *ended = run ? follow_to_end(client, run, true, NULL, err) : NULL;
    bool ok = ended && (text_equal(json_get_text(ended, "state"), "finished") ||
                        error_system(err, "%s", json_get_string(ended, "message")));

    if (ok && json_get_text(ended, "message"))
        log_warning("%s", json_get_text(ended, "message"));
    json_decref(ended);
    client_close(client);
    return ok;
}

static void print_counts(const Options *options, const Plan *plan)
{
    Table table = {.arena = options->arena, .headings = (const char *const[]){"suite", "case", ">variants", NULL}};
    json_t *cases = json_array();
    uint64_t total = 0, count = 0;
    Error unused;

    VEC_FOR_EACH (suite, plan->suites) {
        VEC_FOR_EACH (c, (*suite)->cases) {
            space_count(c, plan->sizes, &count, &unused);
            total += count;
            json_array_append_new(cases, json_pack("{sososI}", "suite", json_text((*suite)->name), "case",
                                                   json_text(c->name), "variants", (json_int_t)count));
            table_add(&table, (*suite)->name);
            table_add(&table, c->name);
            table_add(&table, arena_printf(options->arena, "%" PRIu64, count));
        }
    }
    json_t *answer = json_pack("{sIso}", "variants", (json_int_t)total, "cases", cases);
    if (option_text(options, OPTION_JSON)) {
        output_json(answer);
    } else {
        table_print(&table);
        printf("\nValid: %" PRIu64 " variant%s\n", total, total == 1 ? "" : "s");
    }
    json_decref(answer);
}

static int check_suites(const Options *options, Error *err)
{
    Plan plan;
    bool ok = submit_prepare(options, &plan, err) && validate(options, &plan, err);

    plan.probes_only = true;
    signals_catch();
    if (ok && (ok = probe(options, &plan, err)))
        print_counts(options, &plan);
    inputs_free(plan.inputs);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_check = {
    .name = "check",
    .operands = "SUITE...",
    .summary = "Validate suites, against their kernels too, and count their variants.",
    .example = "kfarm check suite.yaml",
    .options = "sizes arch toolchain backend case set jobs timeout db farm tag wait config json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = check_suites,
};

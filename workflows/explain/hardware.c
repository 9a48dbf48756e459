#include "workflows/explain/hardware.h"

#include "common/base/signals.h"
#include "workflows/explain/specimen.h"
#include "workflows/runs/targets.h"

static json_t *hardware_of(const json_t *result)
{
    return json_object_get(json_object_get(result, "counters"), "hardware");
}

static bool count(Lab *lab, const Needs *needs, Strings suites, json_t *result, Error *err)
{
    Specimen specimen;

    specimen_open(lab, result, suites, &specimen);
    Variant variant = specimen.order.variant;
    Args lists[] = {variant.launch.args, variant.launch.globals, variant.launch.pointees};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_FOR_EACH (arg, lists[i])
            arg->output = false;
    variant.suite_file = "";
    variant.passes = pass_defaults();
    bool ok = specimen.lack ? error_input(err, "%s", specimen.lack) : lab_use_code(lab, result, true, &variant, err);
    if (ok)
        lab_add(lab, needs, (Yardsticks){0}, &variant, 1);
    json_t *trials = ok ? lab_run(lab, err) : NULL, *trial = json_array_get(trials, 0);
    if (hardware_of(trial))
        json_object_set(result, "counters", json_object_get(trial, "counters"));
    else if (trials)
        error_system(err, "%s", json_get_text(trial, "warning") ?: json_get_string(trial, "message"));
    json_decref(trials);
    specimen_close(&specimen);
    return hardware_of(result) != NULL;
}

bool hardware_count(Client *archive, const RunRequest *request, const ExplainPair *pair, Error *err)
{
    json_t *results[] = {pair->new, pair->old ?: pair->new};
    const char *arch = json_get_string(pair->new, "arch"), *summary;
    RunRequest on_gpu = *request;
    Plan plan = {0};
    Lab lab;

    if (hardware_of(results[0]) && hardware_of(results[1]))
        return true;
    on_gpu.place = place_scratch(request->place);
    on_gpu.on = ON_GPU;
    on_gpu.archs = (Strings){&arch, 1, 1};
    on_gpu.toolchains.count = 0;
    signals_catch();
    Client *client = client_start(&on_gpu, err);
    bool ok = client && targets_choose(client, &on_gpu, &plan, &summary, err);
    lab_open(&lab, client, &on_gpu, NULL);
    lab.archive = archive;
    lab.plan.options.counters = true;
    for (size_t i = 0; ok && i < COUNT_OF(results); i++)
        ok = hardware_of(results[i]) || count(&lab, plan.targets.items, pair->suites, results[i], err);
    lab_close(&lab);
    client_close(client);
    return ok;
}
